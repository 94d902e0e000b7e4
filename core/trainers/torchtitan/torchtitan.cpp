#include "core/trainers/torchtitan/torchtitan.h"

#include <fmt/core.h>

#include "core/trainers/breakage.h"
#include "core/trainers/pytorch/schedules.h"

namespace stagecut {
namespace {

std::vector<Problem> torchtitan_breakage(const TrainerDef& trainer, const PlanView& view) {
  const Graph& graph = view.graph;
  std::vector<Problem> problems;
  warn_of_several_stacks(trainer, graph, problems);
  warn_of_skips(trainer, view, problems);
  if (const Crossing tied = tied_weights(view)) {
    problems.push_back(warning_about(
        graph, tied, Code::TrainerTiedWeight,
        fmt::format("torchtitan does not tie {} across stages, so each stage would train its own copy.", tied.names)));
  }
  const SearchOptions& search = view.plan.request.search;
  if (view.plan.setup.shards > search.context_parallel && !search.sequence_parallel) {
    problems.push_back(
        {Severity::Warning, Code::TrainerSequenceParallel,
         "torchtitan uses sequence parallelism along with tensor parallelism by default. Add --sequence-parallel for "
         "figures that match."});
  }
  return problems;
}

}  // namespace

TrainerDef torchtitan_trainer() {
  using enum ScheduleKind;
  return {.name = "torchtitan",
          .title = "torchtitan",
          .schedules = {GPipe, OneFOneB, Interleaved, LoopedBfs, InterleavedZb, ZbV, DualPipeV},
          .own_schedule = true,
          .unmet_batch_rule = unmet_torch_batch_rule,
          .searches = {SearchKind::Megatron},
          .sequence_parallel = true,
          .context_parallel = true,
          .expert_parallel = true,
          .zero_levels = {0, 2, 3},
          .recompute = {Recompute::None, Recompute::Selective, Recompute::Full},
          .layer_freedom = {.norm = true},
          .breakage = torchtitan_breakage,
          .split_forms = {"torchtitan's module lists"},
          .read_loose_split = read_module_lists,
          .read_launch = read_torchtitan_launch,
          .exports = {{"torchtitan", "torchtitan module lists", ".toml", torchtitan_config}}};
}

}  // namespace stagecut
