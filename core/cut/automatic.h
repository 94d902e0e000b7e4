#pragma once

#include "core/base/progress.h"
#include "core/cost/costs.h"

namespace stagecut {

enum class Effort : uint8_t {
  Quick,  ///< for a first ranking of many plans: no proof, and no moving of boundaries by simulation
  Full,
  IfItFits,  ///< as Full, but where none fits any cut will do
};

struct CutSearch {
  CutKind kind = CutKind::Best;
  Granularity granularity = Granularity::Layer;
  const Cut* current = nullptr;  ///< its locked boundaries stay
  bool alike_recomputation = false;
  Effort effort = Effort::Full;
};

/// Cuts the graph for the setup and strategies of `plan`, whose own cut is ignored. No piece is empty.
/// Throws an Error if the graph is too small for that, or the locks forbid it.
Cut find_cut(const Graph& graph, const Plan& plan, const Costs& costs, const CutSearch& search,
             const Progress& progress = {});

/// The most pieces into which the graph can be cut.
int most_pieces(const Graph& graph, const Request& request);

}  // namespace stagecut
