#pragma once

#include <vector>

#include "core/graph/graph.h"
#include "core/measured/run.h"
#include "core/plan/plan.h"

namespace stagecut {

/// The run's findings, and how it differs from the plan and from the estimates.
std::vector<Problem> run_problems(const MeasuredRun* run, const Graph& graph, const Request& request,
                                  const Setup& setup);

}  // namespace stagecut
