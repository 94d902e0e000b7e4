#include "core/trainers/deepspeed/deepspeed.h"

#include <fmt/core.h>

#include "core/trainers/breakage.h"
#include "core/trainers/launch_sizes.h"

namespace stagecut {
namespace {

std::optional<std::string> unmet_deepspeed_feature_rule(Feature feature, const Graph& /*graph*/, const Plan& plan) {
  const Request& request = plan.request;
  if (feature == Feature::Offload && request.optimizer != Optimizer::Adam) return "Adam";
  if (feature == Feature::Offload && request.zero == 0 && plan.setup.replicas > 1) return "--zero 1";
  if (feature != Feature::Fp32Gradients || request.graph.precision == Precision::Fp32) return std::nullopt;
  if (request.graph.precision == Precision::Fp16) return "bf16 weights";
  return request.zero == 1 || plan.setup.replicas == 1 ? std::nullopt : std::optional<std::string>("--zero 1");
}

/// It accumulates gradients in the weights' own type unless it is told otherwise. In bf16, it shards the optimizer even
/// at stage 0.
void adjust_deepspeed_habits(const Graph& graph, const Request& request, const Setup& /*setup*/, Habits& habits) {
  habits.gradients = request.gradients.value_or(Width::Half);
  if (weight_type(graph) == DType::BFloat16) habits.zero = std::max(habits.zero, 1);
}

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
          .release = "0.19.6",
          .schedules = {ScheduleKind::OneFOneB},
          .zero_levels = {0, 1},
          .recompute = {Recompute::None, Recompute::Full},
          .features = {Feature::Fp32Gradients, Feature::HalfGradients, Feature::Offload},
          .unmet_feature_rule = unmet_deepspeed_feature_rule,
          .adjust_habits = adjust_deepspeed_habits,
          .layer_freedom = {.norm = true},
          .breakage = deepspeed_breakage,
          .split_forms = {"DeepSpeed's parts"},
          .read_split = read_deepspeed_parts,
          .launch_forms = {deepspeed_form()},
          .exports = {{"deepspeed", "DeepSpeed parts", ".py", deepspeed_module}}};
}

}  // namespace stagecut
