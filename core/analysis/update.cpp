#include "core/analysis/update.h"

#include <set>

#include "core/base/lists.h"

namespace stagecut {
namespace {

/// Calls `visit(tensor, its cost)` for each parameter and constant that a portion reads.
template <class Visit>
void for_each_stored(const Costs& costs, DeviceKind device, const Portion& portion, const Visit& visit) {
  for (const Port& port : portion.ports(costs.flow)) {
    const Version& version = costs.flow.versions[port.version];
    if (version.maker) continue;
    if (const UpdateCost* update = costs.update(version.tensor, device)) visit(version.tensor, *update);
  }
}

void add_to_buckets(std::vector<TrafficSpan>& buckets, const std::optional<TrafficSpan>& span) {
  if (!span) return;
  const auto same = std::ranges::find_if(buckets, [&](const TrafficSpan& bucket) {
    return bucket.parallelism == span->parallelism && bucket.level == span->level && bucket.op == span->op;
  });
  if (same == buckets.end()) return buckets.push_back(*span);
  same->bytes += span->bytes;
  same->seconds += span->seconds;
}

double seconds_in(const std::vector<TrafficSpan>& buckets) {
  double seconds = 0;
  for (const TrafficSpan& bucket : buckets) seconds += bucket.seconds;
  return seconds;
}

/// Works out how much of a stage's once-a-step traffic is waited for when it runs beside the passes.
class UpdateOverlap {
 public:
  UpdateOverlap(const Setup& setup, const Costs& costs, const Analysis& analysis, StageId stage)
      : costs_(costs),
        analysis_(analysis),
        row_(analysis.timeline.stages[stage]),
        pieces_(analysis.stages[stage].pieces),
        device_(setup.cluster.stages[stage].kind) {}

  /// A layer's gradients are summed as soon as its last backward pass has given them. Returns how long that goes on
  /// after the stage's last pass.
  double reduction_left_s() const {
    double free_at = 0;
    for (const Block* block : last_of_each_piece() | std::views::reverse) {
      const Backlog backlog = backlog_of(*block, &UpdateCost::reduction);
      free_at = std::max(free_at + backlog.total_s(), block->end + backlog.left_s());
    }
    return std::max(free_at - row_.end, 0.0);
  }

  /// Weights are gathered in the order in which the next step needs them. Returns how long that keeps the step waiting.
  double gather_left_s() const {
    double ahead_s = 0;
    double wait_s = 0;
    for (const Block* block : first_of_each_piece(row_.blocks)) {
      const Backlog backlog = backlog_of(*block, &UpdateCost::gather);
      wait_s = std::max(wait_s, ahead_s + backlog.left_s() - block->start);
      ahead_s += backlog.total_s();
    }
    return wait_s;
  }

 private:
  template <class Blocks>
  std::vector<const Block*> first_of_each_piece(const Blocks& blocks) const {
    std::vector<const Block*> firsts;
    for (const Block& block : blocks) {
      if (firsts.size() == pieces_.size()) break;
      const auto is_same = [&](const Block* known) { return known->action.piece == block.action.piece; };
      if (std::ranges::none_of(firsts, is_same)) firsts.push_back(&block);
    }
    return firsts;
  }

  std::vector<const Block*> last_of_each_piece() const {
    return first_of_each_piece(row_.blocks | std::views::reverse);
  }

  /// Queues each layer's traffic of one kind, and drains it under the block's other layers. The walk goes from the last
  /// layer to the first. A backward pass runs in that order. For a forward pass it reverses time, so that what is left
  /// over is the wait before the pass. A parameter that several layers read counts with its first reader.
  Backlog backlog_of(const Block& block, std::optional<TrafficSpan> UpdateCost::* traffic) const {
    const std::vector<Portion>& portions = analysis_.pieces[block.action.piece].portions;
    std::vector<double> seconds(portions.size());
    LinkLevel level = LinkLevel::WithinNode;
    std::set<TensorId> shared;
    for (int place = 0; place < length(portions); ++place) {
      for_each_stored(costs_, device_, portions[place], [&](TensorId id, const UpdateCost& update) {
        const auto& span = update.*traffic;
        if (!span || (costs_.flow.graph[id].consumers.size() > 1 && !shared.insert(id).second)) return;
        seconds[place] += span->seconds;
        level = std::max(level, span->level);
      });
    }
    Backlog backlog;
    for (int place = length(portions) - 1; place >= 0; --place) {
      backlog.drain(portions[place].cost->passes[block.action.pass].room_s(level));
      backlog.add(seconds[place]);
    }
    return backlog;
  }

