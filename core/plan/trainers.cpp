#include "core/plan/trainers.h"

#include <array>
#include <utility>

#include "core/base/lists.h"

namespace stagecut {
namespace {

std::array<TrainerTraits, 6> make_trainer_traits() {
  using enum ScheduleKind;
  using enum Recompute;
  const std::vector every_schedule = {GPipe, OneFOneB,      Interleaved, LoopedBfs, ZbH1,
                                      ZbH2,  InterleavedZb, ZbV,         DualPipeV};
  const std::vector every_search = {SearchKind::Dp, SearchKind::Megatron, SearchKind::Propagate, SearchKind::Recursive,
                                    SearchKind::Batch};
  return {{
      {.title = "any trainer",
       .schedules = every_schedule,
       .own_schedule = true,
       .searches = every_search,
       .pins = true,
       .sequence_parallel = true,
       .context_parallel = true,
       .expert_parallel = true,
       .cuts_by_layer = false,
       .cuts_inside_layers = true,
       .zero_levels = {0, 1, 2, 3},
       .recompute = {None, Selective, Full, Auto},
       .recompute_count = true,
       .recompute_per_piece = true},
      {.trainer = Trainer::Megatron,
       .title = "Megatron-LM",
       .schedules = {OneFOneB, Interleaved},
       .searches = {SearchKind::Megatron},
       .sequence_parallel = true,
       .context_parallel = true,
       .expert_parallel = true,
       .zero_levels = {0, 1},
       .recompute = {None, Selective, Full},
       .recompute_count = true},
      {.trainer = Trainer::DeepSpeed,
       .title = "DeepSpeed",
       .schedules = {OneFOneB},
       .zero_levels = {0, 1},
       .recompute = {None, Full}},
      // The schedules for which PyTorch has no class run from their CSV.
      {.trainer = Trainer::PyTorch,
       .title = "PyTorch",
       .schedules = every_schedule,
       .own_schedule = true,
       .cuts_inside_layers = true,
       .zero_levels = {0},
       .recompute = {None, Full, Auto},
       .recompute_count = true,
       .recompute_per_piece = true},
      {.trainer = Trainer::TorchTitan,
       .title = "torchtitan",
       .schedules = {GPipe, OneFOneB, Interleaved, LoopedBfs, InterleavedZb, ZbV, DualPipeV},
       .own_schedule = true,
       .searches = {SearchKind::Megatron},
       .sequence_parallel = true,
       .context_parallel = true,
       .expert_parallel = true,
       .zero_levels = {0, 2, 3},
       .recompute = {None, Selective, Full}},
      {.trainer = Trainer::MindSpore,
       .title = "MindSpore",
       .schedules = {GPipe, OneFOneB, Interleaved},
       .searches = every_search,
       .pins = true,
       .sequence_parallel = true,
       .context_parallel = true,
       .expert_parallel = true,
       .cuts_inside_layers = true,
       .zero_levels = {0, 1, 2, 3},
       .recompute = {None, Selective, Full, Auto},
       .recompute_count = true,
       .recompute_per_piece = true},
  }};
}

}  // namespace

const TrainerTraits& traits_of(Trainer trainer) {
  static const auto kTraits = make_trainer_traits();
  return kTraits[static_cast<int>(trainer)];
}

const TrainerTraits& mindformers_traits() {
  static const TrainerTraits kTraits = [] {
    TrainerTraits traits = traits_of(Trainer::MindSpore);
    traits.title = "MindFormers";
    traits.searches = {SearchKind::Megatron};
    traits.pins = traits.cuts_inside_layers = false;
    return traits;
  }();
  return kTraits;
}

}  // namespace stagecut
