#pragma once

#include <optional>
#include <span>

#include "core/picture/time_axis.h"
#include "core/schedule/simulate.h"

/// What is drawn over a timeline, on the same axis, to show which pass waits for which.
namespace stagecut {

/// The way of one block's micro-batch through the stages, and what that block waited for.
void draw_micro_batch_path(Drawing& drawing, const Timeline& timeline, const TimeAxis& axis, const Palette& palette,
                           BlockRef block);

/// The critical path of the stage that ends last, from its last pass backwards. Empty if the schedule hangs, or if no
/// pass is known to have waited, as in a measured run.
std::vector<BlockRef> step_critical_path(const Timeline& timeline);
void draw_critical_path(Drawing& drawing, const Timeline& timeline, const TimeAxis& axis, const Palette& palette,
                        std::span<const BlockRef> path);

/// A pass that the user has selected, and may be moving.
struct PassInHand {
  Action action;
  std::optional<double> x;         ///< of its middle, while it is off its place
  std::vector<Action> wait_cycle;  ///< if the schedule would hang with the pass there
};

void draw_pass_in_hand(Drawing& drawing, const Timeline& timeline, const TimeAxis& axis, const Palette& palette,
                       const PassInHand& hand);

/// An arrow from each pass of the timeline's own wait cycle to the one that it waits for.
void draw_wait_cycle(Drawing& drawing, const Timeline& timeline, const TimeAxis& axis, const Palette& palette);

}  // namespace stagecut
