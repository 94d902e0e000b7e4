#pragma once

#include "core/analysis/analysis.h"

namespace stagecut {

/// The figures of a plan without its problems. Searches compare plans by these.
Analysis measure(const Graph& graph, const Plan& plan, const Costs& costs, FragmentCache& cache);

}  // namespace stagecut
