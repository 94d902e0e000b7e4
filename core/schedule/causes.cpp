#include "core/schedule/causes.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "core/base/lists.h"

namespace stagecut {

std::vector<BlockRef> critical_path(const Timeline& timeline, StageId last) {
  std::vector<BlockRef> path;
  for (BlockRef at{last, length(timeline.stages[last].blocks) - 1}; at.position >= 0;) {
    path.push_back(at);
    const BlockRef waited_for = timeline.stages[at.stage].blocks[at.position].waited_for;
    at = waited_for ? waited_for : BlockRef{at.stage, at.position - 1};
  }
  return path;
}

std::string describe_deadlock(const Schedule& schedule, const Timeline& timeline) {
  const std::vector<Action>& cycle = timeline.wait_cycle;
  if (cycle.empty()) return "";
  const auto stage_of = [&](const Action& action) { return schedule.stage_of_piece[action.piece]; };
  std::string text = fmt::format("The schedule hangs: {} on stage {}", to_string(cycle[0]), stage_of(cycle[0]));
  for (int i = 0; i < length(cycle); ++i) {
    const Action& next = cycle[(i + 1) % length(cycle)];
    const StageId stage = stage_of(cycle[i]);
    const bool queued = index_of(schedule.orders[stage], cycle[i]) > length(timeline.stages[stage].blocks);
    text += i == 0 ? " " : ", which ";
    text += queued ? fmt::format("comes after {}", to_string(next))
                   : fmt::format("waits for {} on stage {}", to_string(next), stage_of(next));
  }
  return text + '.';
}

StepParts split_step(const Schedule& schedule, const Workload& workload) {
  Workload plain = with_free_transfers(workload);
  const Timeline recomputing = simulate(schedule, plain);
  const bool recomputes = std::ranges::any_of(plain.pieces, [](const PieceTimes& each) { return each.recompute > 0; });
  PieceTimes mean;
  for (PieceTimes& piece : plain.pieces) {
    piece.backward -= std::exchange(piece.recompute, 0);
    for (const auto part :
         {&PieceTimes::forward, &PieceTimes::backward, &PieceTimes::weight_grad, &PieceTimes::split_cost})
      mean.*part += piece.*part / schedule.pieces();
  }
  const Timeline& unequal = recomputes ? simulate(schedule, plain) : recomputing;
  std::ranges::fill(plain.pieces, mean);
  // Where unequal pieces happen to fill the schedule's gaps, nothing is put down to imbalance.
  const double equal = std::min(simulate(schedule, plain).length, unequal.length);
  const double work = unequal.busy() / schedule.stages();
  return {.work = work,
          .schedule = equal - work,
          .imbalance = unequal.length - equal,
          .recomputation = recomputing.length - unequal.length,
          .transfers = simulate(schedule, workload).length - recomputing.length};
}

}  // namespace stagecut
