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
  if (feature == Feature::TensorOverlap && !plan.setup.sequence_parallel) return "--sequence-parallel";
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
  require_balanced_context(trainer, view, setup.sequence_parallel ? tensor_parallel : 1, problems);
  if (const auto& spec = view.graph.transformer;
      spec && spec->has_attention() && spec->key_value_heads % tensor_parallel != 0) {
    problems.push_back({Severity::Error, Code::TrainerSharding,
                        fmt::format("torchtitan cannot divide {} among {} shards.",
                                    counted(spec->key_value_heads, "key-value head"), tensor_parallel)});
  }
  if (request.zero == 0 && setup.shards % request.search.expert_parallel != 0) {
    problems.push_back({Severity::Error, Code::TrainerZero,
                        "torchtitan spreads experts only over replicas that are sharded, so add --zero 2."});
  }
  const int64_t expert_shards = mesh_of(request, setup).expert_shards.size;
  if (!request.search.expert_shards && expert_shards != 1 && expert_shards != tensor_parallel) {
    problems.push_back(
        {Severity::Error, Code::TrainerSharding,
         fmt::format("torchtitan cannot split each expert over {} of {} shards, so add --expert-shards 1.",
                     expert_shards, tensor_parallel)});
  }
  if (request.graph.precision == Precision::Fp16) {
    problems.push_back(
        {Severity::Error, Code::TrainerSetting, "torchtitan does not train in fp16, so use --precision bf16."});
  }
  if (const Crossing tied = tied_weights(view)) {
    problems.push_back(warning_about(view.graph, tied, Code::TrainerTiedWeight,
                                     fmt::format("torchtitan refuses a pipeline whose stages share {}.", tied.names)));
    problems.back().severity = Severity::Error;
  }
  return problems;
}

std::vector<Problem> torchtitan_breakage(const TrainerDef& trainer, const PlanView& view) {
  const Graph& graph = view.graph;
  std::vector<Problem> problems;
  warn_of_several_stacks(trainer, graph, problems);
  warn_of_skips(trainer, view, problems);
  if (view.plan.setup.stages > 1 && view.plan.request.weight_copies() > 1 && view.plan.request.zero > 1) {
    problems.push_back({Severity::Note, Code::TrainerHoldsWhole,
                        "Under a pipeline, torchtitan holds a stage's whole weights and fp32 gradients whatever the "
                        "ZeRO level, and the figures count that."});
  }
  return problems;
}

std::vector<Problem> titan_toml_breakage(const TrainerDef& trainer, const PlanView& view) {
  std::vector<Problem> problems = torchtitan_breakage(trainer, view);
  if (view.plan.setup.shards > view.plan.request.search.context_parallel && !view.plan.setup.sequence_parallel) {
    problems.push_back(
        {Severity::Warning, Code::TrainerSequenceParallel,
         "torchtitan uses sequence parallelism along with tensor parallelism by default. Add --sequence-parallel for "
         "figures that match."});
  }
  return problems;
}

std::vector<Problem> titan_override_refusals(const TrainerDef& trainer, const PlanView& view) {
  std::vector<Problem> problems = torchtitan_refusals(trainer, view);
  const Request& request = view.plan.request;
  if (problems.empty() && request.search.expert_parallel > 1 &&
      mesh_of(request, view.plan.setup).expert_shards.size > 1) {
    problems.push_back({Severity::Error, Code::TrainerSharding,
                        "torchtitan no longer splits the experts that it spreads, so add --expert-shards 1."});
  }
  return problems;
}

}  // namespace

void narrow_to_titan_overrides(TrainerDef& trainer) {
  std::erase(trainer.features, Feature::Fp8);
  std::erase(trainer.features, Feature::DeepEp);
  trainer.cut_errors = titan_override_refusals;
  trainer.breakage = torchtitan_breakage;
}

TrainerDef torchtitan_trainer() {
  using enum ScheduleKind;
  return {.name = "torchtitan",
          .title = "torchtitan",
          .release = "commit b5bcd76c66 (2026-08-21), and v0.2.2 for TOML",
          .schedules = {GPipe, OneFOneB, Interleaved, LoopedBfs, InterleavedZb, ZbV, DualPipeV},
          .own_schedule = true,
          .interleaves_one_stage = false,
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
          .breakage = titan_toml_breakage,
          .split_forms = {"torchtitan's module lists"},
          .read_loose_split = read_module_lists,
          .launch_forms = torchtitan_forms(),
          .exports = {{"torchtitan", "torchtitan v0.2 TOML", ".toml", torchtitan_config},
                      {"torchtitan-overrides", "torchtitan overrides", ".sh", torchtitan_overrides,
                       narrow_to_titan_overrides}}};
}

}  // namespace stagecut
