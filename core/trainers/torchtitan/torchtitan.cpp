#include "core/trainers/torchtitan/torchtitan.h"

#include <fmt/core.h>

#include "core/step/mesh.h"
#include "core/trainers/breakage.h"
#include "core/trainers/pytorch/schedules.h"

namespace stagecut {
namespace {

std::optional<std::string> unmet_torchtitan_feature_rule(Feature feature, const Graph& /*graph*/, const Plan& plan) {
  const SearchOptions& search = plan.request.search;
  const int tensor_parallel = plan.setup.shards / search.context_parallel;
  if (feature == Feature::TensorOverlap && !search.sequence_parallel) return "--sequence-parallel";
  if (feature == Feature::ExpertShards && search.expert_shards != 1 && search.expert_shards != tensor_parallel)
    return fmt::format("1 or {}", tensor_parallel);
  if (feature == Feature::ExpertShards && search.expert_parallel == 1 && search.expert_shards != tensor_parallel)
    return "--expert-parallel";
  if (feature == Feature::DeepEp && mesh_of(plan.request, plan.setup).expert_shards.size > 1)
    return "--expert-shards 1";
  return std::nullopt;
}

/// FSDP2 prefetches, and PyTorch's pipelines never wait for a send. Under a pipeline FSDP2 keeps a stage's weights
/// gathered and its gradients whole until the last micro-batch, so only what the optimizer holds stays sharded.
void adjust_torchtitan_habits(const Graph& /*graph*/, const Request& request, const Setup& setup, Habits& habits) {
  habits.overlap.replica = true;
  habits.overlap.pipeline = true;
  if (setup.stages > 1) habits.zero = std::min(request.zero, 1);
}

std::vector<Problem> torchtitan_refusals(const TrainerDef& trainer, const PlanView& view) {
  const Request& request = view.plan.request;
  const Setup& setup = view.plan.setup;
  const int tensor_parallel = setup.shards / request.search.context_parallel;
  std::vector<Problem> problems;
  require_balanced_context(trainer, view, tensor_parallel, problems);
  if (const auto& spec = view.graph.transformer; spec && spec->key_value_heads % tensor_parallel != 0) {
    problems.push_back({Severity::Error, Code::TrainerSharding,
                        fmt::format("torchtitan cannot divide {} among {} shards.",
                                    counted(spec->key_value_heads, "key-value head"), tensor_parallel)});
  }
  if (request.zero == 0 && setup.shards % request.search.expert_parallel != 0) {
    problems.push_back({Severity::Error, Code::TrainerZero,
                        "torchtitan spreads experts only over replicas that are sharded, so add --zero 2."});
  }
  return problems;
}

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
  if (view.plan.setup.stages > 1 && view.plan.request.weight_copies() > 1 && view.plan.request.zero > 1) {
    problems.push_back({Severity::Note, Code::TrainerHoldsWhole,
                        "Under a pipeline, torchtitan holds a stage's whole weights and fp32 gradients whatever the "
                        "ZeRO level, and the figures count that."});
  }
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
          .features = {Feature::Fp8, Feature::Fp32Gradients, Feature::ReplicaOverlap, Feature::TensorOverlap,
                       Feature::PipelineOverlap, Feature::DeepEp, Feature::ExpertShards},
          .unmet_feature_rule = unmet_torchtitan_feature_rule,
          .adjust_habits = adjust_torchtitan_habits,
          .layer_freedom = {.norm = true},
          .cut_errors = torchtitan_refusals,
          .breakage = torchtitan_breakage,
          .split_forms = {"torchtitan's module lists"},
          .read_loose_split = read_module_lists,
          .read_launch = read_torchtitan_launch,
          .exports = {{"torchtitan", "torchtitan module lists", ".toml", torchtitan_config}}};
}

}  // namespace stagecut
