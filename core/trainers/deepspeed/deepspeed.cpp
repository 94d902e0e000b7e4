#include "core/trainers/deepspeed/deepspeed.h"

#include <fmt/core.h>

#include "core/trainers/breakage.h"

namespace stagecut {
namespace {

std::vector<Problem> deepspeed_breakage(const TrainerDef& trainer, const PlanView& view) {
  const Graph& graph = view.graph;
  std::vector<Problem> problems;
  warn_of_skips(trainer, view, problems);
  if (const Crossing tied = tied_weights(view)) {
    problems.push_back(warning_about(
        graph, tied, Code::TrainerTiedWeight,
        fmt::format("DeepSpeed keeps the copies of {} equal only if each layer that uses it is a TiedLayerSpec.",
                    tied.names)));
  }
  return problems;
}

}  // namespace

TrainerDef deepspeed_trainer() {
  return {.name = "deepspeed",
          .title = "DeepSpeed",
          .schedules = {ScheduleKind::OneFOneB},
          .zero_levels = {0, 1},
          .recompute = {Recompute::None, Recompute::Full},
          .layer_freedom = {.norm = true},
          .breakage = deepspeed_breakage,
          .split_forms = {"DeepSpeed's parts"},
          .read_split = read_deepspeed_parts,
          .exports = {{"deepspeed", "DeepSpeed parts", ".py", deepspeed_module}}};
}

}  // namespace stagecut
