#pragma once

#include <vector>

#include "core/graph/graph.h"
#include "core/plan/plan.h"

namespace stagecut {

/// The placed nodes that read a weight, frozen or not, or a float computed from one, in the order in which they run. In
/// a graph without weights, all placed nodes. Positions count along them.
class Backbone {
 public:
  /// The stretch that a scope covers.
  struct Extent {
    int first = -1;
    int last = -1;
    int count = 0;
    PieceId lowest_piece;
    PieceId highest_piece;

    void add(const Extent& other);
    bool on_one_piece() const { return count > 0 && lowest_piece == highest_piece; }
    bool runs_once() const { return last - first + 1 == count; }
  };

  Backbone(const Graph& graph, const Cut& cut);

  const std::vector<NodeId>& nodes() const { return nodes_; }
  const Extent& operator[](ScopeId scope) const { return extents_[scope]; }

  /// The layer, or else the outermost module, that runs once and has an edge just before this position. None if none
  /// has.
  ScopeId module_starting_at(int position) const;
  ScopeId module_ending_before(int position) const;

 private:
  ScopeId module_at(int position, int Extent::* end) const;
  bool is_loss(int position) const;

  const Graph& graph_;
  std::vector<NodeId> nodes_;
  Table<ScopeId, Extent> extents_;
};

/// A list of modules is never called, so it cannot be named in their place.
bool is_module_list(const Graph& graph, ScopeId id);

/// Whether the node shows that its module has a parameter, frozen or not.
bool owns_a_weight(const Graph& graph, NodeId node);

/// The same for a parameter that is trained.
bool owns_a_trainable_weight(const Graph& graph, NodeId node);

}  // namespace stagecut