  const Costs& costs_;
  const Analysis& analysis_;
  const StageTimeline& row_;
  const std::vector<PieceId>& pieces_;
  DeviceKind device_;
};

/// Returns how long a stage waits for these buckets, and gives each its share of that as `waited_s`. With `left_s`,
/// they run beside computation but for that much. Without it, they are waited for in full.
double wait_for(std::vector<TrafficSpan>& buckets, const Hardware& hardware, std::optional<double> left_s) {
  const double total_s = seconds_in(buckets);
  const double waited_s = left_s ? exposed_s(hardware, total_s, std::min(*left_s, total_s)) : total_s;
  for (TrafficSpan& bucket : buckets) bucket.waited_s = total_s > 0 ? bucket.seconds * waited_s / total_s : 0;
  return waited_s;
}

/// Adds a part to the end of a stage's update, to start no sooner than `earliest`.
void extend(StageTimeline& row, UpdatePart part, double seconds, double earliest = 0) {
  const double start = std::max(row.step_end(), earliest);
  if (seconds > 0) row.update.push_back({part, start, start + seconds});
}

}  // namespace

void add_parameters(const Setup& setup, const Costs& costs, Analysis& analysis) {
  Table<TensorId, StageId> counted_on(costs.flow.graph.tensors.size());
  for (const StageId id : setup.stage_ids()) {
    StageFigures& stage = analysis.stages[id];
    StateBytes state;
    const auto add = [&](TensorId tensor, const UpdateCost& update) {
      if (std::exchange(counted_on[tensor], id) == id) return;
      state += update.state;
      add_to_buckets(stage.reductions, update.reduction);
      stage.optimizer_s += update.optimizer_s;
      add_to_buckets(stage.gathers, update.gather);
    };
    for (const PieceId piece : stage.pieces) {
      for (const Portion& portion : analysis.pieces[piece].portions) {
        state.weights += portion.cost->resident_bytes;
        for_each_stored(costs, setup.cluster.stages[id].kind, portion, add);
      }
    }
    stage.memory.weights = state.weights;
    stage.memory.gradients = state.gradients;
    stage.memory.optimizer = state.optimizer;
    stage.updating_bytes = state.updating;
  }
  for (const auto& [tensor, stages] : tied_parameters(setup, analysis.transfers)) {
    const UpdateCost* update = costs.update(tensor);
    if (update == nullptr || update->summed_bytes == 0) continue;
    const double seconds = stage_sum_s(setup, stages, update->summed_bytes);
    for (const StageId stage : stages) {
      analysis.stages[stage].tied_sums.push_back({.op = "AllReduce",
                                                  .phase = Phase::Update,
                                                  .parallelism = Parallelism::Pipeline,
                                                  .level = link_level(setup, stages.front(), stages.back()),
                                                  .bytes = update->summed_bytes,
                                                  .seconds = seconds,
                                                  .waited_s = seconds});
    }
  }
}

void add_update_to_timeline(const Setup& setup, const Costs& costs, Analysis& analysis) {
  Timeline& timeline = analysis.timeline;
  if (!timeline.wait_cycle.empty()) return;
  const auto overlapped = [&](StageId stage, double (UpdateOverlap::*left_s)() const) -> std::optional<double> {
    if (!setup.habits.overlap.replica) return std::nullopt;
    return (UpdateOverlap(setup, costs, analysis, stage).*left_s)();
  };
  double all_reduced = 0;  // the stages that share a weight sum its gradient when the last of them is ready
  for (const StageId id : setup.stage_ids()) {
    StageFigures& stage = analysis.stages[id];
    extend(timeline.stages[id], UpdatePart::Reduction,
           wait_for(stage.reductions, setup.cluster.hardware(id), overlapped(id, &UpdateOverlap::reduction_left_s)));
    if (!stage.tied_sums.empty()) all_reduced = std::max(all_reduced, timeline.stages[id].step_end());
  }
  double all_summed = 0;  // trainers clip by the norm of the whole gradient, so no optimizer starts before this
  for (const StageId id : setup.stage_ids()) {
    extend(timeline.stages[id], UpdatePart::TiedSum, seconds_in(analysis.stages[id].tied_sums), all_reduced);
    all_summed = std::max(all_summed, timeline.stages[id].step_end());
  }
  for (const StageId id : setup.stage_ids()) {
    StageFigures& stage = analysis.stages[id];
    StageTimeline& row = timeline.stages[id];
    extend(row, UpdatePart::Optimizer, stage.optimizer_s, all_summed);
    extend(row, UpdatePart::Gather,
           wait_for(stage.gathers, setup.cluster.hardware(id), overlapped(id, &UpdateOverlap::gather_left_s)));
    for (const UpdateBlock& block : row.update) {
      if (block.part != UpdatePart::Optimizer) stage.reduce_s += block.end - block.start;
    }
    timeline.length = std::max(timeline.length, row.step_end());
  }
  if (costs.calibration.rest_s == 0) return;
  for (StageTimeline& row : timeline.stages) extend(row, UpdatePart::Rest, costs.calibration.rest_s, timeline.length);
  timeline.length += costs.calibration.rest_s;
}

std::map<TensorId, std::vector<StageId>> tied_parameters(const Setup& setup, const std::vector<Transfer>& transfers) {
  std::map<TensorId, std::vector<StageId>> tied;
  for (const Transfer& transfer : transfers) {
    if (!transfer.parameter) continue;
    std::vector<StageId>& stages = tied[transfer.tensor];
    append(stages, std::array{setup.stage_of(transfer.from_piece), setup.stage_of(transfer.to_piece)});
    sort_unique(stages);
  }
  return tied;
}

}  // namespace stagecut
