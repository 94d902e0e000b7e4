#pragma once

#include <vector>

#include "core/cut/locks.h"

namespace stagecut {

/// The unit of a node that runs wherever it is used.
inline constexpr int kNoUnit = -1;

/// The graph as a cut sees it: a DAG of units that cannot be divided, numbered in an order in which they can run.
struct Units {
  Table<NodeId, int> of;  ///< or kNoUnit
  std::vector<std::vector<int>> successors;
  std::vector<PieceRange> ranges;  ///< neither end decreases along an edge
  Granularity granularity = Granularity::Op;

  int count() const { return static_cast<int>(ranges.size()); }
};

/// By layer if that is wanted and gives enough units for `pieces`, and else by operator.
/// Throws an Error if nodes that must stay together are locked apart.
Units find_units(const Graph& graph, const Locks& locks, Granularity wanted, int pieces);

/// Whether each unit feeds the next, so that their order is the only one and every cut follows it.
bool is_chain(const std::vector<std::vector<int>>& successors);

}  // namespace stagecut
