#include "core/picture/scene/emphasis.h"

#include "core/base/lists.h"
#include "core/base/units.h"
#include "core/picture/scene/captions.h"

namespace stagecut {

Emphasis emphasis_of(const Scene& scene, const Solution& solution) {
  const Graph& graph = *solution.graph;
  std::vector<NodeId> faulty;
  for (const Problem& problem : solution.analysis->problems) {
    if (problem.severity == Severity::Error) append(faulty, nodes_named(graph, problem));
  }
  std::vector<NodeId> combined;
  for (const NodeId node : graph.nodes.ids()) {
    if (graph[node].combined) combined.push_back(node);
  }
  Emphasis emphasis{.faulty = boxes_showing(scene, faulty), .combined = boxes_showing(scene, combined)};
  for (int i = 0; i < length(solution.costs->flow.redistributions); ++i)
    emphasis.redistributions.emplace_back(solution.costs->flow.redistributions[i].tensor, i);
  std::ranges::sort(emphasis.redistributions);
  return emphasis;
}

std::vector<const Redistribution*> Emphasis::redistributions_of(const Costs& costs, TensorId of) const {
  return mapped(std::ranges::equal_range(redistributions, of, {}, &std::pair<TensorId, int>::first),
                [&](const auto& entry) { return &costs.flow.redistributions[entry.second]; });
}

BoxFlags boxes_showing(const Scene& scene, std::span<const NodeId> nodes) {
  BoxFlags flags(scene.boxes.size());
  for (const NodeId node : nodes) flags[scene.leaves[node]] = true;
  return flags;
}

BoxFlags outermost_boxes(const Scene& scene, std::span<const NodeId> nodes) {
  Table<BoxId, int> counts(scene.boxes.size());
  for (const NodeId node : nodes) {
    if (!scene.outline->shows(node)) continue;
    for (BoxId box = scene.leaves[node]; box; box = scene[box].parent) ++counts[box];
  }
  const auto whole = [&](BoxId box) { return scene[box].kind == BoxKind::Open && counts[box] == scene[box].count; };
  BoxFlags flags(scene.boxes.size());
  for (const NodeId node : nodes) {
    BoxId box = scene.leaves[node];
    while (nodes.size() > 1 && whole(scene[box].parent)) box = scene[box].parent;
    flags[box] = true;
  }
  return flags;
}

std::string HeatMap::text(double value) const {
  return kind == Heat::Memory ? format_bytes(value) : format_seconds(value);
}

HeatMap heat_of(const Scene& scene, const Costs& costs, Heat heat) {
  if (heat == Heat::None) return {};
  Table<BoxId, double> values(scene.boxes.size());
  double most = 0;
  for (const BoxId id : scene.boxes.ids()) {
    if (!scene[id].is_leaf()) continue;
    const Amounts amounts = amounts_of(costs, scene.nodes_of(id));
    double value = amounts.forward_s + amounts.backward_s - amounts.communication_s;
    if (heat == Heat::Communication) value = amounts.communication_s;
    if (heat == Heat::Memory) value = amounts.state_bytes + amounts.saved_bytes;
    values[id] = value / scene[id].repeats;
    most = std::max(most, values[id]);
  }
  return {heat, std::move(values), most};
}

std::vector<NodeId> reach_of(const Graph& graph, std::span<const NodeId> nodes, bool upstream) {
  Table<NodeId, bool> seen(graph.nodes.size());
  std::vector<NodeId> reached;
  const auto visit = [&](NodeId node) {
    if (!seen[node]) reached.push_back(node);
    seen[node] = true;
  };
  for (const NodeId node : nodes) visit(node);
  for (size_t next = 0; next < reached.size();) {
    const NodeId node = reached[next++];
    if (upstream) {
      graph.for_producers(node, visit);
    } else {
      graph.for_consumers(node, visit);
    }
  }
  return reached;
}

NodeId counterpart(const Graph& graph, NodeId node, const Graph& other) {
  return &graph == &other ? node : other.find_node(graph[node].name);
}

bool are_alike(const Graph& graph, const Graph& other) {
  int shared = 0;
  for (const NodeId node : graph.nodes.ids()) shared += counterpart(graph, node, other) ? 1 : 0;
  return 2 * shared > std::min(graph.nodes.size(), other.nodes.size());
}

std::vector<NodeId> moved_nodes(const Solution& solution, const Solution& baseline) {
  if (!are_alike(*solution.graph, *baseline.graph)) return {};
  std::vector<NodeId> moved;
  for (const NodeId node : solution.graph->nodes.ids()) {
    if ((*solution.graph)[node].derived) continue;
    const NodeId was = counterpart(*solution.graph, node, *baseline.graph);
    if (was && baseline.analysis->placement.home(was) != solution.analysis->placement.home(node)) moved.push_back(node);
  }
  return moved;
}

std::vector<NodeId> nodes_named(const Graph& graph, const Problem& problem) {
  std::vector<NodeId> nodes = mapped(problem.nodes, [&](const std::string& name) { return graph.find_node(name); });
  std::erase(nodes, NodeId{});
  sort_unique(nodes);
  return nodes;
}

}  // namespace stagecut
