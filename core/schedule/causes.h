#pragma once

#include <string>
#include <vector>

#include "core/schedule/simulate.h"

/// Why a simulated step takes as long as it does, or never ends.
namespace stagecut {

/// The chain of passes that decides when stage `last` ends, from its last pass back to the start of the step. Each is
/// followed in the list by the pass that it waited for, or else by the one before it on its stage.
std::vector<BlockRef> critical_path(const Timeline& timeline, StageId last);

/// One sentence that names the actions of a wait cycle and their stages.
std::string describe_deadlock(const Schedule& schedule, const Timeline& timeline);

/// What makes a step longer than useful work alone would. The five parts add up to the passes' length.
struct StepParts {
  double work = 0;      ///< the stages' mean busy time, without recomputation
  double schedule = 0;  ///< idle even with equal pieces and free transfers
  double imbalance = 0;
  double recomputation = 0;
  double transfers = 0;
};

/// Simulates equal pieces with free transfers and no recomputation, and then adds one cause after another: the real
/// pieces, recomputation and transfers. Each part is what its cause adds at that point.
StepParts split_step(const Schedule& schedule, const Workload& workload);

}  // namespace stagecut
