#include "core/pipeline/placement.h"

#include "core/base/lists.h"

namespace stagecut {

Placement::Placement(const Graph& graph, const Table<NodeId, PieceId>& pieces) : spans_(pieces.size()) {
  pieces_.reserve(pieces.size());
  std::vector<PieceId> users;
  for (const NodeId id : pieces.ids() | std::views::reverse) {
    if (pieces[id] != kWhereUsed) {
      spans_[id] = {length(pieces_), 1};
      pieces_.push_back(pieces[id]);
      continue;
    }
    users.clear();
    graph.for_consumers(id, [&](NodeId consumer) { append(users, pieces_of(consumer)); });
    sort_unique(users);
    if (users.empty()) users.push_back(PieceId{0});
    spans_[id] = {length(pieces_), length(users)};
    append(pieces_, users);
  }
}

}  // namespace stagecut
