#pragma once

#include "core/cost/costs.h"

namespace stagecut {

/// The plan's automatic cut, as its trainer can take it. A graph with too few layers is cut by operator; for a trainer
/// that cuts between modules, each boundary then moves to the module edge that is nearest in time. The cut stays as it
/// is if it needs no change, if the user locked part of it, or if there are too few such edges.
Cut cut_at_module_edges(const Graph& graph, const Plan& plan, const Costs& costs);

}  // namespace stagecut
