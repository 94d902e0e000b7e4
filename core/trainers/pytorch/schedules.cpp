#include "core/trainers/pytorch/schedules.h"

#include <fmt/core.h>

#include "core/trainers/trainer.h"

namespace stagecut {

std::string_view torch_schedule_name(std::optional<ScheduleKind> kind) {
  if (!kind) return "";
  switch (*kind) {
    case ScheduleKind::GPipe: return "GPipe";
    case ScheduleKind::OneFOneB: return "1F1B";
    case ScheduleKind::Interleaved: return "Interleaved1F1B";
    case ScheduleKind::LoopedBfs: return "LoopedBFS";
    case ScheduleKind::InterleavedZb: return "InterleavedZeroBubble";
    case ScheduleKind::ZbV: return "ZBVZeroBubble";
    case ScheduleKind::DualPipeV: return "DualPipeV";
    case ScheduleKind::VHalf:
    case ScheduleKind::VMin:
    case ScheduleKind::Auto:
    case ScheduleKind::ZbH1:
    case ScheduleKind::ZbH2: return "";
  }
  return "";
}

std::optional<std::string> unmet_torch_batch_rule(ScheduleKind kind, int stages, int count) {
  using enum ScheduleKind;
  if (kind == OneFOneB) return unmet_batch_for_each_stage(stages, count);
  if (kind == DualPipeV && count < 2 * stages)
    return fmt::format("at least as many micro-batches as its {} pieces", 2 * stages);
  // The interleaved classes run floor(count / stages) rounds, at least one, which must be equal.
  if (const int rounds = std::max(1, count / stages);
      (kind == Interleaved || kind == InterleavedZb) && count % rounds != 0) {
    return fmt::format("micro-batches that divide evenly into its {} rounds", rounds);
  }
  return std::nullopt;
}

}  // namespace stagecut
