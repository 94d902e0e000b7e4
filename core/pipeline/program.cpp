#include "core/pipeline/program.h"

#include <map>

#include "core/base/error.h"
#include "core/base/lists.h"
#include "core/cost/forms.h"
#include "core/cost/time_model.h"
#include "core/pipeline/rank_writer.h"

namespace stagecut {
namespace {

/// Lets an operator's definition write its own steps for one rank.
class RankLowering final : public Lowering {
 public:
  RankLowering(RankWriter& writer, const Form& form, const Strategy& strategy, const Sharding& sharding,
               std::vector<TensorId> inputs)
      : writer_(writer), form_(form), strategy_(strategy), local_(form.call), inputs_(std::move(inputs)) {
    for (int i = 0; i < length(local_.inputs); ++i) local_.inputs[i] = slice_of(local_.inputs[i], sharding.inputs[i]);
    for (int i = 0; i < length(local_.outputs); ++i)
      local_.outputs[i] = slice_of(local_.outputs[i], sharding.outputs[i]);
  }

  const Call& whole() const override { return form_.call; }
  const Call& local() const override { return local_; }
  const Rule& rule() const override { return form_.rule; }
  const std::vector<TensorId>& inputs() const override { return inputs_; }
  int64_t count(int factor) const override { return split_counts(form_.rule, strategy_)[factor]; }
  int64_t coordinate(int factor) const override { return coordinate_of(factor, writer_.shard()); }
  TensorId scalar(double value, DType dtype) override { return writer_.add_scalar(value, dtype); }

  std::vector<TensorId> emit_all(std::string_view op, std::vector<TensorId> operands, Attrs attrs,
                                 int results) override {
    return writer_.add_inferred(op, std::move(operands), std::move(attrs), results);
  }

  TensorId synchronise(TensorId tensor, Role how) override {
    const Axes axes = axes_with_role(form_.rule, strategy_, Role::Synced);
    return writer_.add_collective("AllReduce", tensor, Type(writer_.type_of(tensor)), axes, {},
                                  {.before = {{}, axes, how}});
  }

  TensorId exchange_halo(TensorId tensor, int factor, int dim, int64_t before, int64_t after) override {
    Axes axes;
    for (const Split& split : strategy_.splits) {
      if (split.dim == factor) axes.push_back(split.axis);
    }
    Ints neighbours = {-1, -1};  // shards
    for (const int other : group_along(axes, writer_.shard())) {
      const int64_t distance = coordinate_of(factor, other) - coordinate(factor);
      if (std::abs(distance) == 1) neighbours[distance > 0 ? 1 : 0] = other;
    }
    Type widened = writer_.type_of(tensor);
    widened.shape[dim] += before + after;
    return writer_.add_collective("NeighborExchange", tensor, widened, axes,
                                  {{"axis", Ints{dim}}, {"widths", Ints{before, after}}, {"neighbours", neighbours}});
  }

 private:
  int64_t coordinate_of(int factor, int shard) const {
    int64_t place = 0;
    for (const Split& split : strategy_.splits) {
      if (split.dim == factor) place = (place * split.axis.size) + split.axis.coordinate(shard);
    }
    return place;
  }

  RankWriter& writer_;
  const Form& form_;
  const Strategy& strategy_;
  Call local_;
  std::vector<TensorId> inputs_;
};

class ProgramMaker {
 public:
  ProgramMaker(const Graph& graph, const Plan& plan, const Costs& costs, const std::vector<Transfer>& transfers,
               int rank)
      : graph_(graph),
        plan_(plan),
        setup_(plan.setup),
        costs_(costs),
        forms_(graph),
        writer_(graph, plan.setup, rank),
        rank_(rank),
        expert_replicas_(plan.request.search.expert_parallel / expert_shards(plan.request, plan.setup)),
        spread_(graph.tensors.size(), false) {
    if (expert_replicas_ > 1) find_spread_tensors();
    for (const Transfer& transfer : transfers) {
      leaving_.emplace(std::pair(transfer.from_piece, transfer.tensor), &transfer);
      arriving_.emplace(std::pair(transfer.to_piece, transfer.tensor), &transfer);
    }
  }

