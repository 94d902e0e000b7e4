#include "core/trainers/table.h"

#include "core/base/error.h"
#include "core/base/lists.h"
#include "core/trainers/deepspeed/deepspeed.h"
#include "core/trainers/megatron/megatron.h"
#include "core/trainers/mindspore/mindspore.h"
#include "core/trainers/pytorch/pytorch.h"
#include "core/trainers/torchtitan/torchtitan.h"

namespace stagecut {
namespace {

TrainerDef no_trainer() {
  return {.name = kNoTrainer,
          .title = "any trainer",
          .schedules = every_schedule(),
          .own_schedule = true,
          .searches = every_search(),
          .pins = true,
          .sequence_parallel = true,
          .context_parallel = true,
          .expert_parallel = true,
          .zero_levels = {0, 1, 2, 3},
          .recompute = {Recompute::None, Recompute::Selective, Recompute::Full, Recompute::Auto},
          .recompute_count = true,
          .recompute_per_piece = true,
          .features = every_feature()};
}

}  // namespace

std::span<const TrainerDef> trainers() {
  // Lists for the user follow this order, and so do the tries to read a label file.
  static const std::vector<TrainerDef> kTable = {
      no_trainer(),      megatron_trainer(),   deepspeed_trainer(),
      pytorch_trainer(), torchtitan_trainer(), mindspore_trainer(),
  };
  return kTable;
}

Strings trainer_names() {
  return mapped(trainers(), [](const TrainerDef& trainer) { return std::string(trainer.name); });
}

const TrainerDef& trainer_of(const Request& request) {
  const auto table = trainers();
  const auto found = std::ranges::find(table, request.trainer, &TrainerDef::name);
  if (found == table.end()) fail("'{}' is not a trainer", printable(request.trainer));
  return *found;
}

Habits habits_of(const Graph& graph, const Request& request, const Setup& setup) {
  Habits habits{.overlap = request.overlap.value_or(Overlap{}),
                .gradients = request.gradients.value_or(Width::Fp32),
                .cuts_towers = request.trainer == kNoTrainer || trainer_of(request).module_cuts.has_value(),
                .runs_empty_pieces = trainer_of(request).allows_empty_stage,
                .zero = request.zero};
  if (const auto adjust = trainer_of(request).adjust_habits) adjust(graph, request, setup, habits);
  return habits;
}

}  // namespace stagecut
