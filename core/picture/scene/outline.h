#pragma once

#include <span>
#include <string>
#include <vector>

#include "core/picture/scene/tiles.h"

namespace stagecut {

using GroupId = Id<struct GroupTag>;

/// Something that can be one box: an operator, one call of a module, or a stretch of operators that no module names.
struct Group {
  std::string title;
  GroupId parent;
  GroupId first_child;  ///< siblings have consecutive ids, in an order in which they can run
  int children = 0;
  int first = 0;  ///< its nodes in Outline::order
  int count = 0;
  NodeId node;            ///< if it is one operator
  ScopeId scope;          ///< if it is a module
  int layer = -1;         ///< its index in Graph::layers, if it is a layer
  uint64_t likeness = 0;  ///< equal, and not 0, for blocks that fold into one run
  double work = 0;        ///< the FLOPs of its forward products, or in a profile its seconds

  GroupId child(int index) const { return {first_child.index + index}; }
};

inline constexpr GroupId kRootGroup{0};

/// A graph as the tree that people fold and open. It differs from the tree of scopes so that every level draws well:
/// the modules that only hold the layers are dissolved, no level is very wide, and no level has a cycle. Nodes that
/// only prepare weights and constants are left out, since those sit on their consumers.
struct Outline {
  Table<GroupId, Group> groups;
  std::vector<NodeId> order;
  Table<NodeId, GroupId> leaves;  ///< each node's own group; one that is left out has that of a node that it feeds
  Table<TensorId, bool> hubs;     ///< read by many layers, so drawn as a rail
  Tiling tiling;
  double most_work = 0;  ///< of any child of the root

  const Group& operator[](GroupId id) const { return groups[id]; }
  bool shows(NodeId node) const { return groups[leaves[node]].node == node; }
  std::span<const NodeId> nodes_of(GroupId id) const {
    return std::span(order).subspan(groups[id].first, groups[id].count);
  }

  std::span<const NodeId> nodes_of(TileId id) const {
    return std::span(order).subspan(tiling[id].first, tiling[id].count);
  }

  /// The smallest group that holds all of these nodes, of which there must be some.
  GroupId around(std::span<const NodeId> nodes) const;
};

Outline make_outline(const Graph& graph);

/// For operators that no module names: "Cast … Where".
std::string stretch_title(const Graph& graph, NodeId first, NodeId last);

/// Which groups show their parts.
struct Folding {
  Table<GroupId, bool> open;
  Table<GroupId, bool> apart;  ///< closed, but not folded into a run with its like

  /// A small graph starts open, and a large one folded.
  static Folding initial(const Outline& outline);
  static Folding all(const Outline& outline, bool open);

  /// Opens whatever hides the group.
  void reveal(const Outline& outline, GroupId group);
  bool operator==(const Folding&) const = default;
};

}  // namespace stagecut