  Program make(const Placement& placement) && {
    for (piece_ = PieceId{0}; piece_.index < setup_.pieces(); piece_ = piece_.next()) {
      if (setup_.stage_of(piece_) != writer_.stage()) continue;
      redistributed_.clear();
      for (const NodeId id : graph_.nodes.ids()) {
        if (contains(placement.pieces_of(id), piece_)) add_node(id);
      }
    }
    return std::move(writer_).finish();
  }

 private:
  /// The rank at this one's position in the stage of `piece`.
  int peer_on(PieceId piece) const {
    return rank_ + ((setup_.stage_of(piece).index - writer_.stage().index) * setup_.replicas * setup_.shards);
  }

  /// A device with a share of the experts gets their tokens from as many replicas.
  Type as_held(TensorId tensor, Type slice) const {
    if (!spread_[tensor] || slice.rank() != 3 || slice.shape[0] % expert_replicas_ != 0) return slice;
    slice.shape[0] /= expert_replicas_;
    if (!graph_[tensor].experts) slice.shape[1] *= expert_replicas_;
    return slice;
  }

  /// Marks the experts' weights, and what lies between a Dispatch and its Combine.
  void find_spread_tensors() {
    for (const TensorId id : graph_.tensors.ids()) spread_[id] = graph_[id].experts;
    for (const Node& node : graph_.nodes) {
      const bool between =
          node.op == "Dispatch" || (node.op != "Combine" && std::ranges::any_of(node.inputs, [&](TensorId input) {
                                      return spread_[input] && !graph_[input].experts;
                                    }));
      for (const TensorId output : node.outputs) spread_[output] = between;
    }
  }

  void send(TensorId tensor, TensorId local) {
    for (auto [entry, end] = leaving_.equal_range({piece_, tensor}); entry != end; ++entry) {
      const Transfer& transfer = *entry->second;
      if (peer_on(transfer.to_piece) == rank_) continue;
      writer_.add_step(
          {.name = fmt::format("{}/Send{}", graph_[tensor].name, transfer.to_piece),
           .op = "Send",
           .inputs = {local},
           .attrs = {{"group", forward_group(setup_, transfer)}, {"group_back", backward_group(setup_, transfer)}},
           .opaque = true},
          {as_held(tensor, transfer.slice)}, {.peer = peer_on(transfer.to_piece), .tag = transfer.tag});
    }
  }

  /// A result or a parameter in the layout in which it is held, received first if need be.
  TensorId held(TensorId tensor) {
    const auto arrival = arriving_.find({piece_, tensor});
    if (arrival != arriving_.end() && peer_on(arrival->second->from_piece) != rank_) {
      const Transfer& transfer = *arrival->second;
      arriving_.erase(arrival);
      return held_[tensor] = writer_
                                 .add_step({.name = graph_[tensor].name + "/Receive",
                                            .op = "Receive",
                                            .attrs = {{"group", forward_group(setup_, transfer)},
                                                      {"group_back", backward_group(setup_, transfer)}},
                                            .opaque = true},
                                           {as_held(tensor, transfer.slice)},
                                           {.peer = peer_on(transfer.from_piece), .tag = transfer.tag})
                                 .front();
    }
    if (const auto known = held_.find(tensor); known != held_.end()) return known->second;
    const Layout& layout = costs_.tensors[tensor].layout;
    const TensorId local = held_[tensor] =
        writer_.add_source(tensor, layout, as_held(tensor, slice_of(graph_[tensor].type, layout)));
    send(tensor, local);
    return local;
  }

  TensorId operand(TensorId tensor, const Layout& wanted) {
    const Tensor& whole = graph_[tensor];
    const auto [entry, is_new] = redistributed_.try_emplace({tensor, resolved(wanted)});
    if (!is_new) return entry->second;
    if (whole.kind == TensorKind::Input || whole.kind == TensorKind::Constant)
      return entry->second = writer_.add_source(tensor, wanted, slice_of(whole.type, wanted));
    const Layout& from = costs_.tensors[tensor].layout;
    const SearchOptions& search = plan_.request.search;
    return entry->second =
               add_moves(tensor, held(tensor), from,
                         coalesced(redistribute(from, wanted, search.cost == CostKind::Time || search.all_to_all)));
  }

