#include "core/cost/costs.h"

#include <map>

#include "core/base/lists.h"
#include "core/cost/keeping.h"
#include "core/cost/machine.h"
#include "core/cost/mindspore_model.h"
#include "core/cost/time_model.h"

namespace stagecut {
namespace {

/// One operand of one node.
struct Reading {
  NodeId node;
  int input = 0;
};

/// The way from one layout to another.
struct Route {
  Moves moves;  ///< one for each device axis
  Amounts amounts;
};

/// Prices a graph. Equal nodes and equal redistributions are priced once.
class Pricer {
 public:
  Pricer(const Graph& graph, const Request& request, const Setup& setup, const Strategies& strategies)
      : graph_(graph),
        request_(request),
        setup_(setup),
        strategies_(strategies),
        forms_(graph),
        time_(graph, request, setup),
        by_time_(request.search.cost == CostKind::Time) {
    costs_.nodes = Table<NodeId, NodeCost>(graph.nodes.size());
    costs_.tensors = Table<TensorId, TensorCost>(graph.tensors.size());
  }

  Costs run() && {
    for (const NodeId id : graph_.nodes.ids()) price_node(id);
    for (const NodeId id : graph_.nodes.ids()) resolve_results(id);
    for (const TensorId id : graph_.tensors.ids()) price_tensor(id);
    add_kept_tensors(graph_, forms_, setup_.training, costs_);
    if (!by_time_) costs_.search_cost = mindspore_cost();
    note_missing_loss();
    return std::move(costs_);
  }

 private:
  const Layout& wanted(const Reading& reading) const {
    return costs_.nodes[reading.node].sharding->layouts.inputs[reading.input];
  }

  std::vector<Reading> readings_of(TensorId tensor) const {
    std::vector<Reading> readings;
    for (const NodeId reader : graph_[tensor].consumers) {
      for (int i = 0; i < length(graph_[reader].inputs); ++i) {
        if (graph_[reader].inputs[i] == tensor) readings.push_back({reader, i});
      }
    }
    return readings;
  }

  /// Equal for tensors of one type and kind.
  std::pair<int, int> kind_of(TensorId id) const {
    const Tensor& tensor = graph_[id];
    const Node& node = graph_[tensor.producer ? tensor.producer : tensor.consumers.front()];
    return {node.form, tensor.producer ? -1 - index_of(node.outputs, id) : index_of(node.inputs, id)};
  }

  const Route& route(TensorId id, const Layout& from, const Layout& to, bool kept) {
    const auto kind = kind_of(id);
    if (const auto known = routes_.find(std::tie(kind, kept, from, to)); known != routes_.end()) return known->second;
    const bool stored = graph_[id].kind == TensorKind::Parameter;
    return routes_[{kind, kept, from, to}] = {
               redistribute(stored ? resolved(from) : from, to, by_time_ || request_.search.all_to_all),
               time_.pass(graph_[id], from, to, kept)};
  }

  void count(const Amounts& amounts) { costs_.search_cost += time_.per_step(amounts).total; }

  void price_node(NodeId id) {
    const Node& node = graph_[id];
    const Form& form = forms_[id];
    const Strategy& strategy = strategies_.of[id];
    const auto [entry, is_new] = by_strategy_.try_emplace({node.form, strategy});
    if (is_new) {
      const Sharding layouts = apply(form.rule, strategy, form.call.inputs, form.call.outputs);
      entry->second = {.own = time_.run(form, strategy, layouts),
                       .scratch_bytes = time_.scratch_bytes(form, layouts),
                       .sharding = std::make_shared<NodeSharding>(
                           NodeSharding{layouts, layouts.outputs, std::vector<Moves>(node.outputs.size())})};
    }
    NodeCost& cost = costs_.nodes[id] = entry->second;
    if (const auto& measured = node.notes.measured) {
      const double weight_share = cost.own.backward_s > 0 ? cost.own.weight_grad_s / cost.own.backward_s : 0;
      const double backward_s = setup_.training ? measured->backward_s : 0;
      cost.own = {.forward_s = measured->forward_s,
                  .backward_s = backward_s,
                  .weight_grad_s = weight_share * backward_s,
                  .saved_bytes = measured->resident_bytes ? 0 : cost.own.saved_bytes,
                  .weight_bytes = measured->resident_bytes.value_or(0)};
      if (measured->resident_bytes) cost.scratch_bytes = 0;
      ++costs_.measured_nodes;
    }
    count(cost.own);
  }

  /// A partial result is scattered if that is how every reader would have it resolved, and else all-reduced.
  Layout held_layout(TensorId tensor, const Layout& computed) {
    std::optional<Layout> agreed;
    for (const Reading& reading : by_time_ ? readings_of(tensor) : std::vector<Reading>()) {
      const Moves& moves = route(tensor, computed, wanted(reading), false).moves;
      const Layout& whole =
          std::ranges::find_if(moves, [](const Move& move) { return move.after.partial.empty(); })->after;
      if (agreed && *agreed != whole) return resolved(computed);
      agreed = whole;
    }
    return agreed.value_or(resolved(computed));
  }

  void resolve_results(NodeId id) {
    NodeCost& cost = costs_.nodes[id];
    const auto& pinned = strategies_.of[id].result;
    if (std::ranges::all_of(cost.sharding->held, [](const Layout& layout) { return layout.partial.empty(); })) return;
    NodeSharding sharding = *cost.sharding;
    for (int i = 0; i < length(sharding.held); ++i) {
      const TensorId result = graph_[id].outputs[i];
      const Layout& computed = sharding.layouts.outputs[i];
      if (computed.partial.empty()) continue;
      sharding.held[i] = i == 0 && pinned ? *pinned : held_layout(result, computed);
      const auto& [moves, amounts] = route(result, computed, sharding.held[i], false);
      sharding.resolution[i] = coalesced(moves);
      if (!graph_[id].notes.measured) cost.own += amounts;
      count(amounts);
    }
    cost.sharding = std::make_shared<NodeSharding>(std::move(sharding));
  }

