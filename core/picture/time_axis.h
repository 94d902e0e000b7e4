#pragma once

#include "core/picture/drawing.h"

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
  int first_row = 0;    ///< of a chart with a row for each stage
  int rows = 0;         ///< how many rows are in view, or 0 for all

  Rect plot() const {
    return {kLeft, kTop, std::max(1.0, size.width - kLeft - kRight), std::max(1.0, size.height - kTop - kBottom)};
  }
  double x_of(double time) const { return kLeft + ((time - from) / span() * plot().width); }
  double time_at(double x) const { return from + ((x - kLeft) / plot().width * span()); }
  double span() const { return to > from ? to - from : 1; }
  std::string text(double time) const;

  double row_height(int stages) const { return plot().height / std::max(1, rows > 0 ? rows : stages); }
  auto stages_in_view(int stages) const {
    return ids<StageId>(stages) | std::views::drop(first_row) | std::views::take(rows > 0 ? rows : stages);
  }
  bool shows(StageId stage) const { return stage.index >= first_row && (rows == 0 || stage.index < first_row + rows); }

  /// The grid lines, and their times above the plot.
  void draw(Drawing& drawing, const Palette& palette) const;

  /// A line at one moment, with all that comes after it veiled.
  void draw_cursor(Drawing& drawing, const Palette& palette, double time) const;
};

}  // namespace stagecut
