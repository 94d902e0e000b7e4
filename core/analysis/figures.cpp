#include "core/analysis/figures.h"

#include <map>

#include "core/base/error.h"
#include "core/base/limits.h"
#include "core/base/lists.h"

namespace stagecut {
namespace {

int wanted_recomputed_layers(const Plan& plan, PieceId piece) {
  const auto& counts =
      plan.request.recompute_layers.empty() ? plan.cut.recompute_layers : plan.request.recompute_layers;
  if (counts.empty() || !plan.setup.training) return 0;
  return counts[std::min(piece.index, length(counts) - 1)];
}

/// Adds up what the nodes of each piece and stage cost, with each shared charge once.
class Tally {
 public:
  Tally(const Graph& graph, const Plan& plan, const Costs& costs, Analysis& analysis)
      : graph_(graph),
        plan_(plan),
        costs_(costs),
        analysis_(analysis),
        members_(plan.setup.pieces()),
        paid_by_piece_(costs.charges.size()),
        paid_by_stage_(costs.charges.size()),
        repeated_by_(costs.charges.size()),
        layer_modes_(graph.layers.size()) {
    for (const NodeId id : graph.nodes.ids()) {
      for (const PieceId piece : analysis.placement.pieces_of(id)) members_[piece].push_back(id);
    }
  }

  void add_stage(StageId index) {
    StageFigures& stage = analysis_.stages[index];
    Amounts once;  // what does not grow with the number of pieces
    for (const PieceId piece : stage.pieces) {
      add_piece(piece, once);
      stage.memory.temporary = std::max(stage.memory.temporary, analysis_.pieces[piece].temporary_bytes);
    }
    stage.memory.weights = once.weight_bytes;
    stage.memory.gradients = once.gradient_bytes;
    stage.memory.optimizer = once.optimizer_bytes;
    stage.reduce_s = once.reduce_s;
    stage.optimizer_s = once.optimizer_s;
  }

 private:
  void list_layers(PieceId index) {
    PieceFigures& piece = analysis_.pieces[index];
    for (const NodeId id : members_[index]) {
      const Node& node = graph_[id];
      if (node.derived && plan_.cut.pieces[id] == kWhereUsed) continue;
      ++piece.nodes;
      if (node.layer >= 0 && (piece.layers.empty() || piece.layers.back() != node.layer))
        piece.layers.push_back(node.layer);
    }
    sort_unique(piece.layers);
    const Mode usual = plan_.setup.training ? usual_mode(plan_.request) : Mode::Stored;
    piece.recomputed_layers = usual == Mode::Recomputed
                                  ? length(piece.layers)
                                  : std::min(wanted_recomputed_layers(plan_, index), length(piece.layers));
    for (int i = 0; i < length(piece.layers); ++i)
      layer_modes_[piece.layers[i]] = i < piece.recomputed_layers ? Mode::Recomputed : usual;
  }

  void add_piece(PieceId index, Amounts& once) {
    list_layers(index);
    PieceFigures& piece = analysis_.pieces[index];
    const Mode usual = plan_.setup.training ? usual_mode(plan_.request) : Mode::Stored;
    Amounts total;
    for (const NodeId id : members_[index]) {
      const Node& node = graph_[id];
      const NodeCost& cost = costs_.nodes[id];
      const Mode mode = node.layer >= 0 && !node.derived ? layer_modes_[node.layer] : usual;
      const bool again = runs_again(node, cost, mode);
      total += cost.own;
      once += cost.own;
      if (again) piece.recompute_s += cost.own.forward_s;
      for (const ChargeId charge : cost.charges) {
        if (std::exchange(paid_by_piece_[charge], index) != index) total += costs_.charges[charge];
        if (std::exchange(paid_by_stage_[charge], piece.stage) != piece.stage) once += costs_.charges[charge];
        if (again && std::exchange(repeated_by_[charge], index) != index)
          piece.recompute_s += costs_.charges[charge].forward_s;
      }
      for (const ChargeId charge : cost.kept_in(mode)) {
        if (std::exchange(paid_by_piece_[charge], index) != index)
          piece.saved_bytes += costs_.charges[charge].saved_bytes;
      }
      const double rebuilt_bytes = node.layer >= 0 ? costs_.rebuilt_bytes[node.layer][static_cast<int>(mode)] : 0;
      piece.temporary_bytes = std::max(piece.temporary_bytes, cost.scratch_bytes + rebuilt_bytes);
    }
    piece.forward_s = total.forward_s;
    piece.backward_s = total.backward_s + piece.recompute_s;
    piece.weight_grad_s = total.weight_grad_s;
    piece.communication_s = total.communication_s;
  }

