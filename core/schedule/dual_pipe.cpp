#include "core/schedule/dual_pipe.h"

#include "core/base/error.h"
#include "core/schedule/schedules.h"

namespace stagecut {
namespace {

Schedule with_upward_numbers_shifted(Schedule schedule, int shift) {
  schedule.micro_batches += shift;
  for (std::vector<Action>& order : schedule.orders) {
    for (Action& action : order) {
      if (action.piece.index >= schedule.stages()) action.micro_batch += shift;
    }
  }
  return schedule;
}

}  // namespace

// DualPipeV is DualPipe cut in half at the middle. So each half of the stages runs DualPipeV's order, and what would
// turn back at the bottom of the V crosses to the other half instead.
Schedule dual_pipe(int stages, int micro_batches) {
  if (stages % 2 != 0 || micro_batches % 2 != 0)
    fail("dualpipe needs even numbers of stages and micro-batches, not {} and {}", stages, micro_batches);
  const int half = stages / 2;
  const Schedule v = make_schedule(ScheduleKind::DualPipeV, half, 2, micro_batches / 2);
  Schedule both{.stage_of_piece = zigzag_placement(stages, 2), .micro_batches = v.micro_batches};
  for (const StageId stage : ids<StageId>(stages)) {
    const bool is_upper = stage.index < half;
    std::vector<Action> order = v.orders[StageId{is_upper ? stage.index : stages - 1 - stage.index}];
    for (Action& action : order) {
      const bool is_early_layer = action.piece.index < half;
      const bool goes_down = is_early_layer == is_upper;
      if (!goes_down) action.piece.index += stages;
    }
    both.orders.add(std::move(order));
  }
  return counted_throughout(std::move(both));
}

Workload both_ways(const Workload& one_way) {
  Workload both = one_way;
  for (const PieceTimes& piece : one_way.pieces) both.pieces.add(piece);
  for (Link link : one_way.links) {
    link.from.index += one_way.pieces.size();
    link.to.index += one_way.pieces.size();
    both.links.push_back(link);
  }
  return both;
}

Schedule counted_by_direction(Schedule two_way) {
  const int half = two_way.micro_batches / 2;
  return with_upward_numbers_shifted(std::move(two_way), -half);
}

Schedule counted_throughout(Schedule by_direction) {
  if (by_direction.stages() % 2 != 0 || by_direction.stage_of_piece != zigzag_placement(by_direction.stages(), 2))
    fail("dualpipe has an even number of stages p, and stage r holds pieces r and 2p - 1 - r");
  const int half = by_direction.micro_batches;
  return with_upward_numbers_shifted(std::move(by_direction), half);
}

}  // namespace stagecut
