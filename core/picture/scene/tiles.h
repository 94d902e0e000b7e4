#pragma once

#include <span>
#include <string>
#include <vector>

#include "core/graph/graph.h"

namespace stagecut {

struct Outline;
using TileId = Id<struct TileTag>;

/// What people name when they say what a stage holds: a layer, a layer of a tower, or a module outside the layers.
struct Tile {
  std::string name;   ///< "layers.7" or "lm_head"
  std::string label;  ///< the shortest that tells it from its neighbours: "7"
  int first = 0;      ///< its nodes in Outline::order
  int count = 0;
  int kind = -1;          ///< of layer, as an index into Tiling::kinds; -1 outside the layers
  int layer = -1;         ///< its index in Graph::layers; -1 for a tower's layer, which is not listed there
  bool is_minor = false;  ///< it has no matrix of weights and is no loss, so a summary may leave it out
  bool is_named = true;   ///< false for a stretch of operators that goes by its two ends
};

/// A whole model as one row of tiles, in an order in which they can run. It does not depend on the cut.
struct Tiling {
  Table<TileId, Tile> tiles;
  Table<NodeId, TileId> of_node;
  Strings kinds;  ///< what each kind of layer is made of: "attention, experts"

  const Tile& operator[](TileId id) const { return tiles[id]; }
};

/// For an outline that is complete but for its tiling.
Tiling make_tiling(const Graph& graph, const Outline& outline);

/// Ascending tiles as "embed_tokens, layers.0-6". Minor ones are named only if there are no others.
std::string tiles_text(const Graph& graph, const Tiling& tiling, std::span<const TileId> tiles);

}  // namespace stagecut
