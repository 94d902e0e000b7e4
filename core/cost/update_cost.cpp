#include "core/cost/update_cost.h"

namespace stagecut {

UpdateCost price_update(const Machine& machine, const StoredTensor& stored) {
  const Routine routine = stored.update();
  UpdateCost cost{stored.state()};
  for (const Step& step : routine.steps) {
    if (step.kind == StepKind::Update) {
      cost.optimizer_s += step_s(machine, step);
      cost.summed_bytes = routine.buffers[step.inputs.back()].type.bytes();
    }
    if (!step.is_traffic()) continue;
    const Exchange& exchange = *step.exchange;
    std::optional<TrafficSpan>& span = exchange.motion == Motion::AllGather ? cost.gather : cost.reduction;
    span = TrafficSpan{.op = step.op,
                       .phase = Phase::Update,
                       .parallelism = exchange.parallelism,
                       .level = link_level(machine, exchange.axes),
                       .bucket = true,
                       .queued = step.timing == Timing::Queued,
                       .bytes = exchange.bytes,
                       .seconds = step_s(machine, step)};
  }
  return cost;
}

}  // namespace stagecut
