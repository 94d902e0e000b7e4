#include "core/cut/locks.h"

#include <map>

#include "core/base/error.h"
#include "core/base/lists.h"
#include "core/graph/layers.h"
#include "core/graph/queries.h"
#include "core/pipeline/colour.h"

namespace stagecut {
namespace {

std::vector<std::vector<NodeId>> sets_to_keep(const Graph& graph, const Request& request) {
  std::map<std::string_view, std::vector<NodeId>> groups;
  for (const NodeId id : graph.nodes.ids()) {
    if (!graph[id].notes.group.empty()) groups[graph[id].notes.group].push_back(id);
  }
  auto sets = mapped(groups, [](const auto& group) { return group.second; });
  for (const std::string& pattern : request.cut.together) {
    for (Match& match : within("--together", [&] { return match_name(graph, pattern); })) {
      std::erase_if(match.nodes, [&](NodeId id) { return graph[id].derived; });
      sets.push_back(std::move(match.nodes));
    }
  }
  return sets;
}

/// A derived node floats, unless the file binds it to others or to a piece.
Table<NodeId, bool> floating_nodes(const Graph& graph) {
  const bool has_data = std::ranges::any_of(graph.nodes, [](const Node& node) { return !node.derived; });
  Table<NodeId, bool> floats(graph.nodes.size());
  for (const NodeId id : graph.nodes.ids()) {
    floats[id] = has_data && graph[id].derived && graph[id].notes.group.empty();
    graph.for_producers(id, [&](NodeId producer) { floats[id] = floats[id] && floats[producer]; });
  }
  return floats;
}

/// Nothing can be earlier than its producers or later than its consumers.
void narrow_along_edges(const Graph& graph, Locks& locks) {
  Table<NodeId, NodeId> held_back_by(graph.nodes.size());
  for (const NodeId id : graph.nodes.ids()) {
    held_back_by[id] = id;
    graph.for_producers(id, [&](NodeId producer) {
      if (locks.ranges[producer].first <= locks.ranges[id].first) return;
      locks.ranges[id].first = locks.ranges[producer].first;
      held_back_by[id] = held_back_by[producer];
    });
    const auto [first, last] = locks.ranges[id];
    if (first <= last) continue;
    if (held_back_by[id] == id)
      fail(
          "the locks contradict each other: {} is held on one side of a locked boundary, and on a piece on its other "
          "side",
          graph[id].name);
    fail(
        "the locks contradict each other: {} must be on piece {} or earlier, but it depends on {}, which must be on "
        "piece {} or later",
        graph[id].name, last, graph[held_back_by[id]].name, first);
  }
  for (const NodeId id : graph.nodes.ids() | std::views::reverse) {
    graph.for_consumers(id, [&](NodeId consumer) {
      locks.ranges[id].last = std::min(locks.ranges[id].last, locks.ranges[consumer].last);
    });
  }
}

}  // namespace

Table<NodeId, int> assigned_pieces(const Graph& graph, const Request& request, int pieces) {
  Table<NodeId, int> labels = resolve_labels(graph, request.cut.labels, false);
  for (const NodeId id : graph.nodes.ids()) {
    if (labels[id] >= pieces)
      fail("--assign: {} is put on piece {}, but the plan has only {}", graph[id].name, labels[id],
           counted(pieces, "piece"));
  }
  return labels;
}

Locks find_locks(const Graph& graph, const Request& request, int pieces, const Cut* current, bool cuts_towers) {
  Locks locks{Table<NodeId, PieceRange>(graph.nodes.size(), {0, pieces - 1}), sets_to_keep(graph, request),
              floating_nodes(graph)};
  if (!cuts_towers && graph.transformer && graph.transformer->vision) {
    const Table<NodeId, int> slots = layer_slots(graph);
    std::ranges::copy_if(graph.nodes.ids(), std::back_inserter(locks.together.emplace_back()),
                         [&](NodeId id) { return slots[id] == 0; });
  }
  if (current != nullptr) locks.boundaries = current->locked;
  const Table<NodeId, int> labels = assigned_pieces(graph, request, pieces);
  for (const NodeId id : graph.nodes.ids()) {
    if (locks.floats[id]) continue;
    PieceRange& range = locks.ranges[id];
    if (labels[id] != kUnlabelled) range = {labels[id], labels[id]};
    if (locks.boundaries.empty() || current->pieces[id] == kWhereUsed) continue;
    const auto below = locks.boundaries.lower_bound(current->pieces[id].index);
    if (below != locks.boundaries.end()) range.last = std::min(range.last, *below);
    if (below != locks.boundaries.begin()) range.first = std::max(range.first, *std::prev(below) + 1);
  }
  narrow_along_edges(graph, locks);
  return locks;
}

}  // namespace stagecut
