#pragma once

#include "core/analysis/analysis.h"

/// The cut searches bound these figures from below, piece by piece, so a change here may need one there.
/// docs/architecture.md lists the places, under "A cost".
namespace stagecut {

/// The figures of a plan without its problems. Searches compare plans by these.
Analysis measure(const Graph& graph, const Plan& plan, const Costs& costs, FragmentCache& cache);

/// The same without the timeline and what follows from it, which takes most of the time.
Analysis measure_memory(const Graph& graph, const Plan& plan, const Costs& costs, FragmentCache& cache);

}  // namespace stagecut
