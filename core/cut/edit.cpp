#include "core/cut/edit.h"

#include <map>

#include "core/base/lists.h"

namespace stagecut {

Cut move_to_piece(const Graph& graph, Cut cut, std::span<const NodeId> nodes, PieceId piece) {
  std::multimap<std::string_view, NodeId> groups;
  for (const NodeId id : graph.nodes.ids()) {
    if (!graph[id].notes.group.empty()) groups.emplace(graph[id].notes.group, id);
  }
  PieceId lowest = piece;
  PieceId highest = piece;
  for (const NodeId id : nodes) {
    if (cut.pieces[id] == kWhereUsed) continue;
    lowest = std::min(lowest, cut.pieces[id]);
    highest = std::max(highest, cut.pieces[id]);
  }
  std::vector<NodeId> pending;
  const auto move = [&](NodeId id) {
    const PieceId old = cut.pieces[id];
    if (old == kWhereUsed || old == piece) return;

    cut.pieces[id] = piece;
    cut.reasons[id] = Reason::Moved;
    pending.push_back(id);
  };
  std::ranges::for_each(nodes, move);
  if (pending.empty()) return cut;
  append(pending, nodes);  // those already there may have edges that went back
  while (!pending.empty()) {
    const NodeId id = pending.back();
    pending.pop_back();
    if (cut.pieces[id] != piece) continue;
    graph.for_producers(id, [&](NodeId producer) {
      if (cut.pieces[producer] > piece) move(producer);
    });
    graph.for_consumers(id, [&](NodeId consumer) {
      if (cut.pieces[consumer] < piece) move(consumer);
    });
    const auto [first, last] = groups.equal_range(graph[id].notes.group);
    std::for_each(first, last, [&](const auto& member) { move(member.second); });
    groups.erase(first, last);
  }
  for (int boundary = lowest.index; boundary < highest.index; ++boundary) cut.locked.insert(boundary);
  cut.origin = CutOrigin::Edited;
  cut.proved = false;
  cut.problems.clear();
  return cut;
}

}  // namespace stagecut
