#pragma once

#include <map>
#include <span>
#include <vector>

#include "core/picture/scene/scene.h"

/// What the picture of a graph shows on top of its geometry. Each part is worked out when its cause changes, not for
/// each frame.
namespace stagecut {

enum class Heat : uint8_t { None, Compute, Communication, Memory };

/// For each box, whether it has some property. An empty table says no for all.
using BoxFlags = Table<BoxId, bool>;

inline bool flagged(const BoxFlags& flags, BoxId box) {
  return !flags.empty() && flags[box];
}

/// What each closed box costs one device for one micro-batch. A run counts as one of its layers.
struct HeatMap {
  Heat kind = Heat::None;
  Table<BoxId, double> values;
  double most = 0;

  double share(BoxId box) const { return most > 0 ? values[box] / most : 0; }
  std::string text(double value) const;
};

struct Emphasis {
  BoxFlags selected;
  BoxFlags lit;    ///< if not empty, all others fade
  BoxFlags moved;  ///< on another piece than in the baseline
  BoxFlags faulty;
  BoxFlags combined;
  TensorId tensor;  ///< the selected one
  HeatMap heat;
  std::vector<std::pair<TensorId, int>> redistributions;  ///< sorted; indices into Flow::redistributions

  std::vector<const Redistribution*> redistributions_of(const Costs& costs, TensorId of) const;
};

/// With the parts that follow from the plan alone.
Emphasis emphasis_of(const Scene& scene, const Solution& solution);

/// The boxes that show any of these nodes.
BoxFlags boxes_showing(const Scene& scene, std::span<const NodeId> nodes);

/// The same, but an open box whose nodes are all among them stands for its parts.
BoxFlags outermost_boxes(const Scene& scene, std::span<const NodeId> nodes);

HeatMap heat_of(const Scene& scene, const Costs& costs, Heat heat);

/// `nodes` and all that they depend on, or all that depends on them.
std::vector<NodeId> reach_of(const Graph& graph, std::span<const NodeId> nodes, bool upstream);

/// The node of the same name in another graph, if there is one.
NodeId counterpart(const Graph& graph, NodeId node, const Graph& other);

/// Whether the two are versions of one model: most nodes of the smaller have a counterpart.
bool are_alike(const Graph& graph, const Graph& other);

/// The nodes that `baseline` has, by name, on another piece. None if it is of another model.
std::vector<NodeId> moved_nodes(const Solution& solution, const Solution& baseline);

/// The nodes that a problem names.
std::vector<NodeId> nodes_named(const Graph& graph, const Problem& problem);

}  // namespace stagecut
