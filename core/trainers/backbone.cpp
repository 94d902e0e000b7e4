#include "core/trainers/backbone.h"

#include "core/base/lists.h"

namespace stagecut {
namespace {

bool is_own_weight(const Graph& graph, NodeId node, TensorId input) {
  // Exporters may move work on a weight, such as a transpose, out of its module to the root. The weight then counts for
  // the node that reads the result.
  const auto is_hoisted = [&](NodeId id) { return graph[id].derived && graph[id].scope == kRootScope; };
  const Tensor& tensor = graph[input];
  return tensor.is_weight() && !is_hoisted(node) && (!tensor.producer || is_hoisted(tensor.producer));
}

}  // namespace

void Backbone::Extent::add(const Extent& other) {
  if (other.count == 0) return;
  if (count == 0) {
    *this = other;
    return;
  }
  first = std::min(first, other.first);
  last = std::max(last, other.last);
  count += other.count;
  lowest_piece = std::min(lowest_piece, other.lowest_piece);
  highest_piece = std::max(highest_piece, other.highest_piece);
}

Backbone::Backbone(const Graph& graph, const Cut& cut) : graph_(graph), extents_(graph.scopes.size()) {
  const bool has_weights = std::ranges::any_of(graph.tensors, &Tensor::from_weights);
  for (const NodeId id : graph.nodes.ids()) {
    const Node& node = graph[id];
    if (node.derived || cut.pieces[id] == kWhereUsed) continue;
    if (has_weights && std::ranges::none_of(node.inputs, [&](TensorId input) { return graph[input].from_weights; }))
      continue;
    extents_[node.scope].add({length(nodes_), length(nodes_), 1, cut.pieces[id], cut.pieces[id]});
    nodes_.push_back(id);
  }
  // A scope comes after its parent, so going backwards each is complete before it is added to its parent.
  for (ScopeId scope{graph.scopes.size() - 1}; scope != kRootScope; --scope.index)
    extents_[graph[scope].parent].add(extents_[scope]);
}

/// A config's loss is no module of the model, so no stage can start with it.
bool Backbone::is_loss(int position) const {
  return graph_.transformer && graph_[graph_[nodes_[position]].scope].path == "loss";
}

ScopeId Backbone::module_starting_at(int position) const {
  return is_loss(position) ? ScopeId{} : module_at(position, &Extent::first);
}

ScopeId Backbone::module_ending_before(int position) const {
  return is_loss(position) ? ScopeId{} : module_at(position - 1, &Extent::last);
}

/// Climbs from the node's own scope for as long as the given `end` of the scope is at `position`, and stops at a layer.
ScopeId Backbone::module_at(int position, int Extent::* end) const {
  ScopeId found;
  for (ScopeId scope = graph_[nodes_[position]].scope; scope != kRootScope && extents_[scope].*end == position;
       scope = graph_[scope].parent) {
    if (!extents_[scope].runs_once() || is_module_list(graph_, scope)) continue;
    found = scope;
    if (graph_[scope].layer >= 0 && graph_.layers[graph_[scope].layer] == scope) break;
  }
  return found;
}

bool is_module_list(const Graph& graph, ScopeId id) {
  const Scope& scope = graph[id];
  return scope.nodes.empty() &&
         std::ranges::all_of(scope.children, [&](ScopeId child) { return is_number(graph[child].name()); });
}

bool owns_a_weight(const Graph& graph, NodeId node) {
  return std::ranges::any_of(graph[node].inputs, [&](TensorId input) { return is_own_weight(graph, node, input); });
}

bool owns_a_trainable_weight(const Graph& graph, NodeId node) {
  return std::ranges::any_of(graph[node].inputs, [&](TensorId input) {
    return graph[input].needs_gradient && is_own_weight(graph, node, input);
  });
}

}  // namespace stagecut
