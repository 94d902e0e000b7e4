#include "core/cut/payers.h"

#include "core/base/lists.h"

namespace stagecut {

Payers payers_of(const Graph& graph, const Units& units) {
  Payers payers(graph.nodes.size());
  for (const NodeId id : graph.nodes.ids() | std::views::reverse) {
    if (units.of[id] != kNoUnit) {
      payers[id] = {units.of[id]};
      continue;
    }
    graph.for_consumers(id, [&](NodeId consumer) { append(payers[id], payers[consumer]); });
    sort_unique(payers[id]);
    if (payers[id].empty()) payers[id] = {0};
  }
  return payers;
}

std::vector<int> payers_of_all(const Payers& payers, std::span<const NodeId> nodes) {
  std::vector<int> units;
  for (const NodeId node : nodes) append(units, payers[node]);
  return units;
}

std::vector<int> payers_of(const Payers& payers, const Operation& operation) {
  return operation.redistributes() ? payers_of_all(payers, operation.readers) : payers[operation.node];
}

}  // namespace stagecut
