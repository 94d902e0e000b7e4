#include "core/trainers/trainer.h"

#include <fmt/core.h>

namespace stagecut {

std::vector<ScheduleKind> every_schedule() {
  std::vector<ScheduleKind> kinds = fixed_schedules();
  kinds.push_back(ScheduleKind::Auto);
  return kinds;
}

std::vector<SearchKind> every_search() {
  return {SearchKind::Dp, SearchKind::Megatron, SearchKind::Propagate, SearchKind::Recursive, SearchKind::Batch};
}

std::optional<std::string> unmet_batch_for_each_stage(int stages, int count) {
  if (count >= stages) return std::nullopt;
  return fmt::format("at least as many micro-batches as its {} stages", stages);
}

}  // namespace stagecut
