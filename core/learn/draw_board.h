#pragma once

#include "core/learn/board_run.h"
#include "core/picture/time_axis.h"

/// The bars beside the whiteboard's timeline, and what dragging one does.
namespace stagecut {

inline constexpr double kBoardBarLeft = 12;

/// For each row of a timeline on `axis`: the stage's time as a bar, and what it holds at `moment`, or else at its peak.
/// A row's tag is its stage, and one unit of time is `scale` wide.
Drawing draw_board_stages(const Board& board, const BoardRun& run, const TimeAxis& axis, Size size, double scale,
                          const Palette& palette, std::optional<double> moment);

/// The scale at which the longest bar has some room to grow.
double board_bar_scale(const Board& board);

/// The board once a stage's bar ends at `x` on this `scale`, or at the nearest round time. Forward and backward keep
/// their ratio.
Board with_bar_dragged(Board board, int stage, double x, double scale);

}  // namespace stagecut
