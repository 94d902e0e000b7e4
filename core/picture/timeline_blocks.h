#pragma once

#include <string>
#include <utility>
#include <vector>

#include "core/picture/time_axis.h"
#include "core/schedule/simulate.h"

/// Where a timeline's blocks lie on an axis, which one is under a point, and their tooltips. Whatever paints a timeline
/// or reacts to the pointer over one takes its geometry from here.
namespace stagecut {

/// Rows of at least this height have a strip below them for warm-up, steady state and cool-down.
inline constexpr double kLowestRowWithPhases = 18;

/// A stage's row, without the gap below it. It lies outside the plot if the stage is scrolled out of view.
Rect timeline_row(const Timeline& timeline, const TimeAxis& axis, StageId stage);
/// `ref` must name a block.
const Block& block_of(const Timeline& timeline, BlockRef ref);
/// A block's rectangle, clipped to the stretch of time in view. It has no width if the block is outside that.
Rect block_rect(const Timeline& timeline, const TimeAxis& axis, BlockRef ref);
/// The block that runs `action`, or none if the timeline does not have it.
BlockRef find_block(const Timeline& timeline, const Action& action);
/// The pass at a point, or none over a bubble, over the update or outside the plot.
BlockRef block_at(const Timeline& timeline, const TimeAxis& axis, Point point);
/// The start and end of each stretch in which a stage does nothing, from time 0 to `step_end`.
std::vector<std::pair<double, double>> bubbles_of(const StageTimeline& stage, double step_end);

/// The tooltip for the pass, the bubble or the part of the update at a point. Empty if there is none.
std::string timeline_tip(const Timeline& timeline, const TimeAxis& axis, Point point);
/// What a block is, when it runs and what it waited for, as lines of plain text.
std::string block_tip(const Timeline& timeline, const TimeAxis& axis, BlockRef ref);
std::string update_tip(const UpdateBlock& block, const TimeAxis& axis, StageId stage);

}  // namespace stagecut
