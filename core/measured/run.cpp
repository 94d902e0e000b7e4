#include "core/measured/run.h"

#include "core/base/lists.h"

namespace stagecut {
namespace {

std::vector<Action> order_in(const StageTimeline& row) {
  return mapped(row.blocks, [](const Block& block) { return block.action; });
}

Schedule builtin(const MeasuredRun& run, const NamedSchedule& named) {
  return make_schedule(named.kind, run.stages.size(), std::max(run.chunks, 1), std::max(run.micro_batches, 1),
                       named.round_size);
}

}  // namespace

double median(std::vector<double> numbers) {
  if (numbers.empty()) return 0;
  std::ranges::sort(numbers);
  return (numbers[(numbers.size() - 1) / 2] + numbers[numbers.size() / 2]) / 2;
}

double MeasuredRun::load_s(StageId stage) const {
  double seconds = 0;
  for (const PieceId piece : pieces.ids()) {
    if (pieces[piece] && stage_of_piece[piece] == stage) seconds += pieces[piece]->forward + pieces[piece]->backward;
  }
  return seconds * stages[stage].slowness;
}

StageId MeasuredRun::slowest_stage() const {
  if (stages.empty()) return {};
  const StageId slowest = std::ranges::max(stages.ids(), {}, [&](StageId stage) { return load_s(stage); });
  return load_s(slowest) > 0 ? slowest : StageId{};
}

std::optional<NamedSchedule> builtin_schedule_of(const MeasuredRun& run) {
  if (run.timeline.stages.empty()) return std::nullopt;
  std::vector<NamedSchedule> candidates =
      mapped(fixed_schedules(), [](ScheduleKind kind) { return NamedSchedule{kind}; });
  std::erase_if(candidates, [&](const NamedSchedule& each) {
    return !allows_chunks(each.kind, run.chunks) || default_chunks(each.kind) > run.chunks;
  });
  for (const int round : other_round_sizes(run.stages.size(), run.chunks, run.micro_batches))
    candidates.push_back({ScheduleKind::Interleaved, round});
  for (const NamedSchedule& candidate : candidates) {
    const Schedule schedule = builtin(run, candidate);
    const auto agrees = [&](StageId stage) {
      const StageTimeline& row = run.timeline.stages[stage];
      return row.blocks.empty() || order_in(row) == schedule.orders[stage];
    };
    if (std::ranges::all_of(run.stages.ids(), agrees)) return candidate;
  }
  return std::nullopt;
}

Schedule schedule_of(const MeasuredRun& run) {
  const auto is_missing = [](const StageTimeline& row) { return row.blocks.empty(); };
  if (run.timeline.stages.empty() || std::ranges::any_of(run.timeline.stages, is_missing)) {
    const NamedSchedule usual{run.chunks > 1 ? ScheduleKind::Interleaved : ScheduleKind::OneFOneB};
    return builtin(run, builtin_schedule_of(run).value_or(usual));
  }
  Schedule schedule{.stage_of_piece = run.stage_of_piece, .micro_batches = run.micro_batches};
  for (const StageTimeline& row : run.timeline.stages) schedule.orders.add(order_in(row));
  return schedule;
}

Workload workload_of(const MeasuredRun& run) {
  PieceTimes typical;
  for (const auto part : {&PieceTimes::forward, &PieceTimes::backward, &PieceTimes::weight_grad}) {
    std::vector<double> known;
    for (const std::optional<PieceTimes>& times : run.pieces) {
      if (times) known.push_back((*times).*part);
    }
    typical.*part = median(known);
  }
  Workload workload;
  for (const PieceId piece : run.pieces.ids()) {
    workload.pieces.add(run.pieces[piece].value_or(typical));
    if (piece.index == 0) continue;
    const double delay = run.stage_of_piece[piece] == run.stage_of_piece[piece.previous()] ? 0 : run.transfer_s;
    workload.links.push_back({piece.previous(), piece, delay, delay});
  }
  return workload;
}

void complete_timeline(Timeline& timeline, double step_s) {
  for (StageTimeline& row : timeline.stages) {
    int in_flight = 0;
    for (const Block& block : row.blocks) {
      row.busy += block.end - block.start;
      // A split backward pass frees its micro-batch only with its second half, the weights' gradient.
      in_flight += change_in_flight(block.action.pass);
      row.peak_in_flight = std::max(row.peak_in_flight, in_flight);
    }
    if (row.blocks.empty()) continue;
    row.start = row.blocks.front().start;
    row.end = row.blocks.back().end;
    timeline.passes_end = std::max(timeline.passes_end, row.end);
  }
  timeline.length = std::max(timeline.passes_end, step_s);
  for (StageTimeline& row : timeline.stages) {
    if (!row.blocks.empty() && timeline.length > timeline.passes_end)
      row.update = {{UpdatePart::Rest, timeline.passes_end, timeline.length}};
  }
}

}  // namespace stagecut
