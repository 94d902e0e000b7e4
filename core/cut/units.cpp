#include "core/cut/units.h"

#include <queue>

#include <map>

#include "core/base/error.h"
#include "core/base/lists.h"
#include "core/graph/layers.h"

namespace stagecut {
namespace {

using Adjacency = std::vector<std::vector<int>>;

/// Appends the unseen vertices that `root` reaches, each after all that it reaches itself.
void post_order(const Adjacency& edges, int root, std::vector<bool>& seen, std::vector<int>& order) {
  if (seen[root]) return;
  seen[root] = true;
  for (std::vector<std::pair<int, size_t>> path = {{root, 0}}; !path.empty();) {
    auto& [vertex, next] = path.back();
    if (next == edges[vertex].size()) {
      order.push_back(vertex);
      path.pop_back();
    } else if (const int target = edges[vertex][next++]; !seen[target]) {
      seen[target] = true;
      path.emplace_back(target, 0);
    }
  }
}

/// For each vertex, the lowest one in its strongly connected component, by Kosaraju's algorithm.
std::vector<int> components(const Adjacency& edges) {
  Adjacency reversed(edges.size());
  std::vector<bool> seen(edges.size());
  std::vector<int> finished;
  for (int vertex = 0; vertex < length(edges); ++vertex) {
    for (const int target : edges[vertex]) reversed[target].push_back(vertex);
    post_order(edges, vertex, seen, finished);
  }
  seen.assign(edges.size(), false);
  std::vector<int> leaders(edges.size());
  std::vector<int> members;
  for (const int root : finished | std::views::reverse) {
    members.clear();
    post_order(reversed, root, seen, members);
    const int leader = members.empty() ? 0 : std::ranges::min(members);
    for (const int member : members) leaders[member] = leader;
  }
  return leaders;
}

/// For each node, the lowest node of its unit. Each set of nodes that must stay together is joined into a cycle. Its
/// strongly connected component then also takes in every node on a path between two of them, which could be on no other
/// piece without an edge going back.
std::vector<int> unit_leaders(const Graph& graph, const Locks& locks, bool by_layer) {
  Adjacency edges(graph.nodes.size());
  for (const NodeId id : graph.nodes.ids()) {
    if (!locks.floats[id]) graph.for_consumers(id, [&](NodeId consumer) { edges[id.index].push_back(consumer.index); });
  }
  auto sets = locks.together;
  if (by_layer) {
    const Table<NodeId, int> slots = layer_slots(graph);
    std::map<std::tuple<int, int, PieceRange>, std::vector<NodeId>> parts;  // a lock may fall inside a layer
    // A tower's layers are units too. What lies between two goes with the first, and what follows the last is one more.
    const auto tower_layer = [&](NodeId id) { return graph[id].part.tower_layer; };
    const NodeId last = std::ranges::max(graph.nodes.ids() | std::views::reverse, {}, tower_layer);
    int tower_part = 0;
    for (const NodeId id : graph.nodes.ids()) {
      tower_part = std::max(tower_part, tower_layer(id));
      if (slots[id] != kNoSlot) parts[{slots[id], slots[id] == 0 ? tower_part : 0, locks.ranges[id]}].push_back(id);
      if (id == last && tower_layer(id) >= 0) ++tower_part;
    }
    for (auto& [key, part] : parts) sets.push_back(std::move(part));
  }
  for (const auto& set : sets) {
    for (size_t i = 0; i < set.size(); ++i) edges[set[i].index].push_back(set[(i + 1) % set.size()].index);
  }
  return components(edges);
}

/// Numbers the components in running order: by their ranges, and then as their last nodes come, so that a unit of
/// weights comes just before its user.
Units number_units(const Graph& graph, const Locks& locks, const std::vector<int>& leaders) {
  const int size = graph.nodes.size();
  Adjacency successors(size);
  std::vector<int> waiting(size);
  std::vector<int> last_node(size, -1);
  std::vector<PieceRange> ranges(locks.ranges.begin(), locks.ranges.end());
  for (const NodeId id : graph.nodes.ids()) {
    if (locks.floats[id]) continue;
    const int leader = leaders[id.index];
    last_node[leader] = id.index;
    ranges[leader] = {std::max(ranges[leader].first, locks.ranges[id].first),
                      std::min(ranges[leader].last, locks.ranges[id].last)};
    graph.for_consumers(id, [&](NodeId consumer) {
      if (leaders[consumer.index] != leader) successors[leader].push_back(leaders[consumer.index]);
    });
  }
  for (auto& list : successors) {
    sort_unique(list);
    for (const int successor : list) ++waiting[successor];
  }
  using Entry = std::tuple<PieceRange, int, int>;
  std::priority_queue<Entry, std::vector<Entry>, std::greater<>> ready;
  for (int leader = 0; leader < size; ++leader) {
    if (last_node[leader] >= 0 && waiting[leader] == 0) ready.emplace(ranges[leader], last_node[leader], leader);
  }
  std::vector<int> order;
  std::vector<int> number(size, kNoUnit);
  while (!ready.empty()) {
    const int leader = std::get<2>(ready.top());
    ready.pop();
    if (ranges[leader].first > ranges[leader].last) {
      fail("the locks contradict each other: {} must stay together with nodes that are held on other pieces",
           graph[NodeId{leader}].name);
    }
    number[leader] = length(order);
    order.push_back(leader);
    for (const int successor : successors[leader]) {
      ranges[successor].first = std::max(ranges[successor].first, ranges[leader].first);
      if (--waiting[successor] == 0) ready.emplace(ranges[successor], last_node[successor], successor);
    }
  }
  for (const int leader : order | std::views::reverse) {
    for (const int successor : successors[leader])
      ranges[leader].last = std::min(ranges[leader].last, ranges[successor].last);
  }

  Units units{.of = Table<NodeId, int>(size), .ranges = mapped(order, [&](int leader) { return ranges[leader]; })};
  for (const NodeId id : graph.nodes.ids()) units.of[id] = number[leaders[id.index]];
  units.successors = mapped(
      order, [&](int leader) { return mapped(successors[leader], [&](int successor) { return number[successor]; }); });
  return units;
}

}  // namespace

Units find_units(const Graph& graph, const Locks& locks, Granularity wanted, int pieces) {
  if (wanted == Granularity::Layer && !graph.layers.empty()) {
    Units units = number_units(graph, locks, unit_leaders(graph, locks, true));
    units.granularity = Granularity::Layer;
    // An embedding or a head may be a piece by itself, but not where that leaves no choice among few layers.
    constexpr int kFewLayers = 8;
    if (length(graph.layers) >= pieces || (units.count() >= pieces && length(graph.layers) >= kFewLayers)) return units;
  }
  return number_units(graph, locks, unit_leaders(graph, locks, false));
}

bool is_chain(const std::vector<std::vector<int>>& successors) {
  return std::ranges::all_of(indices(length(successors) - 1),
                             [&](int unit) { return contains(successors[unit], unit + 1); });
}

}  // namespace stagecut
