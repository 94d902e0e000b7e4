#include "core/base/lists.h"
#include "core/trainers/find_launch.h"
#include "core/trainers/megatron/forms.h"

namespace stagecut {
namespace {

Dialect bridge_dialect() {
  return {
      .spellings = {{"micro_batch_size", "train.micro_batch_size"},
                    {"global_batch_size", "train.global_batch_size"},
                    {"num_virtual_stages_per_pipeline_rank", "model.virtual_pipeline_model_parallel_size"},
                    {"decoder_first_pipeline_num_layers", "model.num_layers_in_first_pipeline_stage"},
                    {"decoder_last_pipeline_num_layers", "model.num_layers_in_last_pipeline_stage"},
                    {"microbatch_group_size_per_virtual_pipeline_stage", "model.microbatch_group_size_per_vp_stage"},
                    {"no_overlap_p2p_communication", "model.overlap_p2p_comm", true},
                    {"fp8_format", "model.fp8"},
                    {"grad_reduce_in_bf16", "ddp.grad_reduce_in_fp32", true},
                    {"overlap_grad_reduce", "ddp.overlap_grad_reduce"},
                    {"overlap_param_gather", "ddp.overlap_param_gather"},
                    {"optimizer", "optimizer.optimizer"},
                    {"use_distributed_optimizer", "optimizer.use_distributed_optimizer"},
                    {"use_precision_aware_optimizer", "optimizer.use_precision_aware_optimizer"},
                    {"optimizer_cpu_offload", "optimizer.optimizer_cpu_offload"}},
      .defaults = {{"bf16", "true"},
                   {"group_query_attention", "true"},
                   {"cross_entropy_loss_fusion", "true"},
                   {"use_distributed_optimizer", "true"},
                   {"overlap_grad_reduce", "true"},
                   {"overlap_param_gather", "true"}},
      .section = "model."};
}

/// `mixed_precision` names a recipe, such as bf16_with_fp8_current_scaling_mixed, which overrides the model's own
/// types.
Launch read_bridge(SettingsReader& in) {
  if (in.is_on("fp16")) in.set_default("bf16", "false");
  Launch launch = read_megatron(in);
  GraphOptions& graph = launch.request.graph;
  const std::string recipe = in.choice("mixed_precision", "*bf16* *fp16* *fp8* *fp4*");
  if (!recipe.empty()) graph.precision = recipe.starts_with("fp16") ? Precision::Fp16 : Precision::Bf16;
  if (matches_any("*fp8*", recipe)) graph.precision = Precision::Fp8;
  if (matches_any("*fp4*", recipe)) in.caution("mixed_precision", "the products are not priced in FP4");
  graph.lora_rank = in.size("peft.dim").value_or(0);
  if (graph.lora_rank > 0) in.caution("peft.target_modules", "every linear weight has an adapter in this plan");
  if (in.peek("_target_") == nullptr)
    in.assume(
        "It overrides a recipe that is written in Python, so whatever it does not set is taken to be the default.");
  return launch;
}

std::vector<ChangeGroup> write_bridge(const PlanView& view, const Settings& settings) {
  std::vector<ChangeGroup> groups = bridge_dialect().write(view, settings);
  const Setting* recipe = settings.find("mixed_precision");
  if (recipe == nullptr || recipe->value.is_null()) return groups;
  for (ChangeGroup& group : groups)
    std::erase_if(group,
                  [](const Change& change) { return matches_any("model.bf16 model.fp16 model.fp8*", change.name); });
  const Precision precision = view.plan.request.graph.precision;
  if (precision == Precision::Fp32) return groups;
  std::string_view name = precision == Precision::Fp16 ? "fp16_mixed" : "bf16_mixed";
  if (precision == Precision::Fp8) name = "bf16_with_fp8_delayed_scaling_mixed";
  groups.push_back({word_change("mixed_precision", name)});
  return groups;
}

}  // namespace

LaunchForm bridge_form() {
  LaunchForm form = form_in<bridge_dialect>("a Megatron Bridge configuration");
  form.recognises = [](const Settings& settings) {
    return mentions(settings,
                    "model.*_model_parallel_size model.pipeline_model_parallel_layout train.global_batch_size");
  };
  form.read = read_bridge;
  form.write = write_bridge;
  form.harmless.emplace_back(
      "*_target_ *_call_ *_args_ *_name_ checkpoint.* logger.* dataset.* tokenizer.* scheduler.* rng.* dist.* ft.* "
      "straggler.* nvrx_* profiling.* rerun_state_machine.* inprocess_restart.* validation.* peft.* "
      "*generation_config.* *_dtype hf_model_id parallel_output *batch_p2p_* deallocate_pipeline_outputs "
      "scatter_embedding_* *bucket* average_in_collective use_te_* should_pad_vocab *_init_* "
      "*perform_initialization async_tensor_* store_param_* cpu_offloading_* *_multi_head_attention "
      "*_dot_product_attention optimizer.use_* tp_only_amax_red");
  form.model_names = "hf_model_id";
  return form;
}

}  // namespace stagecut