  TensorId add_moves(TensorId tensor, TensorId local, Layout from, const Moves& moves) {
    for (const Move& move : moves) {
      local = writer_.add_collective(name_of(move.motion), local,
                                     as_held(tensor, slice_of(graph_[tensor].type, move.after)), move.axes, {},
                                     {.before = from, .after = move.after});
      from = move.after;
    }
    return local;
  }

  std::vector<TensorId> add_operator(NodeId id, std::vector<TensorId> inputs) {
    const Node& node = graph_[id];
    const Form& form = forms_[id];
    const Axes replicas = {{setup_.shards, expert_replicas_}};
    const bool routes = form.def->family == Family::Routing && expert_replicas_ > 1;
    const Sharding& layouts = costs_.nodes[id].sharding->layouts;
    if (routes && node.op == "Combine")
      inputs[0] =
          writer_.add_collective("AllToAll", inputs[0], slice_of(form.call.inputs[0], layouts.inputs[0]), replicas);
    RankLowering lowering(writer_, form, plan_.strategies->of[id], layouts, std::move(inputs));
    const bool spread = !routes && std::ranges::any_of(node.inputs, [&](TensorId input) { return spread_[input]; });
    Types types = lowering.local().outputs;
    for (int i = 0; spread && i < length(types); ++i) types[i] = as_held(node.outputs[i], types[i]);
    std::vector<TensorId> results;
    if (node.opaque || spread || form.def->lower == nullptr) {
      results = writer_.add_step(
          {.name = node.name, .op = node.op, .inputs = lowering.inputs(), .attrs = node.attrs, .opaque = node.opaque},
          types);
    } else {
      results = form.def->lower(lowering);
    }
    if (routes && node.op == "Dispatch")
      results[0] = writer_.add_collective("AllToAll", results[0], as_held(node.outputs[0], types[0]), replicas);
    return results;
  }

  void add_node(NodeId id) {
    const Node& node = graph_[id];
    const NodeSharding& sharding = *costs_.nodes[id].sharding;
    writer_.serve(id, piece_);
    const std::vector<TensorId> results = add_operator(id, mapped(indices(length(node.inputs)), [&](int i) {
                                                         return operand(node.inputs[i], sharding.layouts.inputs[i]);
                                                       }));
    for (int i = 0; i < length(node.outputs); ++i) {
      const TensorId whole = node.outputs[i];
      const TensorId local = held_[whole] =
          add_moves(whole, results[i], sharding.layouts.outputs[i], sharding.resolution[i]);
      if (graph_[whole].is_output) writer_.add_result(local, whole, sharding.held[i]);
      send(whole, local);
    }
  }

  const Graph& graph_;
  const Plan& plan_;
  const Setup& setup_;
  const Costs& costs_;
  Forms forms_;
  RankWriter writer_;
  int rank_;
  int64_t expert_replicas_;
  Table<TensorId, bool> spread_;  ///< by experts over the replicas
  PieceId piece_;
  std::multimap<std::pair<PieceId, TensorId>, const Transfer*> leaving_;
  std::map<std::pair<PieceId, TensorId>, const Transfer*> arriving_;  ///< until they are received
  std::map<TensorId, TensorId> held_;
  std::map<std::pair<TensorId, Layout>, TensorId> redistributed_;  ///< on the piece in hand
};

}  // namespace

Program make_program(const Graph& graph, const Plan& plan, const Costs& costs, const Placement& placement,
                     const std::vector<Transfer>& transfers, int rank) {
  if (rank < 0 || rank >= plan.setup.devices())
    fail("--rank: there is no rank {}; the plan has ranks 0 to {}", rank, plan.setup.devices() - 1);
  if (const auto back = std::ranges::find_if(transfers,
                                             [&](const Transfer& t) {
                                               return t.goes_back() && plan.setup.stage_of(t.from_piece) ==
                                                                           plan.setup.stage_of(t.to_piece);
                                             });
      back != transfers.end()) {
    fail("{} needs a result that its own stage makes only later, so there is no order in which to run them",
         graph[back->reader].name);
  }
  return ProgramMaker(graph, plan, costs, transfers, rank).make(placement);
}

}  // namespace stagecut
