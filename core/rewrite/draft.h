#pragma once

#include <map>
#include <string>
#include <vector>

#include "core/graph/graph.h"

namespace stagecut {

/// A node whose operands are resolved and whose results have types.
struct DraftNode {
  Node node;  ///< its tensor ids index Draft::tensors
  std::string scope;
  bool removed = false;
};

/// What an exported tensor is known to be, from how it was made.
struct MaskFacts {
  bool is_positions = false;  ///< it counts along a sequence
  int64_t lag = 0;            ///< by which those positions were moved back
  bool is_causal = false;     ///< it hides later keys from each query
  int64_t window = 0;         ///< and those further back than this, if it is not 0
  bool has_weights = false;   ///< it is also a learned bias
};

/// A graph while it is rewritten. Inference leaves the nodes in running order, but rewrites may append nodes out of
/// order, and mark nodes as removed. `producer` and `consumers` are right only after `relink`. Nothing else that
/// GraphBuilder works out is there yet.
struct Draft {
  Table<TensorId, Tensor> tensors;
  Table<NodeId, DraftNode> nodes;
  std::vector<Problem> problems;
  std::map<TensorId, MaskFacts> masks;  ///< for those of which anything is known

  Node& operator[](NodeId id) { return nodes[id].node; }
  const Node& operator[](NodeId id) const { return nodes[id].node; }
  Tensor& operator[](TensorId id) { return tensors[id]; }
  const Tensor& operator[](TensorId id) const { return tensors[id]; }

  /// The one node that reads `tensor`, if there is just one and the tensor is no output of the graph.
  NodeId only_reader(TensorId tensor) const {
    const Tensor& read = tensors[tensor];
    return read.consumers.size() == 1 && !read.is_output ? read.consumers.front() : NodeId{};
  }
};

/// Sets every tensor's `producer` and `consumers` from the nodes that are not removed.
void relink(Draft& draft);

/// Removes the nodes on which no output depends, and relinks. The nodes must be in running order.
void remove_dead_nodes(Draft& draft);

/// A topological order of the nodes 0 to `count` - 1: each comes after those that `producers` gives for it, and
/// otherwise they keep their own order. If there is a cycle, `on_cycle` gets its nodes, and must throw.
std::vector<int> running_order(int count, const std::function<std::vector<int>(int)>& producers,
                               const std::function<void(const std::vector<int>&)>& on_cycle);

/// The finished graph. Tensors that nothing uses any more are remembered by their shapes alone.
Graph build_graph(Draft draft, const Model& model);

}  // namespace stagecut
