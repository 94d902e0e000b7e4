#pragma once

#include <vector>

#include "core/graph/graph.h"
#include "core/plan/plan.h"

namespace stagecut {

/// The main path of a model, along which trainers cut: the placed nodes that read a weight, frozen or not, or a float
/// computed from one, in running order. Masks and positions are thus left out. In a graph without weights it is all
/// placed nodes. A "position" is an index into `nodes()`. The graph must outlive it.
class Backbone {
 public:
  /// The backbone nodes under a scope: their first and last positions, their number, and the range of their pieces.
  struct Extent {
    int first = -1;
    int last = -1;
    int count = 0;
    PieceId lowest_piece;
    PieceId highest_piece;

    void add(const Extent& other);
    bool on_one_piece() const { return count > 0 && lowest_piece == highest_piece; }
    /// Its nodes are consecutive. Those of a module that is called twice have others between them.
    bool runs_once() const { return last - first + 1 == count; }
  };

  Backbone(const Graph& graph, const Cut& cut);

  const std::vector<NodeId>& nodes() const { return nodes_; }
  const Extent& operator[](ScopeId scope) const { return extents_[scope]; }

  /// The module by which a cut just before `position` can be named, because it starts there, or ends just before. That
  /// is a layer if one does, and otherwise the outermost such module. Modules that run more than once and module lists
  /// do not count. None if there is no such module.
  ScopeId module_starting_at(int position) const;
  ScopeId module_ending_before(int position) const;

 private:
  ScopeId module_at(int position, int Extent::* end) const;
  bool is_loss(int position) const;

  const Graph& graph_;
  std::vector<NodeId> nodes_;
  Table<ScopeId, Extent> extents_;
};

/// Whether a scope is like PyTorch's ModuleList: no nodes of its own, and only numbered children. Such a list is never
/// called, so naming it cuts nothing.
bool is_module_list(const Graph& graph, ScopeId id);

/// Whether the node reads a parameter, frozen or not, that belongs to the node's own module.
bool owns_a_weight(const Graph& graph, NodeId node);

/// The same for a parameter that is trained.
bool owns_a_trainable_weight(const Graph& graph, NodeId node);

}  // namespace stagecut
