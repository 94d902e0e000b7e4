#pragma once

#include <optional>
#include <string_view>

#include "core/schedule/schedules.h"

namespace stagecut {

/// The name of a schedule in PyTorch, whose class is "Schedule" plus this. Empty if it has none.
constexpr std::string_view torch_schedule_name(std::optional<ScheduleKind> kind) {
  if (!kind) return "";
  switch (*kind) {
    case ScheduleKind::GPipe: return "GPipe";
    case ScheduleKind::OneFOneB: return "1F1B";
    case ScheduleKind::Interleaved: return "Interleaved1F1B";
    case ScheduleKind::LoopedBfs: return "LoopedBFS";
    case ScheduleKind::InterleavedZb: return "InterleavedZeroBubble";
    case ScheduleKind::ZbV: return "ZBVZeroBubble";
    case ScheduleKind::DualPipeV: return "DualPipeV";
    case ScheduleKind::ZbH1:
    case ScheduleKind::ZbH2: return "";
  }
  return "";
}

}  // namespace stagecut
