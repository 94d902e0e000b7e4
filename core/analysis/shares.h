#pragma once

#include "core/analysis/analysis.h"
#include "core/schedule/causes.h"

/// Where a step goes: computation, the traffic that it waits for, and idle time. Each is a mean over the stages.
namespace stagecut {

/// How often each piece runs each kind of pass in a step.
Table<PieceId, PerPass<int>> count_passes(const Schedule& schedule);

/// How long the step waits for each kind of traffic. For traffic within passes, that is the stages' mean wait. For
/// transfers between stages, it is what the step would gain if they were free. For the update, it is what the stage
/// that ends the step waits for.
Exposure exposure_of(const Setup& setup, const Analysis& analysis);

/// For a caller that needs only the longest wait. It leaves out the transfers between stages if they cannot be the
/// longest, which saves a drag one simulation.
Exposure longest_exposures(const Setup& setup, const Analysis& analysis);

/// The parts add up to the step.
struct StepShares {
  double computation_s = 0;
  double recomputation_s = 0;
  Exposure exposure;
  double schedule_s = 0;  ///< idle even with equal pieces and free transfers
  double imbalance_s = 0;
  double optimizer_s = 0;
  double rest_s = 0;  ///< that a measured run spent in no pass, transfer or update
  StepParts passes;   ///< the same without the update, and with the traffic inside passes counted as work
};

/// Divides the step among its causes. It simulates the schedule several times.
StepShares share_out_step(const Setup& setup, const Analysis& analysis);

}  // namespace stagecut
