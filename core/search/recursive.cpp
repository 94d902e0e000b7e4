#include <map>

#include "core/base/lists.h"
#include "core/search/cost_graph.h"
#include "core/search/searches.h"

namespace stagecut {

Assignment split_recursively(const SearchContext& context) {
  // Each round has only a handful of candidates for a node, and tables of bounded size, so it is linear in the graph.
  constexpr double kMostEntries = 1e4;
  const Graph& graph = context.graph;
  const Table<NodeId, Periods> periods = find_periods(context);

  Space space{.list_of = Table<NodeId, int>(graph.nodes.size())};
  std::map<std::tuple<int, bool, Periods, Strategy>, int> kinds;
  for (const NodeId id : graph.nodes.ids()) {
    const auto [entry, is_new] =
        kinds.try_emplace({graph[id].form, context.is_free(id), periods[id], context.settled(id)}, length(space.lists));
    if (is_new) space.lists.push_back({context.settled(id)});
    space.list_of[id] = entry->second;
  }
  // Each round keeps what the earlier ones chose, and decides where one more axis goes. The largest prime is first, and
  // takes the largest stride.
  std::vector<int> choice(graph.nodes.size());

  const Ints primes = prime_factors(context.setup.shards);
  int64_t stride = context.setup.shards;
  for (int round = 0; round < length(primes); ++round) {
    context.progress.report("Splitting recursively", static_cast<double>(round) / length(primes));
    const int64_t prime = primes[primes.size() - 1 - round];
    stride /= prime;
    const Axis axis{stride, prime};
    Space next{.list_of = space.list_of};
    std::map<std::pair<int, int>, int> known;
    for (const NodeId id : graph.nodes.ids()) {
      const auto [entry, is_new] = known.try_emplace({space.list_of[id], choice[id.index]}, length(next.lists));
      next.list_of[id] = entry->second;
      if (!is_new) continue;
      const Strategy& so_far = space[id][choice[id.index]];
      next.lists.push_back(context.is_free(id)
                               ? with_axis(context.forms[id].rule, periods[id], so_far, axis, context.setup.shards)
                               : std::vector{so_far});
    }
    space = std::move(next);
    const CostGraph costs(context, space);
    choice = minimise(costs.objective(), std::vector<int>(costs.objective().domains.size()), context.progress.silent(),
                      kMostEntries)
                 .choice;
  }

  Assignment assignment(graph.nodes.size());
  for (const NodeId id : graph.nodes.ids()) assignment[id] = space[id][choice[id.index]];
  return assignment;
}

}  // namespace stagecut
