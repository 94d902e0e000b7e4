#pragma once

#include <vector>

#include "core/graph/graph.h"

namespace stagecut {

enum class LayerRule : uint8_t {
  Blocks,    ///< the blocks that a paper would count
  Numbered,  ///< also stems and the parts of blocks, which the layer splits of version 1 plans may count
};

/// The scopes that are the model's repeated blocks: the outermost numbered siblings ("h.3", "encoder_layer_3") that
/// are more than a list of further blocks. Numbered scopes without parts, like the entries of a small Sequential,
/// count only where the model has nothing better. The order is that of the scope tree.
std::vector<ScopeId> find_layers(const Graph& graph, LayerRule rule = LayerRule::Blocks);

/// Makes these scopes the graph's layers, numbered in the order in which they run.
void set_layers(Graph& graph, const std::vector<ScopeId>& layers);

inline constexpr int kNoSlot = -1;

/// Each node's place in the sequence: before the layers (0), with layer i (i + 1), in a multi-token-prediction layer
/// (layers + 1), or after them all (layers + 2). It never decreases along an edge. Derived nodes have kNoSlot.
Table<NodeId, int> layer_slots(const Graph& graph);

}  // namespace stagecut
