#include "core/search/context.h"

#include <map>
#include <numeric>

#include "core/base/error.h"
#include "core/base/lists.h"
#include "core/graph/queries.h"
#include "core/ops/shapes.h"
#include "core/sharding/notation.h"

namespace stagecut {
namespace {

/// The nodes that a pin means. In a scope, those are the matrix products and convolutions if it has any, so that
/// "h.*.mlp.up" needs no node names.
std::vector<NodeId> pinned_nodes(const SearchContext& context, const std::string& target) {
  std::vector<NodeId> nodes;
  for (Match& match : within("--pin", [&] { return match_name(context.graph, target); })) {
    const auto is_light = [&](NodeId id) {
      return !contains(std::array{Family::MatMul, Family::Conv}, context.forms[id].def->family);
    };
    if (!std::ranges::all_of(match.nodes, is_light)) std::erase_if(match.nodes, is_light);
    append(nodes, match.nodes);
  }
  return nodes;
}

Strategy read_pin(const SearchContext& context, NodeId id, const std::string& text, const std::string& result_text) {
  const Form& form = context.forms[id];
  if (form.call.op == "Reshape")
    fail("a Reshape has no strategy of its own, and takes its layouts from its neighbours; pin those");
  const Strategy strategy = parse_strategy(form.rule, form.call, text, context.setup.shards);
  const int64_t parts = product(split_counts(form.rule, strategy));
  if (context.request.search.fully_use_devices && parts != 1 && parts != context.setup.shards) {
    fail("it makes {} parts, and --fully-use-devices needs {} or 1", parts, context.setup.shards);
  }
  return result_text.empty() ? strategy : with_result_pin(form.rule, form.call, strategy, result_text);
}

/// The strategy under which a node's tensors are split as its file says.
Strategy strategy_for_splits(const SearchContext& context, NodeId id) {
  const Node& node = context.graph[id];
  const Form& form = context.forms[id];
  Ints counts(form.rule.factors.size(), 1);
  for (const TensorSplit& split : node.notes.splits) {
    const auto place_in = [&](const std::vector<TensorId>& tensors) {
      return index_of(mapped(tensors, [&](TensorId each) { return context.graph[each].name; }), split.tensor);
    };
    const int input = place_in(node.inputs);
    const int output = place_in(node.outputs);
    if (input < 0 && output < 0) fail("it splits a tensor that the node does not use");
    const TensorFactors& dims = input >= 0 ? form.rule.inputs[input] : form.rule.outputs[output];
    int64_t parts = split.parts;
    for (const int factor : dims[axis_in(split.dim, length(dims))]) {
      const int64_t count = std::gcd(parts, form.rule.factors[factor].size);
      counts[factor] = std::max(counts[factor], count);
      parts /= count;
    }
    if (parts != 1) fail("dimension {} cannot be split into {} parts", split.dim, split.parts);
  }
  const int64_t parts = product(counts);
  if (context.setup.shards % parts != 0)
    fail("it makes {} parts, and a stage has {}", parts, counted(context.setup.shards, "shard"));
  return from_counts(form.rule, form.call, counts, context.setup.shards);
}

/// Pins the nodes whose file says how their tensors are split. A split that does not suit the shards is only a warning,
/// so that a file written for one number of devices still opens with another.
void pin_stated_splits(SearchContext& context) {
  std::map<std::string, Strings> refused;
  for (const NodeId id : context.graph.nodes.ids()) {
    const Node& node = context.graph[id];
    if (node.notes.splits.empty() || context.pins[id] || node.op == "Reshape") continue;
    try {
      context.pins[id] = strategy_for_splits(context, id);
    } catch (const Error& error) {
      refused[error.what()].push_back(node.name);
    }
  }
  for (const auto& [reason, nodes] : refused) {
    context.problems.push_back({Severity::Warning, Code::BadStrategy,
                                fmt::format("The file's sharding of {} is not used: {}.", listed(nodes, 2), reason),
                                nodes});
  }
}

void resolve_pins(SearchContext& context) {
  const Graph& graph = context.graph;
  Table<NodeId, const std::string*> asked(graph.nodes.size());
  for (const Pin& pin : context.request.search.pins) {
    for (const NodeId id : pinned_nodes(context, pin.target)) asked[id] = &pin.strategy;
  }
  std::map<std::string, Strings> refused;  // every layer's node fails for one reason
  for (const NodeId id : graph.nodes.ids()) {
    const Annotations& notes = graph[id].notes;
    const std::string& text = asked[id] != nullptr ? *asked[id] : notes.pin;
    if (text.empty() && notes.result_pin.empty()) continue;
    try {
      if (text.empty()) fail("an out_strategy needs a strategy for the inputs too");
      context.pins[id] = read_pin(context, id, text, asked[id] != nullptr ? "" : notes.result_pin);
    } catch (const Error& error) {
      refused[fmt::format("{}: {}.", text.empty() ? notes.result_pin : text, error.what())].push_back(graph[id].name);
    }
  }
  for (const auto& [reason, nodes] : refused) {
    context.problems.push_back({Severity::Error, Code::BadStrategy,
                                fmt::format("{} cannot use the strategy {}", listed(nodes, 2), reason), nodes});
  }
}

/// A mask is a light node that reads only constants, integer inputs and other masks.
void find_masks(SearchContext& context) {
  const Graph& graph = context.graph;
  const auto is_mask = [&](TensorId id) {
    const Tensor& tensor = graph[id];
    return tensor.producer ? context.masks[tensor.producer]
                           : !tensor.needs_gradient && (!tensor.from_data || !is_float(tensor.type.dtype));
  };
  for (const NodeId id : graph.nodes.ids()) {
    const Form& form = context.forms[id];
    const bool heavy =
        contains(std::array{Family::MatMul, Family::Conv, Family::Attention, Family::Loss}, form.def->family) ||
        graph[id].op == "OneHot";
    const bool frozen_weight = std::ranges::any_of(
        graph[id].inputs, [&](TensorId input) { return graph[input].kind == TensorKind::Parameter; });
    context.masks[id] =
        !frozen_weight && (!heavy || graph[id].derived) && std::ranges::all_of(graph[id].inputs, is_mask);
  }
}

}  // namespace

SearchContext::SearchContext(const Graph& whole, const Request& asked, const Setup& resolved, Progress watcher)
    : graph(whole),
      request(asked),
      setup(resolved),
      progress(std::move(watcher)),
      forms(whole),
      model(make_cost_model(whole, asked, resolved)),
      pins(whole.nodes.size()),
      masks(whole.nodes.size()) {
  resolve_pins(*this);
  pin_stated_splits(*this);
  if (request.search.cost == CostKind::Time) find_masks(*this);
}

Layout handed_on(const Strategy& strategy, const Sharding& sharding, int output) {
  return output == 0 && strategy.result ? *strategy.result : sharding.outputs[output];
}

Strategy extended(const Rule& rule, Strategy strategy, const Strategy& more, int64_t shards) {
  for (const Split& split : more.splits) {
    strategy.splits.push_back(split);
    if (!is_legal(rule, strategy, shards)) strategy.splits.pop_back();
  }
  return {canonical(Layout{strategy.splits}).splits};
}

Strategy following(const SearchContext& context, NodeId node, const Table<TensorId, Layout>& layouts) {
  const Form& form = context.forms[node];
  Strategy strategy;
  for (int i = 0; i < length(form.call.inputs); ++i) {
    const Layout& layout = layouts[context.graph[node].inputs[i]];
    if (!layout.splits.empty())
      strategy = extended(form.rule, strategy, carry(form.rule, form.rule.inputs[i], form.call.shape(i), layout),
                          context.setup.shards);
  }
  return strategy;
}

}  // namespace stagecut
