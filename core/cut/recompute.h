#pragma once

#include <vector>

#include "core/analysis/portions.h"
#include "core/cost/costs.h"

namespace stagecut {

/// For `--recompute auto`: the fewest layers that each piece of the plan's cut must recompute for its stage to fit.
/// A stage that cannot fit recomputes them all. With `alike`, every piece gets the same count.
std::vector<int> fit_recomputation(const Graph& graph, Plan plan, const Costs& costs, bool alike, FragmentCache& cache);

}  // namespace stagecut
