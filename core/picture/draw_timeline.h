#pragma once

#include <string>

#include "core/analysis/analysis.h"
#include "core/picture/drawing.h"

/// Charts over the time of one step.
namespace stagecut {

/// The stretch of time in view, and where it lies in a drawing.
struct TimeAxis {
  static constexpr double kLeft = 72;
  static constexpr double kRight = 14;
  static constexpr double kTop = 22;     ///< for the ticks
  static constexpr double kBottom = 24;  ///< for the legend

  Size size;
  double from = 0;
  double to = 1;
  bool seconds = true;  ///< or else a unit that has no name

  Rect plot() const {
    return {kLeft, kTop, std::max(1.0, size.width - kLeft - kRight), std::max(1.0, size.height - kTop - kBottom)};
  }
  double x_of(double time) const { return kLeft + ((time - from) / span() * plot().width); }
  double time_at(double x) const { return from + ((x - kLeft) / plot().width * span()); }
  double span() const { return to > from ? to - from : 1; }
  std::string text(double time) const;

  void draw(Drawing& drawing, const Palette& palette) const;

  /// A line at one moment, with all that comes after it veiled.
  void draw_cursor(Drawing& drawing, const Palette& palette, double time) const;
};

/// The height at which a timeline's rows read well.
double timeline_height(int stages);

/// A row for each stage. Blocks too narrow to tell apart are merged. With a `focus`, other micro-batches fade, and its
/// path and what it waited for are drawn.
Drawing draw_timeline(const Timeline& timeline, const TimeAxis& axis, const Palette& palette, BlockRef focus = {});

/// The same for a file, in which the tooltips are part of the drawing: one for each block, or if they are many for each
/// row.
Drawing draw_timeline_with_tips(const Timeline& timeline, const TimeAxis& axis, const Palette& palette);

BlockRef block_at(const Timeline& timeline, const TimeAxis& axis, Point point);

/// What a block is, when it runs and what it waited for, as lines of plain text.
std::string block_tip(const Timeline& timeline, const TimeAxis& axis, BlockRef ref);

/// The value of a memory curve at one moment.
double memory_at(const std::vector<MemoryPoint>& curve, double time_s);

/// A curve for each stage, against the device's limit. If `focus` is a stage, the others fade.
Drawing draw_memory_curves(const Analysis& analysis, const Setup& setup, const TimeAxis& axis, const Palette& palette,
                           int focus = -1);

}  // namespace stagecut
