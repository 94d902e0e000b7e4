#include "core/base/lists.h"
#include "core/trainers/launch_sizes.h"
#include "core/trainers/megatron/megatron.h"

namespace stagecut {
namespace {

/// A flag with a number, or else a change that removes the flag.
Change size_if(bool is_given, std::string name, int64_t size) {
  return is_given ? size_change(std::move(name), size) : word_change(std::move(name), "");
}

/// States the split in the simplest of Megatron's three ways: an even split needs no flag, one that differs only at the
/// ends gives the first and the last stage's layers, and any other needs a layout. The flags of the other ways are
/// removed, because Megatron refuses a mix.
ChangeGroup split_changes(const PlanView& view, bool wants_layout) {
  const Setup& setup = view.plan.setup;
  const LayerSplit split = layer_form(view.graph, view.plan, {.mtp = true}).split;
  const std::vector<int>& counts = split.counts;
  const auto are_equal = [](std::span<const int> list) {
    return std::ranges::adjacent_find(list, std::not_equal_to()) == list.end();
  };
  const bool is_plain = !wants_layout && split.mtp_piece.value_or(setup.pieces() - 1) == setup.pieces() - 1;
  const bool is_even = setup.pieces() == 1 || (is_plain && are_equal(counts));
  const bool by_ends = !is_even && is_plain && setup.chunks == 1 && std::ranges::min(counts) > 0 &&
                       are_equal(std::span(counts).subspan(1, counts.size() - 2));
  return {size_change("pipeline_model_parallel_size", setup.stages, 1),
          word_change("pipeline_model_parallel_layout", is_even || by_ends ? "" : layout_string(split)),
          size_if(by_ends, "decoder_first_pipeline_num_layers", counts.front()),
          size_if(by_ends, "decoder_last_pipeline_num_layers", counts.back()),
          size_if(is_even && setup.chunks > 1, "num_virtual_stages_per_pipeline_rank", setup.chunks),
          word_change("num_layers_per_virtual_pipeline_stage", ""),
          switch_change("account_for_embedding_in_pipeline_split", false),
          switch_change("account_for_loss_in_pipeline_split", false)};
}

/// Full recomputation is "uniform" in units of one layer if it covers every layer, and otherwise "block" with a count.
ChangeGroup recompute_changes(const PlanView& view, const LaunchSizes& sizes) {
  const Request& request = view.plan.request;
  const int most = view.plan.setup.training ? std::ranges::max(sizes.recomputed) : 0;
  // A count that covers every layer stays a count, as the user gave it.
  const bool is_uniform = sizes.recomputes_all && request.recompute_layers.empty();
  const int count = request.recompute_layers.size() == 1 ? request.recompute_layers[0] : most;
  const bool is_selective = most == 0 && view.plan.setup.training && request.recomputes_modules();
  const bool names_modules = is_selective && !request.recompute_modules.empty();
  std::string_view method = is_uniform ? "uniform" : "block";
  if (most == 0) method = "";
  std::string_view granularity = most > 0 ? "full" : "";
  if (is_selective) granularity = "selective";
  return {word_change("recompute_granularity", granularity),
          word_change("recompute_method", method),
          size_if(most > 0, "recompute_num_layers", is_uniform ? 1 : count),
          {"recompute_modules", names_modules ? SettingValue::words(request.recompute_modules) : SettingValue(),
           !names_modules},
          switch_change("recompute_activations", false),
          switch_change("checkpoint_activations", false),
          switch_change("moe_layer_recompute", false)};
}

std::vector<ChangeGroup> precision_changes(const Plan& plan, DType weights) {
  const bool fp8 = uses(plan, Feature::Fp8);
  ChangeGroup products = {word_change("fp8_format", fp8 ? "hybrid" : "")};
  // The default recipe, delayed scaling, is the one that is priced, but it refuses these two.
  const Strings& modules = plan.request.recompute_modules;
  const bool refuses_delay = fp8 && (contains(modules, "layernorm") || contains(modules, "moe_act"));
  if (refuses_delay) products.push_back(word_change("fp8_recipe", "tensorwise"));
  if (!fp8) products.push_back(switch_change("fp8_param_gather", false));
  const bool is_half = plan.setup.habits.gradients == Width::Half;
  const bool trains = plan.setup.training;
  ChangeGroup gradients = {
      switch_change("grad_reduce_in_bf16", trains && weights == DType::BFloat16 && is_half),
      switch_change("accumulate_allreduce_grads_in_fp32", trains && weights == DType::Float16 && !is_half)};
  if (!is_half) gradients.push_back(word_change("main_grads_dtype", "fp32", "fp32"));
  return {{switch_change("bf16", weights == DType::BFloat16), switch_change("fp16", weights == DType::Float16)},
          products,
          gradients};
}

std::vector<ChangeGroup> optimizer_changes(const Plan& plan) {
  const bool has_half_state = uses(plan, Feature::HalfOptimizerState);
  const bool is_precision_aware = uses(plan, Feature::Offload) || has_half_state;
  const bool is_distributed = plan.request.zero > 0 || is_precision_aware;
  const bool overlaps = plan.setup.training && plan.request.overlap.value_or(Overlap()).replica;
  return {{word_change("optimizer", plan.request.optimizer == Optimizer::Sgd ? "sgd" : "adam", "adam")},
          {switch_change("use_distributed_optimizer", is_distributed)},
          {switch_change("use_precision_aware_optimizer", is_precision_aware),
           word_change("exp_avg_dtype", has_half_state ? "bf16" : ""),
           word_change("exp_avg_sq_dtype", has_half_state ? "bf16" : ""),
           switch_change("optimizer_cpu_offload", uses(plan, Feature::Offload))},
          {switch_change("overlap_grad_reduce", overlaps),
           switch_change("overlap_param_gather", overlaps && is_distributed)}};
}

std::vector<ChangeGroup> overlap_changes(const Plan& plan) {
  const bool sends_block = plan.setup.chunks > 1 && !plan.setup.habits.overlap.pipeline;
  return {{switch_change("tp_comm_overlap", uses(plan, Feature::TensorOverlap))},
          {switch_change("overlap_moe_expert_parallel_comm", uses(plan, Feature::ExpertOverlap))},
          {switch_change("no_overlap_p2p_communication", sends_block)}};
}

/// The kernels that the plan counts on.
std::vector<ChangeGroup> kernel_changes(const Graph& graph, const Plan& plan) {
  if (!graph.transformer) return {};
  std::vector<ChangeGroup> groups = {
      {word_change("attention_backend", plan.request.graph.attention == AttentionKind::Eager ? "unfused" : "")},
      {switch_change("cross_entropy_loss_fusion", !plan.request.graph.unfused_loss)}};
  if (graph.transformer->experts.count == 0) return groups;
  groups.push_back({switch_change("moe_grouped_gemm", true), switch_change("moe_permute_fusion", true)});
  if (uses(plan, Feature::DeepEp)) {
    groups.push_back({word_change("moe_token_dispatcher_type", "flex"),
                      word_change("moe_flex_dispatcher_backend", "deepep"), word_change("moe_router_dtype", "fp32")});
  } else {
    groups.push_back({word_change("moe_token_dispatcher_type", "alltoall"), switch_change("moe_enable_deepep", false)});
  }
  return groups;
}

}  // namespace

std::vector<ChangeGroup> megatron_changes(const PlanView& view, bool wants_layout) {
  const Graph& graph = view.graph;
  const Setup& setup = view.plan.setup;
  const LaunchSizes sizes = launch_sizes(view);
  const bool has_experts = std::ranges::any_of(graph.tensors, &Tensor::experts);
  const int round_size = setup.round_size.value_or(setup.stages);
  std::vector<ChangeGroup> groups = {
      {size_if(has_mtp(graph), "mtp_num_layers", 1)},
      split_changes(view, wants_layout),
      {size_if(round_size != setup.stages, "microbatch_group_size_per_virtual_pipeline_stage", round_size)},
      {size_change("tensor_model_parallel_size", sizes.tensor_parallel, 1)},
      {switch_change("sequence_parallel", sizes.sequence_parallel)},
      {size_change("context_parallel_size", sizes.context_parallel, 1)},
      {size_change("expert_model_parallel_size", sizes.expert_parallel, 1)}};
  if (has_experts && (sizes.expert_parallel > 1 || sizes.tensor_parallel > 1 || uses(view.plan, Feature::ExpertShards)))
    groups.push_back({size_change("expert_tensor_parallel_size", sizes.expert_tensor_parallel)});
  groups.push_back({size_change("micro_batch_size", sizes.micro_batch)});
  groups.push_back({size_change("global_batch_size", sizes.global_batch)});
  if (graph.dims.contains("sequence")) groups.push_back({size_change("seq_length", graph.dims.at("sequence"))});
  append(groups, precision_changes(view.plan, sizes.precision));
  append(groups, kernel_changes(graph, view.plan));
  append(groups, optimizer_changes(view.plan));
  append(groups, overlap_changes(view.plan));
  groups.push_back(recompute_changes(view, sizes));
  return groups;
}

std::optional<Change> megatron_environment(const Setup& setup) {
  if (setup.shards == 1) return std::nullopt;
  return Change{.name = "env.cuda_device_max_connections",
                .value = SettingValue::number(1),
                .spelling = "export CUDA_DEVICE_MAX_CONNECTIONS="};
}

}  // namespace stagecut
