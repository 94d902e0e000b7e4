#include "core/search/cost_graph.h"

#include "core/base/lists.h"

namespace stagecut {
namespace {

/// Layouts that must agree and do not cost this many times their redistribution. It is finite, so that pins that
/// disagree still leave a best choice for the rest.
constexpr double kDisagreement = 1e6;

/// The kinds of node_term that this file uses besides 0, which is the cost of a node whose result is read. The
/// parameter at operand i has kFirstParameter - i. Positive kinds are left to other callers.
enum NodeTerm : int8_t { kUnreadNode = -1, kFirstParameter = -2 };

}  // namespace

CostGraph::CostGraph(const SearchContext& context, const Space& space)
    : context_(context), space_(space), shardings_(space.lists.size()) {
  const Graph& graph = context.graph;
  for (const NodeId id : graph.nodes.ids()) {
    auto& shardings = shardings_[space.list_of[id]];
    if (shardings.empty())
      shardings = mapped(space[id], [&](const Strategy& strategy) { return context.sharding_of(id, strategy); });
    objective_.domains.push_back(length(shardings));
  }
  for (const NodeId id : graph.nodes.ids()) {
    const Tensor& result = graph[graph[id].outputs[0]];
    const bool unread = result.consumers.empty();
    objective_.terms.push_back(
        node_term(id, unread ? kUnreadNode : 0, [&](const Strategy& strategy, const Sharding& sharding) {
          const Layout& computed = sharding.outputs[0];
          // A partial result is summed on the edge to its readers. If it has none, or its layout is prescribed, the
          // node pays for that itself.
          const bool resolves_here =
              !computed.partial.empty() && (unread || strategy.result) && context.model->shares_redistributions();
          const double own = context.model->node(context.forms[id], strategy, sharding).total;
          if (!resolves_here) return own;
          return own + context.model->edge(result, computed, resolved(handed_on(strategy, sharding, 0)), false).total;
        }));
  }
  for (const TensorId id : graph.tensors.ids()) {
    if (id.index % 64 == 0) context.progress.check();
    add_tensor(id);
  }
}

Term CostGraph::node_term(NodeId node, int kind,
                          const std::function<double(const Strategy&, const Sharding&)>& amount) {
  const int list = space_.list_of[node];
  const auto [entry, is_new] = node_tables_.try_emplace({list, kind});
  if (is_new)
    entry->second = objective_.add_table(
        mapped(indices(length(space_[node])), [&](int i) { return amount(space_[node][i], shardings_[list][i]); }));
  return {{node.index}, entry->second};
}

int CostGraph::layout_list(std::vector<Layout> layouts) {
  std::vector<int> numbers;
  for (Layout& layout : layouts) {
    const auto [entry, is_new] = layout_numbers_.try_emplace(layout, length(layouts_));
    if (is_new) layouts_.push_back(std::move(layout));
    numbers.push_back(entry->second);
  }
  const auto [entry, is_new] = list_numbers_.try_emplace(numbers, length(layout_lists_));
  if (is_new) layout_lists_.push_back(std::move(numbers));
  return entry->second;
}

CostGraph::End CostGraph::end_at(NodeId node, int port, bool is_result) {
  const int list = space_.list_of[node];
  const auto [entry, is_new] = ends_.try_emplace({list, port, is_result ? 1 : 0});
  if (is_new) {
    entry->second = layout_list(mapped(indices(length(space_[node])), [&](int i) {
      return is_result ? handed_on(space_[node][i], shardings_[list][i], port) : shardings_[list][i].inputs[port];
    }));
  }
  return {node.index, entry->second};
}

void CostGraph::add_edge(TensorId tensor, End from, End to, bool kept, bool must_agree) {
  const Tensor& carried = context_.graph[tensor];
  Ints traits = carried.type.shape;
  traits.insert(traits.end(), {static_cast<int>(carried.type.dtype), static_cast<int>(carried.kind),
                               carried.needs_gradient, carried.from_data, kept});
  const int kind = tensor_kinds_.try_emplace(std::move(traits), length(tensor_kinds_)).first->second;
  const auto [entry, is_new] = edge_tables_.try_emplace({kind, from.layouts, to.layouts, must_agree ? 1 : 0});
  if (is_new) {
    Values table;
    for (const int source : layout_lists_[from.layouts]) {
      for (const int target : layout_lists_[to.layouts]) {
        const auto [price, unpriced] = edge_prices_.try_emplace({kind, source, target});
        if (unpriced) price->second = context_.model->edge(carried, layouts_[source], layouts_[target], kept).total;
        const bool disagree = must_agree && layouts_[source].splits != layouts_[target].splits;
        table.push_back(disagree ? kDisagreement * (price->second + context_.setup.cluster.first().launch_s)
                                 : price->second);
      }
    }
    entry->second = objective_.add_table(std::move(table));
  }
  objective_.terms.push_back({{from.variable, to.variable}, entry->second});
}

CostGraph::End CostGraph::add_shared_layout(End from, const std::vector<End>& readers) {
  std::vector<int> key = mapped(readers, [](const End& reader) { return reader.layouts; });
  sort_unique(key);
  key.push_back(from.layouts);
  const auto [entry, is_new] = shared_lists_.try_emplace(key);
  if (is_new) {
    std::vector<Layout> options =
        mapped(layout_lists_[from.layouts], [&](int layout) { return resolved(layouts_[layout]); });
    for (const int list : std::span(key).first(key.size() - 1))
      append(options, mapped(layout_lists_[list], [&](int layout) { return layouts_[layout]; }));
    sort_unique(options);
    entry->second = {layout_list(options), length(options)};
  }
  objective_.domains.push_back(entry->second.second);
  return {length(objective_.domains) - 1, entry->second.first};
}

void CostGraph::add_tensor(TensorId id) {
  const Graph& graph = context_.graph;
  const Tensor& tensor = graph[id];
  const bool is_parameter = tensor.kind == TensorKind::Parameter;
  const bool sliced_freely = tensor.producer && !context_.pins[tensor.producer] && context_.masks[tensor.producer];
  if (tensor.consumers.empty() || sliced_freely || (!tensor.producer && !is_parameter)) return;
  std::vector<End> readers;
  std::vector<bool> kept;
  for (const NodeId reader : tensor.consumers) {
    for (int i = 0; i < length(graph[reader].inputs); ++i) {
      if (graph[reader].inputs[i] != id) continue;
      readers.push_back(end_at(reader, i, false));
      kept.push_back(context_.forms[reader].keeps_input[i]);
    }
  }
  const bool shares = context_.model->shares_redistributions();

  if (is_parameter) {  // it is stored as its first reader wants it
    const int port = index_of(graph[tensor.consumers[0]].inputs, id);
    objective_.terms.push_back(
        node_term(tensor.consumers[0], kFirstParameter - port, [&](const Strategy&, const Sharding& sharding) {
          return context_.model->parameter(tensor, sharding.inputs[port]).total;
        }));
    for (int i = 1; i < length(readers); ++i) add_edge(id, readers[0], readers[i], kept[i], true);
    return;
  }

  const End from = end_at(tensor.producer, index_of(graph[tensor.producer].outputs, id), true);
  const bool follows =
      context_.request.search.elementwise_follow && context_.forms[tensor.producer].def->family == Family::Unary;
  if (readers.size() == 1 || !shares || follows) {
    for (int i = 0; i < length(readers); ++i) add_edge(id, from, readers[i], kept[i], follows);
    return;
  }
  const End shared = add_shared_layout(from, readers);
  add_edge(id, from, shared, contains(kept, true), false);
  for (int i = 0; i < length(readers); ++i) add_second_hop(id, shared, readers[i], kept[i]);
}

void CostGraph::add_second_hop(TensorId tensor, End shared, End reader, bool kept) {
  // The shared layout's `partial` describes a gradient whose summing is already paid for.
  const auto [plain, is_new] = resolved_lists_.try_emplace(shared.layouts);
  if (is_new)
    plain->second =
        layout_list(mapped(layout_lists_[shared.layouts], [&](int layout) { return resolved(layouts_[layout]); }));
  add_edge(tensor, {shared.variable, plain->second}, reader, kept, false);
  int& table = objective_.terms.back().table;
  const auto [entry, unseen] = second_hops_.try_emplace({table, shared.layouts});
  if (unseen) {
    Values prices = objective_.tables[table];
    const std::vector<int>& targets = layout_lists_[reader.layouts];
    for (size_t i = 0; i < prices.size(); ++i) {
      if (layout_lists_[shared.layouts][i / targets.size()] == targets[i % targets.size()]) prices[i] = 0;
    }
    entry->second = objective_.add_table(std::move(prices));
  }
  table = entry->second;
}

std::vector<int> CostGraph::choice_for(const Assignment& assignment) const {
  std::vector<int> choice(objective_.domains.size());
  for (const NodeId id : assignment.ids()) choice[id.index] = std::max(index_of(space_[id], assignment[id]), 0);
  // Each shared layout gets the value that is cheapest, given the nodes' candidates around it.
  std::vector<Values> totals(choice.size());
  for (const Term& term : objective_.terms) {
    const int first = term.variables.front();
    const int last = term.variables.back();
    const int shared = std::max(first, last);
    if (shared < assignment.size()) continue;
    totals[shared].resize(objective_.domains[shared]);
    for (choice[shared] = 0; choice[shared] < length(totals[shared]); ++choice[shared]) {
      totals[shared][choice[shared]] +=
          objective_.tables[term.table][(choice[first] * objective_.domains[last]) + choice[last]];
    }
    choice[shared] = index_of(totals[shared], std::ranges::min(totals[shared]));
  }
  return choice;
}

Assignment CostGraph::assignment_for(const std::vector<int>& choice) const {
  Assignment assignment(context_.graph.nodes.size());
  for (const NodeId id : assignment.ids()) assignment[id] = space_[id][choice[id.index]];
  return assignment;
}

}  // namespace stagecut
