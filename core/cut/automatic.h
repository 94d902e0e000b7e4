#pragma once

#include "core/base/progress.h"
#include "core/cost/costs.h"

/// The automatic cuts. docs/cutting.md says what each kind promises. The folder is built in these layers:
///
///   locks, units, payers          what a cut must respect, and the indivisible units that it deals out to the pieces
///   weigh                         the units' loads and bytes, as an abstract Partitioning
///   partition, ideals, riders     the least bottleneck of a Partitioning, by dynamic programming
///   trials, recompute             the full analysis of one cut, which has the last word on its step and its memory
///   fitting, shifting             searches among trials: for the least bottleneck that fits, and by local moves
///   best, chain_search            the shortest step along a chain of units, by branch and bound. Read stretches,
///                                 witnesses, lattice, blend and capacities for its bounds, in that order.
namespace stagecut {

enum class Effort : uint8_t {
  Quick,  ///< for a first ranking of many plans: no proof, and no moving of boundaries by simulation
  Full,
  IfItFits,  ///< as Full, but if no cut fits it returns any, and does not look for the fastest
};

struct CutSearch {
  CutKind kind = CutKind::Best;
  Granularity granularity = Granularity::Layer;
  const Cut* current = nullptr;      ///< its locked boundaries stay
  bool alike_recomputation = false;  ///< under `--recompute auto`, every piece must recompute as many layers
  Effort effort = Effort::Full;
};

/// Cuts the graph for the setup and strategies of `plan`, whose own cut is ignored. No piece is empty.
/// Throws an Error if the graph is too small for that, or the locks forbid it.
Cut find_cut(const Graph& graph, const Plan& plan, const Costs& costs, const CutSearch& search,
             const Progress& progress = {});

/// The most pieces into which the graph can be cut.
int most_pieces(const Graph& graph, const Request& request);

}  // namespace stagecut
