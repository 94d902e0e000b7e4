#include "core/base/lists.h"
#include "core/trainers/find_launch.h"
#include "core/trainers/megatron/forms.h"

namespace stagecut {
namespace {

/// It has no way to state an uneven split.
Dialect nemo_dialect() {
  return {.spellings = {{"seq_length", "model.encoder_seq_length"},
                        {"micro_batch_size", "model.micro_batch_size"},
                        {"global_batch_size", "model.global_batch_size"},
                        {"tensor_model_parallel_size", "model.tensor_model_parallel_size"},
                        {"pipeline_model_parallel_size", "model.pipeline_model_parallel_size"},
                        {"context_parallel_size", "model.context_parallel_size"},
                        {"expert_model_parallel_size", "model.expert_model_parallel_size"},
                        {"sequence_parallel", "model.sequence_parallel"},
                        {"num_virtual_stages_per_pipeline_rank", "model.virtual_pipeline_model_parallel_size"},
                        {"recompute_granularity", "model.activations_checkpoint_granularity"},
                        {"recompute_method", "model.activations_checkpoint_method"},
                        {"recompute_num_layers", "model.activations_checkpoint_num_layers"},
                        {"tp_comm_overlap", "model.ub_tp_comm_overlap"},
                        {"no_overlap_p2p_communication", "model.overlap_p2p_comm", true},
                        {"overlap_grad_reduce", "model.optim.overlap_grad_sync"},
                        {"overlap_param_gather", "model.optim.overlap_param_sync"},
                        {"disable_bias_linear", "model.bias", true},
                        {"add_qkv_bias", "model.qkv_bias"},
                        {"vocab_size", "model.override_vocab_size"}},
          .defaults = {{"group_query_attention", "true"}, {"no_overlap_p2p_communication", "true"}}};
}

void prepare_nemo(SettingsReader& in) {
  nemo_dialect().prepare(in);
  const std::string precision = in.choice("trainer.precision", "bf16* 16* 32*", "bf16");
  in.set_default(precision.starts_with("bf16") ? "bf16" : "fp16", precision.starts_with("32") ? "false" : "true");
  const std::string optimizer = in.word("optim.name", "fused_adam");
  in.set_default("use_distributed_optimizer", matches_any("*distributed*", optimizer) ? "true" : "false");
  in.set_default("grad_reduce_in_bf16", in.word("optim.grad_sync_dtype") == "bf16" ? "true" : "false");
  const std::string activation = in.word("activation");
  in.set_default(activation.ends_with("swiglu") ? "swiglu" : "quick_geglu",
                 activation.ends_with("glu") ? "true" : "false");
  in.set_default("squared_relu", activation == "squared-relu" ? "true" : "false");
  if (in.word("tokenizer.type") == "gpt2bpetokenizer") in.set_default("vocab_size", "50257");
}

Launch read_nemo(SettingsReader& in) {
  Launch launch = read_megatron(in);
  if (in.word("peft.peft_scheme") == "lora") {
    launch.request.graph.lora_rank = in.size("lora_tuning.adapter_dim").value_or(32);
    in.caution("lora_tuning.target_modules", "every linear weight has an adapter in this plan");
  }
  return launch;
}

}  // namespace

LaunchForm nemo_form() {
  LaunchForm form = form_in<nemo_dialect>("a NeMo configuration");
  form.recognises = [](const Settings& settings) {
    return mentions(settings, "encoder_seq_length trainer.num_nodes trainer.devices") &&
           mentions(settings, "model.micro_batch_size model.*_model_parallel_size");
  };
  form.prepare = prepare_nemo;
  form.read = read_nemo;
  form.write = [](const PlanView& view, const Settings& settings) {
    std::vector<ChangeGroup> groups = nemo_dialect().write(view, settings);
    const Precision precision = view.plan.request.graph.precision;
    const std::string_view half = precision == Precision::Fp16 ? "16" : "bf16";
    groups.push_back({word_change("trainer.precision", precision == Precision::Fp32 ? "32" : half)});
    groups.push_back({switch_change("model.fp8", precision == Precision::Fp8)});
    return groups;
  };
  append(form.unmodelled, std::vector<Unmodelled>{{"megatron_amp_o2", kNeedsMore, "true"},
                                                  {"fsdp", kNeedsLess},
                                                  {"transformer_block_type", kOtherModel, "pre_ln"},
                                                  {"accumulate_grad_batches", kDiffers, "1"}});
  form.harmless.emplace_back(
      "defaults hydra.* run.* name trainer.* exp_manager.* model.data.* model.tokenizer.* model.optim.* "
      "model.nsys_profile.* model.peft.* restore_* resume_* mcore_gpt pre_process post_process native_amp_* grad_* "
      "gradient_as_bucket_view transformer_engine fp8_* use_flash_attention batch_p2p_comm ub_* attention_type "
      "normalize_attention_scores apex_* gc_* sharp fsdp_*");
  form.model_names = "run.name";
  return form;
}

}  // namespace stagecut
