#include <cmath>
#include <map>

#include "core/base/error.h"
#include "core/base/lists.h"
#include "core/base/units.h"
#include "core/graph/queries.h"
#include "core/picture/draw_slices.h"
#include "core/picture/scene/captions.h"
#include "core/solve/explain.h"
#include "core/write/report/sections.h"

namespace stagecut {
namespace {

constexpr int kMostKindsOfLayer = 6;
constexpr int kShortTable = 16;
constexpr int kMostBriefRows = 20;
constexpr int kMostStrategyRows = 64;

/// For each node, the collectives that bring its inputs into its layouts. Those that several nodes share are listed
/// under the first.
using Preludes = std::map<NodeId, Moves>;

Preludes preludes_of(const Costs& costs) {
  Preludes preludes;
  for (const Redistribution& change : costs.flow.redistributions) {
    std::ranges::copy_if(change.moves, std::back_inserter(preludes[change.readers.front()]),
                         [](const Move& move) { return move.motion != Motion::Slice; });
  }
  std::erase_if(preludes, [](const auto& entry) { return entry.second.empty(); });
  return preludes;
}

/// Whether every shard does all of its work: a strategy of only ones.
bool is_repeated(const Solution& solution, NodeId node) {
  const Flow& flow = solution.costs->flow;
  const auto& outputs = flow.graph[node].outputs;
  const NodeSharding& sharding = flow.sharding(node);
  for (int i = 0; i < length(outputs); ++i) {
    const Type whole = flow.whole(outputs[i]);
    if (slice_of(whole, sharding.held[i]).shape != whole.shape || !sharding.resolution[i].empty()) return false;
  }
  return true;
}

/// The step time with the same stages and replicas, but one device for each. Nothing if other settings need the shards.
std::optional<double> step_without_shards_s(const Solution& solution, const Progress& progress) {
  const Setup& setup = solution.plan.setup;
  Request request = solution.plan.request;
  request.stages = setup.stages;
  request.devices = setup.stages * setup.replicas;
  request.search = {};
  try {
    return revise(solution, request, {}, progress.silent()).analysis->step_s;
  } catch (const Error&) {
    return std::nullopt;
  }
}

Strings strategy_row(const Solution& solution, const Preludes& preludes, NodeId node) {
  const auto shapes = [](const std::vector<Shape>& slices) {
    return join(mapped(slices, [](const Shape& shape) { return shape_text({shape}); }), " ");
  };
  const StrategyView view = view_strategy(solution, node);
  const auto before = preludes.find(node);
  return {name_in_layer(*solution.graph, node),
          (*solution.graph)[node].op,
          before == preludes.end() ? "" : moves_text(before->second),
          tuples_text(view.notation.tuples),
          shapes(view.input_slices),
          shapes(view.output_slices),
          join(view.forward_comm, ", ")};
}

/// Operators of one form that are sharded alike share a row.
std::vector<Strings> collapsed_rows(const Solution& solution, const Preludes& preludes, std::span<const NodeId> nodes) {
  std::map<std::tuple<int, ShardingId, bool>, int> known;
  std::vector<std::vector<NodeId>> alike;
  for (const NodeId node : nodes) {
    const std::tuple key((*solution.graph)[node].form, solution.costs->flow.sharding_of[node], preludes.contains(node));
    const int row = known.try_emplace(key, length(alike)).first->second;
    alike.resize(known.size());
    alike[row].push_back(node);
  }
  return mapped(alike, [&](const std::vector<NodeId>& members) {
    Strings row = strategy_row(solution, preludes, members.front());
    if (members.size() == 2) row.front() += ", " + name_in_layer(*solution.graph, members.back());
    if (members.size() > 2) row.front() += fmt::format(" and {} more", members.size() - 1);
    return row;
  });
}

void add_strategy_table(Page& page, const Solution& solution, const Preludes& preludes, const std::string& title,
                        std::vector<NodeId> nodes, bool every_operator) {
  if (nodes.empty()) return;
  const Graph& graph = *solution.graph;
  const auto own = [&](NodeId node) -> const Amounts& { return solution.costs->amounts(node); };
  const NodeId dearest = std::ranges::max(nodes, {}, [&](NodeId node) { return own(node).forward_s; });
  const auto has_weight = [&](TensorId input) { return graph[input].is_weight(); };
  const auto passes_on = [&](NodeId node) {
    return std::ranges::none_of(graph[node].inputs, has_weight) && !preludes.contains(node) &&
           own(node).communication_s == 0 && own(node).forward_s < own(dearest).forward_s / 10 &&
           solution.plan.strategies->sources[node] != Source::Pinned;
  };
  const bool is_long = !every_operator && length(nodes) > kShortTable;
  const auto only_repeats = [&](NodeId node) { return is_repeated(solution, node) && !preludes.contains(node); };
  if (!every_operator && std::ranges::all_of(nodes, only_repeats))
    return page.note(fmt::format("{}: no operator is split.", title));
  const auto left_out = is_long ? static_cast<int>(std::erase_if(nodes, passes_on)) : 0;
  const auto repeated = is_long ? static_cast<int>(std::erase_if(nodes, only_repeats)) : 0;

  page.skip(6);
  page.paragraph(title, {page.palette().ink, {13, true}});
  std::vector<Strings> rows{{"Operator", "Kind", "Before it", "Strategy", "Input slices", "Result slices", "After it"}};
  append(rows, collapsed_rows(solution, preludes, nodes));
  if (rows.size() > 1) page.table(rows, "lllllll", every_operator ? kMostStrategyRows : kMostBriefRows);
  if (repeated > 0) page.note(fmt::format("Not split, and so left out: {}.", counted(repeated, "operator")));
  if (left_out > 0)
    page.note(
        fmt::format("Left out: {} with no weights, no collectives and little work.", counted(left_out, "operator")));
  page.note(fmt::format("The dearest is {}. {}", display_name(graph, dearest), strategy_words(solution, dearest)));
  page.add(draw_node_slices(solution, dearest, page.width(), page.palette()));
}

}  // namespace

void add_shards_gain(Page& page, const Solution& solution, const Progress& progress) {
  const Graph& graph = *solution.graph;
  const Setup& setup = solution.plan.setup;
  int operators = 0;
  int repeated = 0;
  for (const NodeId node : graph.nodes.ids()) {
    operators += graph[node].derived ? 0 : 1;
    repeated += !graph[node].derived && is_repeated(solution, node) ? 1 : 0;
  }
  if (setup.shards == 1 || 2 * repeated <= operators) return;
  std::string text = fmt::format("{} of the {} are not split, so all {} shards of a stage repeat the same work.",
                                 repeated, counted(operators, "operator"), setup.shards);
  if (const std::optional<double> plain_s = step_without_shards_s(solution, progress);
      plain_s && solution.analysis->step_s > 0) {
    const double gain = (*plain_s / solution.analysis->step_s) - 1;
    text += fmt::format(" These {} devices are {} {} than {} without shards.", setup.devices(),
                        format_percent(std::abs(gain)), gain >= 0 ? "faster" : "slower", setup.stages * setup.replicas);
  }
  page.paragraph(text);
}

void add_strategies(Page& page, const Solution& solution, bool every_operator) {
  const Graph& graph = *solution.graph;
  std::vector<std::vector<NodeId>> members(graph.layers.size() + 1);
  for (const NodeId node : graph.nodes.ids()) {
    if (!graph[node].derived)
      members[graph[node].layer >= 0 ? graph[node].layer : length(graph.layers)].push_back(node);
  }
  // Layers are of one kind if their operators and strategies are the same.
  std::vector<std::vector<std::pair<int, Strategy>>> kinds;
  std::vector<std::vector<int>> layers_of_kind(kMostKindsOfLayer + 1);
  for (int layer = 0; layer < length(graph.layers); ++layer) {
    const int kind = intern(kinds, mapped(members[layer], [&](NodeId node) {
                              return std::pair(graph[node].form, solution.plan.strategies->of[node]);
                            }));
    layers_of_kind[kind].push_back(layer);
    if (kind == kMostKindsOfLayer) kinds.pop_back();
  }
  const Preludes preludes = preludes_of(*solution.costs);
  // A layer in the middle has neighbours of its own kind, and so the usual redistributions.
  for (const std::vector<int>& layers : std::span(layers_of_kind).first(kinds.size()))
    add_strategy_table(page, solution, preludes, layers_text(graph, layers), members[layers[layers.size() / 2]],
                       every_operator);
  if (!layers_of_kind.back().empty())
    page.note(fmt::format("Of other kinds, and not shown: {}.", layers_text(graph, layers_of_kind.back())));
  add_strategy_table(page, solution, preludes, graph.layers.empty() ? "All operators" : "Outside the layers",
                     members.back(), every_operator);
}

}  // namespace stagecut
