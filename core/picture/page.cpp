#include "core/picture/page.h"

#include <numeric>

#include "core/base/lists.h"

namespace stagecut {
namespace {

constexpr Font kHeadingFont{16, true};
constexpr double kCellGap = 16;
constexpr double kTableRow = 21;
constexpr double kCellLine = 15;
constexpr int kMostCellLines = 4;

/// Each column starts as wide as its widest cell. The widest are narrowed until all fit, and spare room is shared out.
std::vector<double> column_widths(std::span<const Strings> rows, double room) {
  std::vector<double> widths(rows.front().size());
  for (const Strings& row : rows) {
    for (int i = 0; i < length(row); ++i)
      widths[i] = std::max(widths[i], text_width(row[i], {12, &row == rows.data()}) + kCellGap + 1);
  }
  const auto total = [&] { return std::accumulate(widths.begin(), widths.end(), 0.0); };
  for (double& width : widths) width = std::min(width, room);
  while (total() > room) *std::ranges::max_element(widths) -= 2;
  const double spare = (room - total()) / length(widths);
  for (double& width : widths) width += spare;
  return widths;
}

/// Returns the alignment of the columns that stay.
std::string drop_empty_columns(std::vector<Strings>& rows, std::string_view alignment) {
  std::string kept(alignment);
  for (int column = length(kept) - 1; column > 0; --column) {
    if (std::any_of(rows.begin() + 1, rows.end(), [&](const Strings& row) { return !row[column].empty(); })) continue;
    kept.erase(column, 1);
    for (Strings& row : rows) row.erase(row.begin() + column);
  }
  return kept;
}

}  // namespace

void Page::heading(const std::string& text) {
  y_ += 26;
  drawing_.text({margin_, y_ + 8}, text, {palette_.ink, kHeadingFont});
  drawing_.box({margin_, y_ + 23, width_, 1}, palette_.rule);
  y_ += 34;
}

void Page::paragraph(std::string_view text, const TextStyle& style) {
  y_ += drawing_.paragraph({margin_, y_}, width_, text, style) + 4;
}

void Page::item(const std::string& label, Color color, std::string_view text) {
  drawing_.text({margin_, y_ + 9}, label, {color, {12, true}});
  y_ += std::max(18.0, drawing_.paragraph({margin_ + kItemIndent, y_}, item_width(), text, {palette_.ink, kItemFont})) +
        4;
}

void Page::table(const std::vector<Strings>& rows, std::string_view alignment, int most) {
  std::vector<Strings> shown(rows.begin(), rows.begin() + std::min(length(rows), most + 1));
  const std::string sides = drop_empty_columns(shown, alignment);
  const std::vector<double> widths = column_widths(shown, width_);
  for (int r = 0; r < length(shown); ++r) {
    const Font font{12, r == 0};
    std::vector<Strings> cells;
    int lines = 1;
    for (int c = 0; c < length(shown[r]); ++c) {
      cells.push_back(
          wrapped(elided_left(shown[r][c], font, kMostCellLines * (widths[c] - kCellGap)), font, widths[c] - kCellGap));
      lines = std::max(lines, length(cells.back()));
    }
    const double height = kTableRow + ((lines - 1) * kCellLine);
    if (r % 2 == 1) drawing_.box({margin_, y_, width_, height}, palette_.panel);
    double x = margin_ + (kCellGap / 2);
    for (int c = 0; c < length(cells); x += widths[c++]) {
      const bool right = sides[c] == 'r';
      for (int line = 0; line < length(cells[c]); ++line) {
        drawing_.text({right ? x + widths[c] - kCellGap : x, y_ + (kTableRow / 2) + (line * kCellLine)}, cells[c][line],
                      {r == 0 ? palette_.muted : palette_.ink, font, right ? Align::Right : Align::Left});
      }
    }
    y_ += height;
  }
  y_ += 6;
  if (shown.size() < rows.size()) note("And " + counted(length(rows) - length(shown), "more row") + ".");
}

void Page::add(Drawing drawing) {
  const double height = drawing.size.height;
  if (height == 0) return;
  drawing_.add(std::move(drawing), Point{margin_, y_});
  y_ += height + 8;
}

Drawing Page::finish() {
  drawing_.size = {width_ + (2 * margin_), y_ + margin_ - 8};
  return std::move(drawing_);
}

std::vector<double> sheet_tops(const Drawing& drawing, double sheet_height) {
  std::vector<std::pair<double, double>> whole;  // from the top to the bottom of what should not be cut
  for (const Mark& mark : drawing.marks) {
    const Rect& rect = mark.rect;
    if (mark.kind == MarkKind::Text) {
      const bool heading = mark.font.bold && mark.font.size >= kHeadingFont.size;
      whole.emplace_back(rect.y - mark.font.size, rect.y + (heading ? 70 : 0.3 * mark.font.size));
    }
    if (mark.kind == MarkKind::Box && (mark.pen.color || rect.height < 30) && rect.height < sheet_height / 4)
      whole.emplace_back(rect.y + 0.6, rect.bottom() - 0.6);
  }
  std::ranges::sort(whole, std::greater<>());
  std::vector<double> tops{0};
  while (tops.back() + sheet_height < drawing.size.height) {
    const double lowest = tops.back() + sheet_height;
    // Move the cut up to the top of whatever it would pass through. If that wastes half the sheet, cut anyway.
    double cut = lowest;
    auto span = std::ranges::lower_bound(whole, std::pair(cut, 0.0), std::greater<>());
    for (; span != whole.end() && span->first > cut - (sheet_height / 3) && cut > lowest - (sheet_height / 2); ++span) {
      if (span->second > cut) cut = span->first;
    }
    tops.push_back(cut > lowest - (sheet_height / 2) ? cut : lowest);
  }
  return tops;
}

}  // namespace stagecut
