#include "core/analysis/figures.h"

#include <set>

#include "core/analysis/pass_times.h"
#include "core/analysis/update.h"
#include "core/base/error.h"
#include "core/base/limits.h"
#include "core/base/lists.h"

namespace stagecut {
namespace {

void add_pieces(const Plan& plan, const Costs& costs, FragmentCache& cache, Analysis& analysis) {
  const Setup& setup = plan.setup;
  Table<PieceId, PieceContents> contents = deal_segments(plan, costs, analysis.placement, cache);
  PieceLedger ledger(costs.flow);
  analysis.stages.resize(setup.stages);
  for (const PieceId id : setup.piece_ids()) {
    PieceFigures& piece = analysis.pieces[analysis.pieces.add({std::move(contents[id]), setup.stage_of(id)})];
    analysis.stages[piece.stage].pieces.push_back(id);
    for (const Pass pass : kPasses)
      piece.passes[pass] = time_of_pass(setup.cluster.hardware(piece.stage), piece.portions, pass);
    piece.forward_s = piece.passes[Pass::Forward].seconds();
    piece.backward_s = piece.passes[Pass::Backward].seconds();
    piece.memory = ledger.memory_of(piece.portions);
  }
}

/// The timeline gets each transfer's time on its real link. The loads get it at the slowest link's price: once for the
/// sender, and once for each receiver.
void add_transfers(const Setup& setup, const Costs& costs, Analysis& analysis) {
  std::set<TensorId> sent;
  Table<PieceId, double> buffer_bytes(setup.pieces());
  std::vector<Link>& links = analysis.workload.links;
  for (const Transfer& transfer : analysis.transfers) {
    if (transfer.parameter) continue;
    if (!transfer.goes_back()) {
      if (links.empty() || links.back().from != transfer.from_piece || links.back().to != transfer.to_piece)
        links.push_back({transfer.from_piece, transfer.to_piece});
      links.back().forward_delay += transfer.forward_s;
      links.back().backward_delay += transfer.backward_s;
    }
    if (setup.stages == 1) continue;
    const SendCost cost = price_slowest_send(costs.flow, setup, transfer.tensor);
    const auto charge = [&](PieceId end) {
      analysis.pieces[end].transfer_s += cost.both_ways_s();
      buffer_bytes[end] += cost.buffer_bytes;
    };
    charge(transfer.to_piece);
    if (sent.insert(transfer.tensor).second) charge(transfer.from_piece);
  }
  // A stage's pieces take turns, and so can use the same buffers.
  for (const PieceId piece : setup.piece_ids()) {
    double& buffers = analysis.stages[setup.stage_of(piece)].memory.buffers;
    buffers = std::max(buffers, buffer_bytes[piece]);
  }
}

/// Habits::holds_scores: each stage keeps a buffer as large as its largest slice of attention scores, which are taken
/// to be the results of softmaxes with four or more dimensions.
void add_score_buffers(const Flow& flow, Analysis& analysis) {
  Table<StageId, double> bytes(analysis.stages.size());
  for (const NodeId id : flow.graph.nodes.ids()) {
    const TensorId result = flow.graph[id].outputs[0];
    if (flow.forms[id].def->family != Family::Softmax || flow.graph[result].type.rank() < 4) continue;
    double& of_stage = bytes[analysis.pieces[analysis.placement.home(id)].stage];
    of_stage = std::max(of_stage, flow.slice(Flow::held(result)).bytes());
  }
  for (const StageId stage : bytes.ids()) analysis.stages[stage].memory.buffers += bytes[stage];
}

/// `--overlap ep` hides the experts' traffic under another micro-batch. To have a forward pass to run beside each
/// backward pass, a stage starts one more than its schedule says, and holds what that saves.
void add_crossing_micro_batch(Analysis& analysis) {
  for (StageFigures& stage : analysis.stages) {
    double bytes = 0;
    for (const PieceId piece : stage.pieces) bytes = std::max(bytes, analysis.pieces[piece].memory.saved_bytes);
    stage.memory.buffers += bytes;
  }
}

void add_memory(const Setup& setup, Analysis& analysis) {
  Table<PieceId, PieceMemory> pieces;
  for (const PieceFigures& piece : analysis.pieces) pieces.add(piece.memory);
  double fullest = -1;
  for (const StageId stage : setup.stage_ids()) {
    Memory& memory = analysis.stages[stage].memory;
    memory = with_activations(memory, setup.schedule->orders[stage], pieces);
    // The optimizer runs when the activations are gone, so it raises the peak only by what it needs beyond them.
    memory.temporary = std::max(memory.temporary, analysis.stages[stage].updating_bytes - memory.activations);
    if (const double share = memory.peak() / std::max(setup.usable_bytes(stage), 1e-300); share > fullest) {
      fullest = share;
      analysis.fullest_stage = stage;
    }
  }
  analysis.peak_bytes = analysis.stages[analysis.fullest_stage].memory.peak();
  analysis.usable_bytes = setup.usable_bytes(analysis.fullest_stage);
  analysis.fits = analysis.peak_bytes <= analysis.usable_bytes;
  analysis.tight = analysis.fits && analysis.peak_bytes > setup.cluster.stages[analysis.fullest_stage].roomy_bytes;
}

PieceTimes times_of(const PieceFigures& piece) {
  PerPass<double> durations;
  for (const Pass pass : kPasses) durations[pass] = piece.passes[pass].seconds();
  PieceTimes times = PieceTimes::from_durations(durations);
  times.recompute = piece.passes[Pass::Backward].recompute_s;
  return times;
}

void add_times(const Plan& plan, const Costs& costs, Analysis& analysis) {
  const Setup& setup = plan.setup;
  double work_s = 0;
  for (PieceFigures& piece : analysis.pieces) {
    piece.load_s = piece.forward_s + piece.backward_s + piece.transfer_s;
    work_s += piece.forward_s + piece.backward_s;
    analysis.stages[piece.stage].load_s += piece.load_s;
    analysis.bottleneck_s = std::max(analysis.bottleneck_s, piece.load_s);
    analysis.workload.pieces.add(times_of(piece));
  }
  // On unequal devices, another cut has another sum of work.
  const double mean_s = setup.cluster.kinds.size() == 1 ? work_s / setup.pieces() : 0;
  analysis.lower_bound_s = std::min(std::max(plan.cut.lower_bound_s, mean_s), analysis.bottleneck_s);
  for (const StageId stage : setup.stage_ids()) {
    if (analysis.stages[stage].load_s > analysis.stages[analysis.slowest_stage].load_s) analysis.slowest_stage = stage;
  }

  if (const int64_t links = length(analysis.workload.links); links * setup.micro_batches > limits::kWaits)
    fail("{} pairs of pieces with a transfer x {} micro-batches are over the limit of {}", links, setup.micro_batches,
         limits::kWaits);
  analysis.workload.sending = setup.habits.overlap.pipeline ? Sending::Beside : Sending::Blocking;
  analysis.timeline = simulate(*setup.schedule, analysis.workload);
  add_update_to_timeline(setup, costs, analysis);
  analysis.step_s = analysis.timeline.length;
  analysis.step_bound_s = std::min(std::max(plan.cut.step_bound_s, costs.least_step_s), analysis.step_s);
  analysis.bubble_fraction = analysis.timeline.idle_over_total();
}

}  // namespace

Analysis measure_memory(const Graph& graph, const Plan& plan, const Costs& costs, FragmentCache& cache) {
  Analysis analysis{.placement = Placement(graph, plan.cut.pieces)};
  analysis.transfers = find_transfers(graph, plan.setup, costs, analysis.placement);
  add_pieces(plan, costs, cache, analysis);
  add_parameters(plan.setup, costs, analysis);
  add_transfers(plan.setup, costs, analysis);
  if (plan.setup.habits.holds_scores) add_score_buffers(costs.flow, analysis);
  if (costs.flow.rules.crosses_micro_batches()) add_crossing_micro_batch(analysis);
  for (const StageId stage : plan.setup.stage_ids())
    analysis.stages[stage].memory.buffers += costs.calibration.extra_bytes_on(stage.index, plan.setup.stages);
  add_memory(plan.setup, analysis);
  return analysis;
}

Analysis measure(const Graph& graph, const Plan& plan, const Costs& costs, FragmentCache& cache) {
  Analysis analysis = measure_memory(graph, plan, costs, cache);
  add_times(plan, costs, analysis);
  return analysis;
}

std::span<const TrafficSpan> StageFigures::traffic_of(UpdatePart part) const {
  switch (part) {
    case UpdatePart::Reduction: return reductions;
    case UpdatePart::TiedSum: return tied_sums;
    case UpdatePart::Gather: return gathers;
    case UpdatePart::Optimizer:
    case UpdatePart::Rest: break;
  }
  return {};
}

std::vector<MemoryPoint> memory_curve(const Analysis& analysis, StageId stage) {
  double level = analysis.stages[stage].memory.fixed();
  std::vector<MemoryPoint> curve = {{0, level}};
  for (const Block& block : analysis.timeline.stages[stage].blocks) {
    const PieceMemory& piece = analysis.pieces[block.action.piece].memory;
    const double change = piece.change_bytes(block.action.pass);
    if (curve.size() > 1 && curve.back().time_s == block.start) curve.pop_back();
    curve.push_back({block.start, level + std::max(piece.rise_bytes[block.action.pass], change)});
    level += change;
    curve.push_back({block.end, level});
  }
  for (const UpdateBlock& block : analysis.timeline.stages[stage].update) {
    const double bytes = analysis.stages[stage].updating_bytes;
    if (block.part == UpdatePart::Optimizer && bytes > 0)
      append(curve, std::array{MemoryPoint{block.start, level + bytes}, MemoryPoint{block.end, level}});
  }
  return curve;
}

}  // namespace stagecut
