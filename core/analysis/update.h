#pragma once

#include "core/analysis/analysis.h"

/// The end of a step: gradients are summed, weights are updated, and sharded ones are gathered again.
namespace stagecut {

/// Gives each stage its parameters, their state, and the work of updating them. Its pieces' portions must be known.
void add_parameters(const Setup& setup, const Costs& costs, Analysis& analysis);

/// Continues the simulated passes to the end of the step.
void add_update_to_timeline(const Setup& setup, const Costs& costs, Analysis& analysis);

/// The parameters that several stages hold, each with those stages, ascending.
std::map<TensorId, std::vector<StageId>> tied_parameters(const Setup& setup, const std::vector<Transfer>& transfers);

}  // namespace stagecut
