#include "core/trainers/megatron/megatron.h"

#include <fmt/core.h>

#include "core/trainers/breakage.h"

namespace stagecut {
namespace {

std::optional<std::string> unmet_megatron_batch_rule(ScheduleKind kind, int stages, int count) {
  if (kind != ScheduleKind::Interleaved || count % stages == 0) return std::nullopt;
  return fmt::format("a multiple of its {} stages as the number of micro-batches", stages);
}

std::vector<Problem> megatron_breakage(const TrainerDef& trainer, const PlanView& view) {
  std::vector<Problem> problems;
  warn_of_several_stacks(trainer, view.graph, problems);
  warn_of_skips(trainer, view, problems);
  return problems;
}

}  // namespace

TrainerDef megatron_trainer() {
  return {.name = "megatron",
          .title = "Megatron-LM",
          .schedules = {ScheduleKind::OneFOneB, ScheduleKind::Interleaved},
          .interleaves_one_stage = false,
          .unmet_batch_rule = unmet_megatron_batch_rule,
          .searches = {SearchKind::Megatron},
          .sequence_parallel = true,
          .context_parallel = true,
          .expert_parallel = true,
          .zero_levels = {0, 1},
          .recompute = {Recompute::None, Recompute::Selective, Recompute::Full},
          .recompute_count = true,
          .allows_empty_stage = true,
          .layer_freedom = {.mtp = true},
          .breakage = megatron_breakage,
          .split_forms = {"a Megatron layout"},
          .read_split = read_megatron_flags,
          .read_launch = read_megatron_launch,
          .exports = {{"megatron", "Megatron-LM flags", ".sh", megatron_flags}}};
}

}  // namespace stagecut