  void charge(const Amounts& amounts, std::span<const Reading> payers) {
    const ChargeId id = costs_.charges.add(amounts);
    count(amounts);
    for (const Reading& payer : payers) {
      const auto& measured = graph_[payer.node].notes.measured;
      const bool covered = measured && (amounts.weight_bytes > 0 ? measured->resident_bytes.has_value() : true);
      if (!covered) costs_.nodes[payer.node].charges.push_back(id);
    }
  }

  void price_redistributions(TensorId id, const Layout& from, std::vector<Reading> readings) {
    std::erase_if(readings, [&](const Reading& reading) { return wanted(reading) == from; });
    std::ranges::stable_sort(readings, {}, [&](const Reading& reading) -> const Layout& { return wanted(reading); });
    for (auto first = readings.begin(), last = first; first != readings.end(); first = last) {
      const Layout& to = wanted(*first);
      last = std::find_if(first, readings.end(), [&](const Reading& reading) { return wanted(reading) != to; });
      const std::span group(first, last);
      const bool kept = std::ranges::any_of(
          group, [&](const Reading& reading) -> bool { return forms_[reading.node].keeps_input[reading.input]; });
      const auto& [moves, amounts] = route(id, from, to, kept);
      charge(amounts, group);
      if (from.splits == to.splits) continue;
      Redistribution made{id,
                          resolved(from),
                          to,
                          coalesced(moves),
                          mapped(group, [](const Reading& reading) { return reading.node; }),
                          amounts.forward_s,
                          amounts.backward_s};
      sort_unique(made.readers);
      costs_.redistributions.push_back(std::move(made));
    }
  }

  void price_tensor(TensorId id) {
    const Tensor& tensor = graph_[id];
    std::vector<Reading> readings = readings_of(id);
    TensorCost& cost = costs_.tensors[id];
    Layout layout;
    if (tensor.producer)
      layout = costs_.nodes[tensor.producer].sharding->held[index_of(graph_[tensor.producer].outputs, id)];
    if (tensor.kind == TensorKind::Parameter && !readings.empty()) layout = wanted(readings.front());
    cost.layout = resolved(layout);
    cost.bytes = tensor.type.bytes() / static_cast<double>(slice_count(layout));
    if (tensor.kind == TensorKind::Input || readings.empty()) return;
    if (!tensor.producer) charge(time_.hold(tensor, layout), readings);
    if (tensor.kind == TensorKind::Constant) return;
    price_redistributions(id, layout, std::move(readings));

    const Measured* measured =
        tensor.producer && graph_[tensor.producer].notes.measured ? &*graph_[tensor.producer].notes.measured : nullptr;
    cost.returns_gradient =
        setup_.training && (tensor.needs_gradient || (measured != nullptr && graph_[tensor.producer].opaque));
    cost.measured = measured != nullptr && measured->transfer_s;
    cost.transfer_s = cost.measured ? *measured->transfer_s
                                    : (cost.returns_gradient ? 2 : 1) *
                                          send_s(setup_, cost.bytes, replica_axes(layout, setup_.shards),
                                                 share_nodes(setup_, StageId{0}, StageId{setup_.stages - 1}));
  }

  void note_missing_loss() {
    const auto is_loss = [&](NodeId id) {
      const Tensor& result = graph_[graph_[id].outputs[0]];
      return forms_[id].def->family == Family::Loss || graph_[id].notes.measured ||
             (result.is_output && result.type.elements() == 1);
    };
    if (!setup_.training || std::ranges::any_of(graph_.nodes.ids(), is_loss)) return;
    costs_.problems.push_back(
        {Severity::Note, Code::NoLoss,
         "The graph has no loss, so the last stage's figures leave out its time and its float32 copy of the outputs."});
  }

  double mindspore_cost() const {
    const MindSporeModel model(graph_, request_, setup_);
    double total = 0;
    for (const NodeId id : graph_.nodes.ids())
      total += model.node(forms_[id], strategies_.of[id], costs_.nodes[id].sharding->layouts).total;
    for (const Redistribution& each : costs_.redistributions) {
      total += length(each.readers) * model.edge(graph_[each.tensor], each.from, each.to, false).total;
    }
    return total;
  }

  const Graph& graph_;
  const Request& request_;
  const Setup& setup_;
  const Strategies& strategies_;
  Forms forms_;
  TimeModel time_;
  bool by_time_;
  std::map<std::pair<int, Strategy>, NodeCost> by_strategy_;
  std::map<std::tuple<std::pair<int, int>, bool, Layout, Layout>, Route, std::less<>> routes_;
  Costs costs_;
};

}  // namespace

Amounts& Amounts::operator+=(const Amounts& other) {
  forward_s += other.forward_s;
  backward_s += other.backward_s;
  weight_grad_s += other.weight_grad_s;
  communication_s += other.communication_s;
  saved_bytes += other.saved_bytes;
  weight_bytes += other.weight_bytes;
  gradient_bytes += other.gradient_bytes;
  optimizer_bytes += other.optimizer_bytes;
  reduce_s += other.reduce_s;
  optimizer_s += other.optimizer_s;
  return *this;
}

Costs price(const Graph& graph, const Request& request, const Setup& setup, const Strategies& strategies) {
  return Pricer(graph, request, setup, strategies).run();
}

}  // namespace stagecut
