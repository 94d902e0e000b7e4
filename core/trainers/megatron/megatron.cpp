#include "core/trainers/megatron/megatron.h"

#include <fmt/core.h>

#include "core/base/lists.h"
#include "core/step/modules.h"
#include "core/trainers/breakage.h"
#include "core/trainers/launch_sizes.h"

namespace stagecut {
namespace {

std::optional<std::string> unmet_megatron_batch_rule(ScheduleKind kind, int stages, int count) {
  return kind == ScheduleKind::Interleaved ? unmet_batch_for_each_stage(stages, count) : std::nullopt;
}

/// Megatron calls a round a group of micro-batches. The last may be smaller than the others, but every round needs at
/// least as many micro-batches as there are stages.
bool allows_round_size(int size, int stages, int count) {
  return size >= stages && size <= count && (count % size == 0 || count % size >= stages);
}

/// The smallest round that Megatron allows, which is the one that holds the fewest activations.
std::optional<int> smallest_round_size(int stages, int count) {
  for (int size = stages; size <= count; ++size) {
    if (allows_round_size(size, stages, count)) return size;
  }
  return std::nullopt;
}

std::optional<std::string> unmet_expert_overlap_rule(const Plan& plan) {
  const Request& request = plan.request;
  if (plan.setup.stages > 1 && plan.setup.chunks == 1) return "several chunks";
  if (request.graph.precision == Precision::Fp32) return "16-bit weights";
  if (request.recompute == Recompute::Full || request.recompute == Recompute::Auto ||
      !request.recompute_layers.empty() || contains(request.recompute_modules, "moe"))
    return "experts that are not recomputed";
  return std::nullopt;
}

/// From `validate_args`, `TransformerConfig` and `OptimizerConfig`.
std::optional<std::string> unmet_megatron_feature_rule(Feature feature, const Graph& /*graph*/, const Plan& plan) {
  const Request& request = plan.request;
  const auto is_its_own = [](const std::string& module) { return contains(module_names(), module); };

  const bool changes_optimizer = feature == Feature::Offload || feature == Feature::HalfOptimizerState;
  if (changes_optimizer && request.optimizer != Optimizer::Adam) return "Adam";
  if (changes_optimizer && request.weight_copies() > 1 && request.zero == 0) return "--zero 1";
  if (feature == Feature::TensorOverlap && !plan.setup.sequence_parallel) return "--sequence-parallel";
  if (feature == Feature::PipelineOverlap && plan.setup.chunks == 1) return "several chunks";
  if (feature == Feature::RecomputeModules && !std::ranges::all_of(request.recompute_modules, is_its_own))
    return "its own names";
  if (feature == Feature::RoundSize &&
      !allows_round_size(*request.round_size, plan.setup.stages, plan.setup.micro_batches)) {
    return fmt::format("at least {} of the {} micro-batches in every round, the last too,", plan.setup.stages,
                       plan.setup.micro_batches);
  }
  return feature == Feature::ExpertOverlap ? unmet_expert_overlap_rule(plan) : std::nullopt;
}

void adjust_megatron_habits(const Graph& graph, const Request& request, const Setup& setup, Habits& habits) {
  habits.holds_scores = request.graph.attention == AttentionKind::Eager;  // in its GlobalMemoryBuffer
  // With two stages, it cannot interleave without overlapping its sends.
  if (!request.overlap || setup.stages == 2) habits.overlap.pipeline = setup.chunks > 1;
  if (!request.gradients && weight_type(graph) == DType::Float16) habits.gradients = Width::Half;
}

std::vector<Problem> megatron_refusals(const TrainerDef& trainer, const PlanView& view) {
  const Request& request = view.plan.request;
  std::vector<Problem> problems;
  require_balanced_context(trainer, view, 1, problems);
  if (request.search.context_parallel > 1 && request.graph.attention == AttentionKind::Eager) {
    problems.push_back(
        {Severity::Error, Code::TrainerSharding, "Megatron-LM has context parallelism only with --attention flash."});
  }
  const Setup& setup = view.plan.setup;
  const int tensor_parallel = setup.shards / request.search.context_parallel;
  const auto& spec = view.graph.transformer;
  const int ways = spec && spec->has(Mixer::DeltaNet) ? setup.shards : tensor_parallel;
  if (spec && (spec->has(Mixer::Mamba2) || spec->has(Mixer::DeltaNet)) && spec->recurrence.groups % ways != 0) {
    problems.push_back({Severity::Error, Code::TrainerSharding,
                        fmt::format("Megatron-LM cannot divide {} of recurrent heads among {} shards.",
                                    counted(spec->recurrence.groups, "group"), ways)});
  }
  const std::optional<int> mtp_piece =
      has_mtp(view.graph) ? layer_form(view.graph, view.plan, trainer.layer_freedom).split.mtp_piece : std::nullopt;
  if (mtp_piece && *mtp_piece < setup.pieces() - setup.stages) {
    problems.push_back(
        {Severity::Error,
         Code::TrainerCut,
         fmt::format("Megatron-LM runs multi-token prediction only in a stage's last chunk, but the plan "
                     "puts it on {}.",
                     piece_name(setup, PieceId{*mtp_piece})),
         {},
         {PieceId{*mtp_piece}}});
  }
  if (mtp_piece && !view.graph.transformer->names.positions.empty()) {
    problems.push_back({Severity::Error, Code::TrainerSetting,
                        "Megatron-LM cannot add multi-token prediction to a model with learned positions."});
  }
  return problems;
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
          .release = "commit d98e8a64dd (2026-08-22)",
          .schedules = {ScheduleKind::OneFOneB, ScheduleKind::Interleaved},
          .interleaves_one_stage = false,
          .unmet_batch_rule = unmet_megatron_batch_rule,
          .searches = {SearchKind::Megatron},
          .sequence_parallel = true,
          .context_parallel = true,
          .expert_parallel = true,
          .experts_need_sequence_parallel = true,
          .zero_levels = {0, 1},
          .recompute = {Recompute::None, Recompute::Selective, Recompute::Full},
          .recompute_count = true,
          .features = every_feature(),
          .unmet_feature_rule = unmet_megatron_feature_rule,
          .adjust_habits = adjust_megatron_habits,
          .usual_round_size = smallest_round_size,
          .has_measured_runs = true,
          .allows_empty_stage = true,
          .layer_freedom = {.mtp = true},
          .cut_errors = megatron_refusals,
          .breakage = megatron_breakage,
          .split_forms = {"a Megatron layout"},
          .launch_forms = megatron_forms(),
          .exports = {{"megatron", "Megatron-LM flags", ".sh", megatron_flags}}};
}

}  // namespace stagecut
