#include "core/base/error.h"
#include "core/base/lists.h"
#include "core/graph/queries.h"
#include "core/options/options.h"
#include "core/picture/scene/emphasis.h"
#include "core/picture/summary.h"
#include "core/solve/explain.h"
#include "core/write/report/sections.h"

namespace stagecut {
namespace {

constexpr int kMostChangeRows = 24;

std::vector<Strings> changed_options(const Request& request, const Request& baseline) {
  const auto said = [](const Strings& values) { return values.empty() ? "not given" : join(values, "; "); };
  std::vector<Strings> rows{{"Option", "Baseline", "This plan"}};
  for (const Option& option : plan_options()) {
    if (const Strings now = option.get(request), was = option.get(baseline); now != was)
      rows.push_back({"--" + option.name, said(was), said(now)});
  }
  return rows;
}

/// Whole layers by their range, and anything else by name.
std::string nodes_text(const Graph& graph, const std::vector<NodeId>& nodes) {
  std::map<int, int> counts;
  for (const NodeId node : nodes) ++counts[graph[node].layer];
  std::vector<int> whole;
  for (const auto& [layer, count] : counts) {
    const auto is_own = [&](NodeId node) { return !graph[node].derived; };
    if (layer >= 0 && count == std::ranges::count_if(nodes_under(graph, graph.layers[layer]), is_own))
      whole.push_back(layer);
  }
  Strings names;
  if (!whole.empty()) names.push_back(layers_text(graph, whole));
  for (const NodeId node : nodes) {
    if (!std::ranges::binary_search(whole, graph[node].layer)) names.push_back(display_name(graph, node));
  }
  return listed(names, 3);
}

std::vector<Strings> moves_between(const Solution& solution, const Solution& baseline) {
  std::map<std::pair<PieceId, PieceId>, std::vector<NodeId>> moves;
  for (const NodeId node : moved_nodes(solution, baseline)) {
    moves[{baseline.analysis->placement.home(counterpart(*solution.graph, node, *baseline.graph)),
           solution.analysis->placement.home(node)}]
        .push_back(node);
  }
  std::vector<Strings> rows{{"Moved", "Baseline", "This plan"}};
  for (const auto& [pieces, nodes] : moves) {
    rows.push_back({nodes_text(*solution.graph, nodes), piece_name(baseline.plan.setup, pieces.first),
                    piece_name(solution.plan.setup, pieces.second)});
  }
  return rows;
}

/// A row for each change, however many operators made it.
std::vector<Strings> changed_strategies(const Solution& solution, const Solution& baseline) {
  const Graph& graph = *solution.graph;
  std::map<std::pair<std::string, std::string>, std::vector<NodeId>> changes;
  for (const NodeId node : graph.nodes.ids()) {
    const NodeId was = counterpart(graph, node, *baseline.graph);
    if (!was || graph[node].derived || solution.plan.strategies->of[node] == baseline.plan.strategies->of[was])
      continue;
    const std::pair texts(tuples_text(view_strategy(baseline, was).notation.tuples),
                          tuples_text(view_strategy(solution, node).notation.tuples));
    if (texts.first != texts.second) changes[texts].push_back(node);
  }
  std::vector<Strings> rows{{"Sharded differently", "Baseline", "This plan"}};
  for (const auto& [texts, nodes] : changes) {
    rows.push_back(
        {listed(mapped(nodes, [&](NodeId node) { return display_name(graph, node); }), 1), texts.first, texts.second});
  }
  return rows;
}

}  // namespace

void add_changes(Page& page, const Solution& solution, const Solution& baseline) {
  page.note(fmt::format("The baseline is {}: {}.", baseline.graph->name, setup_text(baseline)));
  const bool alike = are_alike(*solution.graph, *baseline.graph);
  if (!alike)
    page.paragraph("That is another model, so only the figures and the options are compared.",
                   {page.palette().warning, {13}});
  page.table(comparison_table(solution, baseline), "lrrr");
  std::vector tables{changed_options(solution.plan.request, baseline.plan.request), moves_between(solution, baseline)};
  // With other shards every strategy differs, which the options have said.
  if (alike && solution.plan.setup.shards == baseline.plan.setup.shards)
    tables.push_back(changed_strategies(solution, baseline));
  std::erase_if(tables, [](const std::vector<Strings>& rows) { return rows.size() == 1; });
  if (alike && tables.empty()) page.note("No option, stage or strategy differs.");
  for (const std::vector<Strings>& rows : tables) {
    page.skip(8);
    page.table(rows, "lll", kMostChangeRows);
  }
}

}  // namespace stagecut