  const Graph& graph_;
  const Plan& plan_;
  const Costs& costs_;
  Analysis& analysis_;
  Table<PieceId, std::vector<NodeId>> members_;
  Table<ChargeId, PieceId> paid_by_piece_;
  Table<ChargeId, StageId> paid_by_stage_;
  Table<ChargeId, PieceId> repeated_by_;
  std::vector<Mode> layer_modes_;  ///< on the piece in hand
};

void add_transfers(const Setup& setup, const Costs& costs, Analysis& analysis) {
  std::set<TensorId> sent;
  std::vector<Link>& links = analysis.workload.links;
  for (const Transfer& transfer : analysis.transfers) {
    PieceFigures& from = analysis.pieces[transfer.from_piece];
    PieceFigures& to = analysis.pieces[transfer.to_piece];
    if (transfer.parameter) {
      for (const StageId stage : {from.stage, to.stage})
        analysis.stages[stage].reduce_s += transfer.forward_s + transfer.backward_s;
      continue;
    }
    if (!transfer.goes_back()) {
      if (links.empty() || links.back().from != transfer.from_piece || links.back().to != transfer.to_piece)
        links.push_back({transfer.from_piece, transfer.to_piece});
      links.back().forward_delay += transfer.forward_s;
      links.back().backward_delay += transfer.backward_s;
    }
    if (setup.stages == 1) continue;
    const TensorCost& cost = costs.tensors[transfer.tensor];
    const double buffer_bytes = cost.measured ? 0 : (transfer.returns_gradient ? 2 : 1) * transfer.bytes;
    for (PieceFigures* end : {&to, sent.insert(transfer.tensor).second ? &from : nullptr}) {
      if (end == nullptr) continue;
      end->transfer_s += cost.transfer_s;
      end->buffer_bytes += buffer_bytes;
    }
  }
}

/// What an action does to the saved activations. They are held until the backward pass is wholly done.
double activation_change(const Analysis& analysis, const Action& action) {
  const double saved_bytes = analysis.pieces[action.piece].saved_bytes;
  if (action.pass == Pass::InputGrad) return 0;
  return action.pass == Pass::Forward ? saved_bytes : -saved_bytes;
}

void add_memory(const Setup& setup, Analysis& analysis) {
  for (const StageId index : setup.stage_ids()) {
    Memory& memory = analysis.stages[index].memory;
    double held_bytes = 0;
    for (const Action& action : setup.schedule->orders[index])
      memory.activations = std::max(memory.activations, held_bytes += activation_change(analysis, action));
    for (const PieceId piece : analysis.stages[index].pieces) memory.buffers += analysis.pieces[piece].buffer_bytes;
    if (memory.peak() > analysis.peak_bytes) {
      analysis.peak_bytes = memory.peak();
      analysis.fullest_stage = index;
    }
  }
  analysis.fits = analysis.peak_bytes <= setup.usable_bytes;
}

void add_times(const Plan& plan, Analysis& analysis) {
  const Setup& setup = plan.setup;
  double work_s = 0;
  for (PieceFigures& piece : analysis.pieces) {
    piece.load_s = piece.forward_s + piece.backward_s + piece.transfer_s;
    work_s += piece.forward_s + piece.backward_s;
    analysis.stages[piece.stage].load_s += piece.load_s;
    analysis.bottleneck_s = std::max(analysis.bottleneck_s, piece.load_s);
    analysis.workload.pieces.add({piece.forward_s, piece.backward_s, piece.weight_grad_s, piece.recompute_s});
  }
  analysis.lower_bound_s = std::min(std::max(plan.cut.lower_bound_s, work_s / setup.pieces()), analysis.bottleneck_s);
  if (const int64_t links = length(analysis.workload.links); links * setup.micro_batches > limits::kWaits)
    fail("{} pairs of pieces with a transfer x {} micro-batches are over the limit of {}", links, setup.micro_batches,
         limits::kWaits);
  analysis.timeline = simulate(*setup.schedule, analysis.workload);
  for (const StageId index : setup.stage_ids()) {
    const StageFigures& stage = analysis.stages[index];
    analysis.step_s =
        std::max(analysis.step_s, analysis.timeline.stages[index].end + stage.reduce_s + stage.optimizer_s);
    if (stage.load_s > analysis.stages[analysis.slowest_stage].load_s) analysis.slowest_stage = index;
  }
  analysis.bubble_fraction = analysis.timeline.idle_over_total();
}

}  // namespace

Mode usual_mode(const Request& request) {
  if (request.recompute == Recompute::Full && request.recompute_layers.empty()) return Mode::Recomputed;
  return request.recompute == Recompute::Selective ? Mode::Selective : Mode::Stored;
}

Analysis measure(const Graph& graph, const Plan& plan, const Costs& costs) {
  const Setup& setup = plan.setup;
  Analysis analysis{.placement = Placement(graph, plan.cut.pieces)};
  analysis.transfers = find_transfers(graph, setup, costs, analysis.placement);
  analysis.stages.resize(setup.stages);
  for (const PieceId piece : setup.piece_ids()) {
    analysis.pieces.add({.stage = setup.stage_of(piece)});
    analysis.stages[setup.stage_of(piece)].pieces.push_back(piece);
  }
  Tally tally(graph, plan, costs, analysis);
  for (const StageId stage : setup.stage_ids()) tally.add_stage(stage);
  add_transfers(setup, costs, analysis);
  add_memory(setup, analysis);
  add_times(plan, analysis);
  return analysis;
}

std::vector<MemoryPoint> memory_curve(const Analysis& analysis, StageId stage) {
  const Memory& memory = analysis.stages[stage].memory;
  std::vector<MemoryPoint> curve = {{0, memory.fixed() + memory.temporary}};
  for (const Block& block : analysis.timeline.stages[stage].blocks) {
    const double change = activation_change(analysis, block.action);
    if (change != 0) curve.push_back({change > 0 ? block.start : block.end, curve.back().bytes + change});
  }
  return curve;
}

}  // namespace stagecut
