#include "core/search/space.h"

#include <map>
#include <numeric>

#include "core/base/lists.h"
#include "core/sharding/notation.h"

namespace stagecut {
namespace {

/// The periods of each factor and dimension are few, or the candidates would multiply.
constexpr int kMostPeriods = 3;

void add_period(Ints& periods, int64_t period) {
  if (period > 1 && length(periods) < kMostPeriods) intern(periods, period);
}

/// Shares periods between one tensor's dimensions and the factors that make them up.
void exchange_periods(const Rule& rule, const TensorFactors& dims, const Shape& shape, Periods& of_dims,
                      Periods& of_factors) {
  for (int d = 0; d < length(dims); ++d) {
    int64_t below = shape[d];
    for (const int index : dims[d]) {
      const Factor& factor = rule.factors[index];
      below /= std::max<int64_t>(factor.size, 1);
      if (factor.role == Role::Fixed || below == 0) continue;
      for (const int64_t period : of_dims[d]) {
        if (!factor.contiguous && period % below == 0 && period >= below && factor.size % (period / below) == 0)
          add_period(of_factors[index], period / below);
      }
      for (const int64_t period : of_factors[index]) add_period(of_dims[d], period * below);
    }
  }
}

int64_t key_value_heads(const SearchContext& context) {
  const Graph& graph = context.graph;
  if (graph.transformer) return graph.transformer->key_value_heads;
  for (const NodeId id : graph.nodes.ids()) {
    const Call& call = context.forms[id].call;
    // Exports repeat grouped keys by expanding [batch, key-value heads, 1, sequence, size].
    if (call.op == "Expand" && !graph[id].opaque && call.inputs[0].rank() == 5 && context.forms[id].has_backward)
      return call.shape(0)[1];
    const Family family = context.forms[id].def->family;
    if ((family == Family::Attention || family == Family::Softmax) && call.inputs[0].rank() == 4)
      return call.shape(family == Family::Attention ? 1 : 0)[1];
  }
  return 1;
}

/// Arranges the shards in one axis or two. The first, whose ranks are neighbours, is sized for the key-value heads, or
/// else for the devices of a node, or else for the shards that the batch cannot use: whichever first gives two axes.
Axes search_axes(const SearchContext& context) {
  const int64_t shards = context.setup.shards;
  for (const int64_t first : {std::gcd(shards, key_value_heads(context)),
                              std::gcd<int64_t>(shards, context.setup.cluster.first().devices_per_node),
                              shards / std::gcd(shards, context.graph.micro_batch_size)}) {
    if (first > 1 && first < shards) return {{1, first}, {first, shards / first}};
  }
  return {{1, shards}};
}

std::vector<Strategy> two_axis_candidates(const SearchContext& context, const Rule& rule, const Periods& periods,
                                          Axes axes) {
  std::vector<Strategy> candidates;
  // Two axes on one factor give different splits in different orders, so both orders are tried.
  for (int order = 0; order < length(axes); ++order) {
    std::vector<Strategy> partial(1);
    for (const Axis& axis : axes) {
      for (const Strategy& strategy : std::exchange(partial, {}))
        append(partial, with_axis(rule, periods, strategy, axis, context.setup.shards));
    }
    for (const Strategy& strategy : partial) intern(candidates, strategy);
    std::ranges::reverse(axes);
  }
  const auto repeats = [&](const Strategy& strategy) {
    return product(split_counts(rule, strategy)) < context.setup.shards;
  };
  if (context.request.search.fully_use_devices)
    std::erase_if(candidates, [&](const Strategy& s) { return repeats(s) && !s.splits.empty(); });
  return candidates;
}

}  // namespace

Table<NodeId, Periods> find_periods(const SearchContext& context) {
  const Graph& graph = context.graph;
  Table<TensorId, Periods> of_dims(graph.tensors.size());
  Table<NodeId, Periods> of_factors(graph.nodes.size());
  const auto whole = [](int64_t size) { return Ints{size}; };
  for (const TensorId id : graph.tensors.ids()) of_dims[id] = mapped(graph[id].type.shape, whole);
  for (const NodeId id : graph.nodes.ids())
    of_factors[id] = mapped(context.forms[id].rule.factors, [&](const Factor& factor) { return whole(factor.size); });
  const auto visit = [&](NodeId id) {
    const Rule& rule = context.forms[id].rule;
    const auto exchange = [&](const std::vector<TensorId>& tensors, const std::vector<TensorFactors>& dims) {
      for (int i = 0; i < length(tensors); ++i)
        exchange_periods(rule, dims[i], graph[tensors[i]].type.shape, of_dims[tensors[i]], of_factors[id]);
    };
    exchange(graph[id].inputs, rule.inputs);
    exchange(graph[id].outputs, rule.outputs);
    exchange(graph[id].inputs, rule.inputs);
  };
  std::ranges::for_each(graph.nodes.ids(), visit);
  std::ranges::for_each(graph.nodes.ids() | std::views::reverse, visit);
  std::ranges::for_each(graph.nodes.ids(), visit);
  return of_factors;
}

std::vector<Strategy> with_axis(const Rule& rule, const Periods& periods, const Strategy& strategy, Axis axis,
                                int64_t shards) {
  std::vector<Strategy> strategies = {strategy};
  for (int factor = 0; factor < length(rule.factors); ++factor) {
    for (int64_t top : periods[factor]) {
      for (const Split& split : strategy.splits) {  // the new split goes just below those that are there
        if (split.dim == factor && split.run * split.axis.size == top) top = split.run;
      }
      if (top < axis.size || top % axis.size != 0) continue;
      intern(strategies, extended(rule, strategy, {{{factor, top / axis.size, axis}}}, shards));
    }
  }
  return strategies;
}

std::vector<Strategy> mindspore_candidates(const Form& form, const Request& request, int64_t shards) {
  constexpr int kMostCandidates = 512;
  std::vector<Strategy> candidates =
      legal_strategies(form.rule, form.call, shards, request.search.fully_use_devices, kMostCandidates);
  if (request.search.fully_use_devices && form.def->family == Family::MatMul && length(candidates) > 1)
    std::erase(candidates, Strategy());
  return candidates;
}

Space make_space(const SearchContext& context, const std::vector<Assignment>& others) {
  const Graph& graph = context.graph;
  const bool by_time = context.request.search.cost == CostKind::Time;
  const Table<NodeId, Periods> periods = by_time ? find_periods(context) : Table<NodeId, Periods>(graph.nodes.size());
  const Axes axes = search_axes(context);
  Space space{.list_of = Table<NodeId, int>(graph.nodes.size())};
  std::map<std::tuple<int, bool, Periods, std::vector<Strategy>>, int> known;
  for (const NodeId id : graph.nodes.ids()) {
    const bool free = context.is_free(id);
    const std::vector<Strategy> extra =
        free ? mapped(others, [&](const Assignment& other) { return other[id]; }) : std::vector{context.settled(id)};
    const auto [entry, is_new] = known.try_emplace({graph[id].form, free, periods[id], extra}, length(space.lists));
    space.list_of[id] = entry->second;
    if (!is_new) continue;
    std::vector<Strategy>& list = space.lists.emplace_back();
    const Form& form = context.forms[id];
    if (free)
      list = by_time ? two_axis_candidates(context, form.rule, periods[id], axes)
                     : mindspore_candidates(form, context.request, context.setup.shards);
    for (const Strategy& strategy : extra) intern(list, strategy);
  }
  return space;
}

}  // namespace stagecut
