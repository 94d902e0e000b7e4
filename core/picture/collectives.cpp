#include "core/picture/collectives.h"

#include <map>

#include "core/base/lists.h"
#include "core/picture/scene/captions.h"

namespace stagecut {

std::vector<Collective> collectives_of(const Solution& solution) {
  const Graph& graph = *solution.graph;
  std::vector<Collective> all;
  std::map<std::tuple<double, int, std::string_view, std::string, bool>, size_t> places;
  const auto add = [&](double time_s, NodeId node, TensorId tensor, const Moves& moves, bool before) {
    const std::string steps = moves.empty() ? "gradient sum" : moves_text(moves);
    const bool repeats = graph[node].layer >= 0;
    const bool nested = repeats && graph[node].scope != graph.layers[graph[node].layer];
    const auto [place, is_new] = places.try_emplace({time_s, repeats ? graph[node].form : -1 - node.index,
                                                     nested ? graph[graph[node].scope].name() : "", steps, before},
                                                    all.size());
    if (is_new) all.push_back({time_s, node, tensor, steps, before});
    ++all[place->second].count;
    all[place->second].stages.insert(solution.plan.setup.stage_of(solution.analysis->placement.home(node)));
  };
  for (const Redistribution& change : solution.costs->redistributions) {
    if (!change.readers.empty())
      add(change.forward_s + change.backward_s, change.readers.front(), change.tensor, change.moves, true);
  }
  for (const NodeId node : graph.nodes.ids()) {
    const NodeCost& cost = solution.costs->nodes[node];
    for (int i = 0; i < length(cost.sharding->resolution); ++i) {
      if (!cost.sharding->resolution[i].empty())
        add(cost.own.communication_s, node, graph[node].outputs[i], cost.sharding->resolution[i], false);
    }
  }
  std::ranges::stable_sort(all, std::greater<>(), &Collective::time_s);
  return all;
}

}  // namespace stagecut
