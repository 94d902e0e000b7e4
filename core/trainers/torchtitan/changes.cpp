#include "core/base/lists.h"
#include "core/trainers/launch_sizes.h"
#include "core/trainers/pytorch/schedules.h"
#include "core/trainers/torchtitan/torchtitan.h"

namespace stagecut {
namespace {

using enum TitanRelease;

SettingValue titan_module_lists(const LayerForm& form, TitanRelease release) {
  const int pieces = length(form.split.counts);
  std::vector<SettingValue> lists;
  for (int piece = 0, layer = 0; piece < pieces; ++piece) {
    Strings modules;
    if (piece == 0) modules.emplace_back("tok_embeddings");
    for (int i = 0; i < form.split.counts[piece]; ++i) modules.push_back(fmt::format("layers.{}", layer++));
    if (piece == form.norm_piece.index) modules.emplace_back("norm");
    if (piece == pieces - 1) modules.emplace_back(release == Toml ? "output" : "lm_head");
    lists.push_back(SettingValue::words(modules));
  }
  return SettingValue::list(std::move(lists));
}

/// Without a pipeline, a pass takes the whole local batch, and the step adds up as many passes as it needs.
ChangeGroup titan_batches(const PlanView& view, const LaunchSizes& sizes, TitanRelease release) {
  const Setup& setup = view.plan.setup;
  const int per_round = setup.stages > 1 ? setup.micro_batches : 1;
  const auto sequence = view.graph.dims.find("sequence");
  const int64_t tokens = sequence == view.graph.dims.end() ? 1 : sequence->second;
  ChangeGroup changes;
  if (release == Toml) {
    changes = {size_change("training.local_batch_size", sizes.micro_batch * per_round),
               size_change("training.global_batch_size", sizes.global_batch),
               size_change("parallelism.pipeline_parallel_microbatch_size", sizes.micro_batch, 1)};
    changes[1].is_usual = per_round == setup.micro_batches;
  } else {
    changes = {
        size_change("training.num_tokens_per_microbatch_per_dp_rank", checked_multiply(sizes.micro_batch, tokens)),
        size_change("training.num_tokens_per_train_step", checked_multiply(sizes.global_batch, tokens)),
        size_change("parallelism.num_pp_microbatches", per_round)};
  }
  if (sequence != view.graph.dims.end())
    changes.push_back(size_change(release == Toml ? "training.seq_len" : "training.max_context_length", tokens));
  return changes;
}

ChangeGroup titan_replicas(const Setup& setup, const LaunchSizes& sizes) {
  ChangeGroup changes = {
      size_change("parallelism.data_parallel_replicate_degree", sizes.zero > 0 ? 1 : setup.replicas, 1),
      size_change("parallelism.data_parallel_shard_degree", sizes.zero > 0 ? setup.replicas : 1)};
  if (sizes.zero > 0)
    changes.push_back(word_change("parallelism.fsdp_reshard_after_forward", sizes.zero == 3 ? "always" : "never"));
  return changes;
}

ChangeGroup titan_pipeline(const PlanView& view, TitanRelease release, bool lists_modules) {
  const Setup& setup = view.plan.setup;
  const LayerForm form = layer_form(view.graph, view.plan, {.norm = true});
  const std::string_view schedule =
      setup.schedule_kind ? torch_schedule_name(setup.schedule_kind) : "PipelineScheduleMulti";
  const bool is_default_split = setup.schedule_kind && setup.chunks == default_chunks(*setup.schedule_kind) &&
                                form.norm_piece == setup.piece_ids().back() &&
                                form.split.counts == titan_layer_counts(length(view.graph.layers), setup.pieces());
  ChangeGroup changes = {size_change("parallelism.pipeline_parallel_degree", setup.stages, 1),
                         word_change("parallelism.pipeline_parallel_schedule", schedule, "1F1B")};
  if (!setup.schedule_kind)
    changes.push_back(word_change("parallelism.pipeline_parallel_schedule_csv", "schedule.csv"));
  changes.push_back(word_change("parallelism.pipeline_parallel_layers_per_stage", ""));
  if (lists_modules || !is_default_split)
    changes.push_back({"parallelism.module_fqns_per_model_part", titan_module_lists(form, release)});
  return changes;
}

ChangeGroup titan_fp8(const PlanView& view) {
  if (!uses(view.plan, Feature::Fp8)) return {{"model.converters", SettingValue::list({}), true}};
  const bool has_experts = std::ranges::any_of(view.graph.tensors, &Tensor::experts);
  Strings converters = {"quantize.linear.float8"};
  if (has_experts) converters.emplace_back("quantize.grouped_mm.float8");
  ChangeGroup changes = {{"model.converters", SettingValue::words(converters)},
                         {"quantize.linear.float8.filter_fqns", SettingValue::words({"output", "router.gate"})}};
  if (has_experts) changes.push_back({"quantize.grouped_mm.float8.fqns", SettingValue::words({"experts"})});
  return changes;
}

ChangeGroup titan_recomputation(const PlanView& view, const LaunchSizes& sizes, TitanRelease release) {
  std::string_view mode = view.plan.request.recompute == Recompute::Selective ? "selective" : "none";
  if (std::ranges::max(sizes.recomputed) > 0) mode = "full";
  if (release == Present)
    return {{.name = "activation_checkpoint",
             .value = SettingValue::of(std::string(mode)),
             .spelling = "activation-checkpoint:"}};
  ChangeGroup changes = {word_change("activation_checkpoint.mode", mode)};
  if (mode == "selective") changes.push_back(word_change("activation_checkpoint.selective_ac_option", "op"));
  return changes;
}

}  // namespace

std::vector<ChangeGroup> titan_changes(const PlanView& view, TitanRelease release, bool lists_modules) {
  const Plan& plan = view.plan;
  const LaunchSizes sizes = launch_sizes(view);
  const bool overlaps = uses(plan, Feature::TensorOverlap);
  std::vector<ChangeGroup> groups = {
      titan_batches(view, sizes, release),
      {word_change("training.mixed_precision_param", sizes.precision == DType::Float32 ? "float32" : "bfloat16",
                   "bfloat16")},
      titan_replicas(plan.setup, sizes),
      {size_change("parallelism.tensor_parallel_degree", sizes.tensor_parallel, 1)},
      {size_change("parallelism.context_parallel_degree", sizes.context_parallel, 1)},
      {size_change("parallelism.expert_parallel_degree", sizes.expert_parallel, 1)}};
  if (release == Toml) {
    groups.push_back({size_change("parallelism.expert_tensor_parallel_degree",
                                  sizes.expert_parallel > 1 ? sizes.expert_tensor_parallel : 1, 1)});
    groups.push_back({word_change("parallelism.expert_parallel_comm_backend",
                                  uses(plan, Feature::DeepEp) ? "deepep" : "standard", "standard")});
    groups.push_back({switch_change("parallelism.enable_async_tensor_parallel", overlaps)});
    groups.push_back(titan_fp8(view));
  } else {
    if (sizes.tensor_parallel > 1)
      groups.push_back({switch_change("parallelism.enable_sequence_parallel", sizes.sequence_parallel)});
    groups.push_back({switch_change("compile.enable_async_tensor_parallel", overlaps)});
    if (plan.setup.stages > 1 || sizes.expert_parallel > 1)
      groups.push_back({switch_change("training.disable_cuda_graphs", true)});
  }
  groups.push_back(titan_pipeline(view, release, lists_modules));
  // FP8's casts are fused only by the compiler, and overlapped tensor parallelism refuses to run without it.
  if (uses(plan, Feature::Fp8) || overlaps) groups.push_back({switch_change("compile.enable", true)});
  groups.push_back(titan_recomputation(view, sizes, release));
  return groups;
}

ChangeGroup as_titan_flags(const ChangeGroup& changes, TitanRelease release) {
  using enum SettingValue::Kind;
  ChangeGroup flags;
  for (Change change : changes) {
    // A file or a recipe may have said otherwise, so defaults are stated too.
    change.is_usual =
        change.value.is_null() || (release == Toml && change.value.kind == List && change.value.items.empty());
    SettingValue& value = change.value;
    if (value.kind == Switch) {
      std::string negated = change.name;
      negated.insert(negated.rfind('.') + 1, "no_");
      flags.push_back(switch_change(value.is_off() ? change.name : negated, false));
      if (value.is_off()) change.name = negated;
      value = SettingValue::on(true);
    } else if (value.kind == List && !change.is_usual) {
      value = SettingValue::words(mapped(value.as_rows(), [](const Strings& row) { return join(row, ","); }));
    }
    flags.push_back(std::move(change));
  }
  return flags;
}

}  // namespace stagecut
