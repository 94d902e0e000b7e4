#include <fmt/core.h>

#include "core/base/lists.h"
#include "core/base/units.h"
#include "core/graph/queries.h"
#include "core/search/space.h"
#include "core/solve/explain.h"

namespace stagecut {
namespace {

/// "ranks 8-15", for the group that the stage's first rank is in.
std::string ranks_along(const Solution& solution, NodeId node, const Axes& axes) {
  const Setup& setup = solution.plan.setup;
  const int first = setup.rank_of(setup.stage_of(solution.analysis->placement.home(node)), 0, 0).index;
  const std::vector<int> ranks = mapped(group_along(axes, 0), [&](int member) { return first + member; });
  const bool scattered = length(ranks) > 4 && ranks.back() - first >= length(ranks);
  const std::string text = scattered ? fmt::format("{}, {}, … {}", ranks[0], ranks[1], ranks.back()) : as_ranges(ranks);
  return fmt::format("ranks {}{}", text, length(ranks) < setup.shards ? " and like groups" : "");
}

std::string splits_in_words(const Rule& rule, const Strategy& strategy, int64_t shards) {
  const Ints counts = split_counts(rule, strategy);
  Strings parts;
  for (int f = 0; f < length(counts); ++f) {
    if (counts[f] == 1) continue;
    const Factor& factor = rule.factors[f];
    const bool strided = std::ranges::any_of(
        strategy.splits, [&](const Split& s) { return s.dim == f && s.run < factor.size / counts[f]; });
    parts.push_back(fmt::format("{} split {} ways{}", factor.name, counts[f], strided ? " in stripes" : ""));
  }
  if (parts.empty()) return shards == 1 ? "not split" : fmt::format("not split, so all {} shards repeat it", shards);
  const int64_t repeats = shards / product(counts);
  return listed(parts, length(parts)) + (repeats > 1 ? fmt::format(", with each part repeated {} times", repeats) : "");
}

/// The node's own cost and that of its edges, with every other node as it is.
double cost_in_place(const SearchContext& context, const Solution& solution, NodeId id, const Strategy& strategy) {
  const Graph& graph = context.graph;
  const Costs& costs = *solution.costs;
  const Node& node = graph[id];
  const Sharding sharding = context.sharding_of(id, strategy);
  double cost = context.model->node(context.forms[id], strategy, sharding).total;
  for (int i = 0; i < length(node.inputs); ++i) {
    const Tensor& input = graph[node.inputs[i]];
    const bool kept = context.forms[id].keeps_input[i];
    const Layout held = costs.flow.rules.mesh.within_replica(resolved(costs.flow.layout(Flow::held(node.inputs[i]))));
    if (input.producer && input.consumers.size() > 1 && context.model->shares_redistributions()) {
      // What another reader needs anyway costs this one nothing.
      const auto wants_it_too = [&](NodeId other) {
        return other != id &&
               costs.flow.sharding(other).layouts.inputs[index_of(graph[other].inputs, node.inputs[i])] ==
                   sharding.inputs[i];
      };
      if (std::ranges::none_of(input.consumers, wants_it_too))
        cost += context.model->edge(input, held, sharding.inputs[i], kept).total;
    } else if (input.producer) {
      const int port = index_of(graph[input.producer].outputs, node.inputs[i]);
      const Layout made =
          handed_on(solution.plan.strategies->of[input.producer], costs.flow.sharding(input.producer).layouts, port);
      cost += context.model->edge(input, made, sharding.inputs[i], kept).total;
    } else if (input.kind == TensorKind::Parameter) {
      cost += context.model->parameter(input, sharding.inputs[i]).total;
      if (input.consumers.size() > 1)
        cost += context.model->edge(input, held, resolved(sharding.inputs[i]), kept).total;
    }
  }
  for (int i = 0; i < length(node.outputs); ++i) {
    const Tensor& output = graph[node.outputs[i]];
    const Layout made = handed_on(strategy, sharding, i);
    std::vector<Layout> wanted = mapped(output.consumers, [&](NodeId reader) {
      return costs.flow.sharding(reader).layouts.inputs[index_of(graph[reader].inputs, node.outputs[i])];
    });
    if (wanted.empty()) wanted.push_back(resolved(made));
    if (context.model->shares_redistributions()) sort_unique(wanted);
    for (const Layout& layout : wanted) cost += context.model->edge(output, made, layout, false).total;
  }
  return cost;
}

/// The scope, if the node is what a pin on that scope would mean.
std::string scope_that_means(const Graph& graph, NodeId node) {
  const ScopeId scope = graph[node].scope;
  const auto is_heavy = [&](NodeId id) {
    return contains(std::array{Family::MatMul, Family::Conv}, form_of(graph, id).def->family);
  };
  const auto nodes = graph[scope].children.empty() && scope != kRootScope ? graph[scope].nodes : std::vector<NodeId>();
  return length(nodes) == 1 || (is_heavy(node) && std::ranges::count_if(nodes, is_heavy) == 1) ? graph[scope].path : "";
}

}  // namespace

StrategyView view_strategy(const Solution& solution, NodeId node) {
  const Form form = form_of(*solution.graph, node);
  const int64_t shards = solution.plan.setup.shards;
  const Strategy& strategy = solution.plan.strategies->of[node];
  const NodeSharding& sharding = solution.costs->flow.sharding(node);
  StrategyView view{notate(form.rule, form.call, strategy, sharding.held, shards),
                    strategy_text(form.rule, form.call, strategy, shards)};
  for (int i = 0; i < length(form.call.inputs); ++i) {
    view.input_slices.push_back(slice_of(form.call.inputs[i], sharding.layouts.inputs[i]).shape);
    view.mirror_inputs.push_back(slice_count(sharding.layouts.inputs[i]) < shards);
  }
  for (const Split& split : strategy.splits) {
    if (form.rule.factors[split.dim].halo > 0) intern(view.forward_comm, std::string("NeighborExchange"));
    if (form.rule.factors[split.dim].role == Role::Synced) intern(view.forward_comm, std::string("AllReduce"));
  }
  if (form.def->family == Family::Routing && solution.costs->flow.rules.mesh.experts_on_replicas.size > 1)
    view.forward_comm.emplace_back("AllToAll");
  for (int i = 0; i < length(form.call.outputs); ++i) {
    view.output_slices.push_back(slice_of(form.call.outputs[i], sharding.held[i]).shape);
    for (const Move& move : sharding.resolution[i]) {
      if (move.motion != Motion::Slice) view.forward_comm.emplace_back(name_of(move.motion));
    }
  }
  view.loss_divisor = shards / slice_count(sharding.held[0]);
  return view;
}

std::string strategy_words(const Solution& solution, NodeId node) {
  const Rule rule = form_of(*solution.graph, node).rule;
  const Strategy& strategy = solution.plan.strategies->of[node];
  const NodeSharding& sharding = solution.costs->flow.sharding(node);
  Strings clauses = {splits_in_words(rule, strategy, solution.plan.setup.shards)};
  for (const Split& split : strategy.splits) {
    if (rule.factors[split.dim].halo > 0)
      clauses.push_back("neighbours exchange borders among " + ranks_along(solution, node, {split.axis}));
  }
  if (const Axes synced = axes_with_role(rule, strategy, Role::Synced); !synced.empty())
    clauses.push_back("statistics are shared across " + ranks_along(solution, node, synced));
  for (const Move& move : sharding.resolution[0]) {
    if (move.motion == Motion::Slice) continue;
    const std::string_view what =
        sharding.layouts.outputs[0].reduction == Role::Sum ? "partial sums are added" : "partial results are compared";
    clauses.push_back(fmt::format("{}{} across {}", what, move.motion == Motion::ReduceScatter ? " and scattered" : "",
                                  ranks_along(solution, node, move.axes)));
  }
  return capitalised(join(clauses, "; ")) + '.';
}

Strings gradient_words(const Solution& solution, NodeId node) {
  const Graph& graph = *solution.graph;
  const Plan& plan = solution.plan;
  const Flow& flow = solution.costs->flow;
  Strings sentences;
  for (int i = 0; i < length(graph[node].inputs) && plan.setup.training; ++i) {
    const Tensor& weight = graph[graph[node].inputs[i]];
    if (!weight.is_trainable()) continue;
    const Layout& stored = flow.layout(Flow::held(graph[node].inputs[i]));
    const Layout layout = flow.rules.mesh.within_replica(stored);
    const Axes mirrors = replica_axes(layout, plan.setup.shards);
    const int64_t replicas = size_of(flow.rules.mesh.mirrors_of(resolved(stored)));
    Strings groups;
    if (!mirrors.empty()) groups.push_back(ranks_along(solution, node, mirrors));
    if (replicas > 1) groups.push_back(counted(replicas, "replica"));
    std::string text = groups.empty() ? fmt::format("{} has no mirror: each slice has one holder.", weight.name)
                                      : fmt::format("{} is mirrored across {}, which keep its gradient in step.",
                                                    weight.name, listed(groups));
    if (const int64_t copies = size_of(flow.rules.mesh.mirrors_of(stored)); plan.request.zero > 0 && copies > 1) {
      Shape shape = slice_of(weight.type, stored).shape;
      const bool by_rows = !shape.empty() && shape[0] % copies == 0;
      if (by_rows) shape[0] /= copies;
      text += fmt::format(" Its optimizer state is sharded {} ways{}.", copies,
                          by_rows ? ", as " + format_list(shape) : "");
    }
    sentences.push_back(std::move(text));
  }
  return sentences;
}

std::vector<Alternative> alternatives(const Solution& solution, NodeId node) {
  const Plan& plan = solution.plan;
  const int64_t shards = plan.setup.shards;
  const SearchContext context(*solution.graph, plan.request, plan.setup);
  const Form& form = context.forms[node];
  const Strategy& chosen = plan.strategies->of[node];
  std::vector<Strategy> candidates = mindspore_candidates(form, plan.request, shards);
  if (plan.request.search.cost == CostKind::Time || context.pins[node]) {
    // The chosen one stands in for the tuples that only number the ranks differently.
    std::erase_if(candidates, [&](const Strategy& other) { return other.splits == chosen.splits; });
    candidates.insert(candidates.begin(), chosen);
  }
  std::vector<Alternative> found = mapped(candidates, [&](const Strategy& strategy) {
    const Sharding sharding = context.sharding_of(node, strategy);
    return Alternative{strategy,
                       notate(form.rule, form.call, strategy, sharding.outputs, shards).tuples,
                       strategy_text(form.rule, form.call, strategy, shards),
                       splits_in_words(form.rule, strategy, shards),
                       cost_in_place(context, solution, node, strategy),
                       strategy == chosen};
  });
  std::ranges::stable_sort(found, {}, &Alternative::cost);
  return found;
}

std::string cost_text(const Solution& solution, double cost) {
  if (solution.plan.request.search.cost == CostKind::Time) return format_seconds(cost);
  std::string digits = fmt::format("{:.0f}", cost);
  for (int at = length(digits) - 3; at > 0; at -= 3) digits.insert(at, ",");
  return digits;
}

std::string pin_target(const Graph& graph, NodeId node, bool every_layer) {
  const std::string& name = graph[node].name;
  if (!every_layer) return name;
  if (graph[node].layer < 0 || graph.layers.size() < 2) return "";
  const std::string& layer = graph[graph.layers[graph[node].layer]].path;
  const std::string stem = layer.substr(0, layer.find_last_not_of("0123456789") + 1);
  const std::string scope = scope_that_means(graph, node);
  if (scope.size() > layer.size()) return stem + '*' + scope.substr(layer.size());
  // Otherwise the node's name must hold the layer's number, as in "h.3.attn.softmax" or "/h.3/attn/Softmax".
  const std::string number = layer.substr(std::max<size_t>(stem.size(), 2) - 2);
  const size_t at = name.find(number);
  if (stem == layer || at == std::string::npos || at + number.size() >= name.size()) return "";
  return name.substr(0, at + std::min<size_t>(stem.size(), 2)) + '*' + name.substr(at + number.size());
}

}  // namespace stagecut
