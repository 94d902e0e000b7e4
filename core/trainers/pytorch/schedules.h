#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/schedule/schedules.h"

/// PyTorch's schedule classes, which trainers that are built on it also run.
namespace stagecut {

/// The name of a schedule in PyTorch, whose class is "Schedule" plus this. Empty if it has none.
std::string_view torch_schedule_name(std::optional<ScheduleKind> kind);

/// What those classes ask of the number of micro-batches, if `count` falls short of that.
std::optional<std::string> unmet_torch_batch_rule(ScheduleKind kind, int stages, int count);

}  // namespace stagecut
