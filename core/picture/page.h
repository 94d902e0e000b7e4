#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/picture/drawing.h"

namespace stagecut {

/// Sets headings, text, tables and drawings one below the other.
class Page {
 public:
  Page(double content_width, double margin, const Palette& palette)
      : width_(content_width), margin_(margin), palette_(palette), y_(margin) {}

  static constexpr Font kItemFont{12.5};

  double width() const { return width_; }
  double item_width() const { return width_ - kItemIndent; }
  const Palette& palette() const { return palette_; }

  void skip(double height) { y_ += height; }
  void heading(const std::string& text);
  void paragraph(std::string_view text, const TextStyle& style);
  void paragraph(std::string_view text) { paragraph(text, {palette_.ink, {13}}); }
  void note(std::string_view text) { paragraph(text, {palette_.muted, {12}}); }

  /// A paragraph that hangs beside a label.
  void item(const std::string& label, Color color, std::string_view text);

  /// The first row is the header, and `alignment` has an 'l' or an 'r' for each column. Columns with nothing under
  /// their header are left out, and the widest wrap. Rows past `most` are only counted.
  void table(const std::vector<Strings>& rows, std::string_view alignment, int most = 64);

  void add(Drawing drawing);
  Drawing finish();

 private:
  static constexpr double kItemIndent = 84;

  double width_;
  double margin_;
  const Palette& palette_;
  double y_;
  Drawing drawing_;
};

/// The top of each sheet on which a tall drawing can be printed. Where it can, it cuts through no text or small shape,
/// and leaves no heading at the foot of a sheet.
std::vector<double> sheet_tops(const Drawing& drawing, double sheet_height);

}  // namespace stagecut
