#pragma once

#include <vector>

#include "core/graph/graph.h"

/// How make_outline divides one group.
namespace stagecut {

struct Part {
  std::vector<NodeId> nodes;  ///< ascending
  ScopeId scope;              ///< none for a loose operator or a stretch
  bool repeats = false;       ///< a stretch that is one period of a repeating structure
};

/// Puts the parts in an order in which they can run. One that is entered again after it was left becomes several.
/// `part_of` is scratch space: -1 for every node, before and after.
std::vector<Part> in_running_order(const Graph& graph, const std::vector<Part>& parts, Table<NodeId, int>& part_of);

/// Merges a long list of parts in running order into stretches: by its period if it has one and `seek_period` is set,
/// and otherwise between the places that the fewest edges cross.
std::vector<Part> in_stretches(const Graph& graph, std::span<const Part> parts, bool seek_period,
                               Table<NodeId, int>& part_of);

/// Whether the node reads a weight of two or more dimensions, and not only a norm's scale or a bias.
bool reads_a_matrix(const Graph& graph, NodeId node);

Part merged(std::span<const Part> parts);

/// Equal for parts with the same weights, or without weights the same operators. Never 0.
uint64_t likeness_of(const Graph& graph, const Part& part);

}  // namespace stagecut
