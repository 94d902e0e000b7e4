#include "core/step/experts.h"

#include "core/base/lists.h"

namespace stagecut {
namespace {

/// Whether the experts in dimension 0 can also be dealt out to n replicas. Replica r takes the experts whose number is
/// r modulo n, so a split among shards can stay as it is if n divides its runs.
bool has_room_for_replicas(const Mesh& mesh, const Shape& shape, const Layout& layout) {
  const int64_t ways = mesh.experts_on_replicas.size;
  return !shape.empty() && shape[0] % ways == 0 &&
         std::ranges::all_of(layout.splits, [&](const Split& split) { return split.dim > 0 || split.run % ways == 0; });
}

/// Whether a node works on each expert and each token by itself, and reads nothing that would have to be split with
/// them but routed tokens and weights of its own.
bool works_expert_by_expert(const Flow& flow, NodeId id, const Sharding& layouts) {
  const Node& node = flow.graph[id];
  const Rule& rule = flow.forms[id].rule;
  if (!flow.routed[node.outputs[0]] || flow.forms[id].def->family == Family::Routing) return false;
  const TensorFactors& result = rule.outputs[0];
  const auto is_free = [&](const std::vector<int>& dim) {
    return dim.size() == 1 && rule.factors[dim[0]].role == Role::Free;
  };
  if (!is_free(result[0]) || !is_free(result[1])) return false;

  const auto follows = [&](TensorId each, const TensorFactors& dims, const Layout& layout) {
    const Tensor& tensor = flow.graph[each];
    const bool by_expert =
        !dims.empty() && dims[0] == result[0] && has_room_for_replicas(flow.rules.mesh, tensor.type.shape, layout);
    if (flow.routed[each]) return by_expert && dims[1] == result[1];
    if (tensor.experts) return by_expert && tensor.consumers.size() == 1;
    return !tensor.from_data && !contains(dims, result[0]) && !contains(dims, result[1]);
  };
  for (int i = 0; i < length(node.inputs); ++i) {
    if (!follows(node.inputs[i], rule.inputs[i], layouts.inputs[i])) return false;
  }
  return std::ranges::all_of(indices(length(node.outputs)),
                             [&](int i) { return follows(node.outputs[i], rule.outputs[i], layouts.outputs[i]); });
}

}  // namespace

Table<TensorId, bool> find_routed_tensors(const Graph& graph, const Forms& forms) {
  Table<TensorId, bool> routed(graph.tensors.size());
  for (const NodeId id : graph.nodes.ids()) {
    const Node& node = graph[id];
    if (forms[id].def->family == Family::Routing) {
      routed[node.outputs[0]] = node.op == "Dispatch";
      continue;
    }
    const auto source = std::ranges::find_if(node.inputs, [&](TensorId input) -> bool { return routed[input]; });
    if (source == node.inputs.end()) continue;
    const Shape& stacked = graph[*source].type.shape;
    for (const TensorId output : node.outputs) {
      const Shape& shape = graph[output].type.shape;
      routed[output] = shape.size() == 3 && shape[0] == stacked[0] && shape[1] == stacked[1];
    }
  }
  return routed;
}

std::optional<Sharding> spread_over_replicas(const Flow& flow, NodeId node, Sharding layouts) {
  const Graph& graph = flow.graph;
  const auto is_routed = [&](TensorId id) -> bool { return flow.routed[id]; };
  if (std::ranges::none_of(graph[node].inputs, is_routed) && std::ranges::none_of(graph[node].outputs, is_routed))
    return std::nullopt;
  const Mesh& mesh = flow.rules.mesh;
  const bool by_expert = works_expert_by_expert(flow, node, layouts);
  const auto spread = [&](TensorId id, Layout& layout) {
    const Shape& shape = graph[id].type.shape;
    if (by_expert && (flow.routed[id] || graph[id].experts)) {
      layout = with_experts_dealt(mesh, shape, std::move(layout));
    } else if (flow.routed[id]) {
      layout.splits.push_back({1, shape[1], mesh.experts_on_replicas});
      layout = canonical(std::move(layout));
    }
  };
  for (int i = 0; i < length(layouts.inputs); ++i) spread(graph[node].inputs[i], layouts.inputs[i]);
  for (int i = 0; i < length(layouts.outputs); ++i) spread(graph[node].outputs[i], layouts.outputs[i]);
  return layouts;
}

Layout with_experts_dealt(const Mesh& mesh, const Shape& shape, Layout layout) {
  if (has_room_for_replicas(mesh, shape, layout)) layout.splits.push_back({0, 1, mesh.experts_on_replicas});
  return canonical(std::move(layout));
}

Layout with_replica_splits(const Mesh& mesh, Layout layout, const Layout& model) {
  for (const Split& split : model.splits) {
    if (split.axis.stride * split.axis.size <= mesh.shards()) continue;
    const int64_t within = std::max<int64_t>(mesh.shards() / split.axis.stride, 1);
    layout.splits.push_back({split.dim, split.run * within, {split.axis.stride * within, split.axis.size / within}});
  }
  return canonical(std::move(layout));
}

}  // namespace stagecut
