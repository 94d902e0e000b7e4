#include "core/trainers/megatron/forms.h"

#include "core/base/limits.h"
#include "core/base/lists.h"
#include "core/trainers/find_launch.h"
#include "core/trainers/megatron/megatron.h"

namespace stagecut {
namespace {

Dialect flag_dialect() {
  return {.section = "", .switches_take_values = false, .needs_environment = true};
}

/// Flags as the keys of a file, where only those that are there can be changed.
Dialect keyed_dialect() {
  return {};
}

/// Megatron-DeepSpeed left Megatron-LM before most of today's flags, and takes its types from DeepSpeed's JSON too.
Dialect fork_dialect() {
  return {.spellings = {{"tensor_model_parallel_size", "tensor_model_parallel_size"},
                        {"pipeline_model_parallel_size", "pipeline_model_parallel_size"},
                        {"checkpoint_activations", ""},
                        {"bf16", ""},
                        {"fp16", ""}},
          .switches_take_values = false};
}

Dialect slime_dialect() {
  return {.defaults = {{"bf16", "true"},
                       {"use_distributed_optimizer", "true"},
                       {"seq_length", "4096"},
                       {"micro_batch_size", "1"}},
          .section = "",
          .switches_take_values = false};
}

Dialect swift_dialect() {
  return {.spellings = {{"seq_length", "max_length"},
                        {"grad_reduce_in_bf16", ""},
                        {"moe_flex_dispatcher_backend", ""},
                        {"num_virtual_stages_per_pipeline_rank", "virtual_pipeline_model_parallel_size"},
                        {"microbatch_group_size_per_virtual_pipeline_stage", "microbatch_group_size_per_vp_stage"},
                        {"no_overlap_p2p_communication", "overlap_p2p_comm", true}},
          .defaults = {{"bf16", "true"},
                       {"micro_batch_size", "1"},
                       {"global_batch_size", "16"},
                       {"recompute_granularity", "selective"},
                       {"cross_entropy_loss_fusion", "true"},
                       {"use_distributed_optimizer", "true"},
                       {"expert_tensor_parallel_size", "1"},
                       {"moe_token_dispatcher_type", "alltoall"},
                       {"moe_grouped_gemm", "true"}},
          .section = ""};
}

std::optional<int> logged_devices(SettingsReader& in) {
  return in.integer("world_size", 1, limits::kDevices);
}

LaunchForm swift_form() {
  LaunchForm form = form_in<swift_dialect>("ms-swift flags");
  form.recognises = [](const Settings& settings) {
    return settings.runs("megatron */megatron") && settings.runs("sft pt rlhf");
  };
  form.read = [](SettingsReader& in) {
    const std::string type = in.choice("torch_dtype", "bfloat16 float16 float32");
    if (!type.empty()) in.set_default("params_dtype", type);
    if (type == "float16" || type == "float32" || in.is_on("fp16")) in.set_default("bf16", "false");
    Launch launch = read_megatron(in);
    const int rank = in.size("lora_rank").value_or(8);
    const Strings targets = in.value("target_modules").value_or(SettingValue::of("all-linear")).as_words();
    if (in.word("tuner_type train_type").starts_with("lora")) {
      launch.request.graph.lora_rank = rank;
      if (targets != Strings{"all-linear"})
        in.caution("target_modules", "every linear weight has an adapter in this plan");
    }
    if (!in.is_on("packing"))
      in.assume("Its samples are not packed, and every one is taken to have the longest length, as the fullest do.");
    return launch;
  };
  form.write = [](const PlanView& view, const Settings& settings) {
    std::vector<ChangeGroup> groups = swift_dialect().write(view, settings);
    const int rank = view.plan.request.graph.lora_rank;
    groups.push_back({word_change(settings.find("train_type") != nullptr ? "train_type" : "tuner_type",
                                  rank > 0 ? "lora" : "full", "full")});
    if (rank > 0) groups.back().push_back(size_change("lora_rank", rank, 8));
    return groups;
  };
  append(form.unmodelled, std::vector<Unmodelled>{{"rlhf_type teacher_model use_vllm",
                                                   "more models run than this one, which needs more time and memory"},
                                                  {"modules_to_save trainable_parameters*", kNeedsMore}});
  form.harmless.emplace_back(
      "model model_* adapters lora_* merge_lora *template* system *_steps max_epochs padding_free "
      "report_to streaming lazy_tokenize truncation_strategy freeze_vit freeze_aligner use_hf "
      "agent_* *_thinking* beta packing_* vllm_* loss_type temperature top_p top_k *_alpha epsilon* reward_* lmbda "
      "sleep_level external_plugins *_weight overlong_filter importance_sampling_level add_version");
  form.model_names = "model";
  return form;
}

LaunchForm slime_form() {
  LaunchForm form = form_in<slime_dialect>("slime flags");
  form.recognises = [](const Settings& settings) { return mentions(settings, "actor_num_* rollout_batch_size"); };
  form.read = [](SettingsReader& in) {
    if (in.is_on("fp16")) in.set_default("bf16", "false");
    const auto prompts = in.size("rollout_batch_size");
    const int64_t samples = in.size("n_samples_per_prompt").value_or(1);
    const int steps = in.size("num_steps_per_rollout").value_or(1);
    if (prompts) in.set_default("global_batch_size", std::to_string(*prompts * samples / steps));
    Launch launch = read_megatron(in);
    const auto tokens = in.size("max_tokens_per_gpu");
    if (in.is_on("use_dynamic_batch_size") && tokens) {
      launch.request.graph.dims = {{"batch", 1},
                                   {"sequence", int64_t{*tokens} * launch.request.search.context_parallel}};
      in.caution("use_dynamic_batch_size",
                 "each sample is planned as one full micro-batch, which is right for memory and too slow");
    }
    return launch;
  };
  form.unmodelled.push_back(
      {"colocate", "the engine that makes rollouts shares the devices, and keeps some of their memory"});
  form.harmless.emplace_back(
      "*rollout* sglang_* router_* hf_checkpoint ref_* prompt_* *_key apply_chat_template* rm_* custom_* "
      "advantage_* kl_loss_* entropy_* eps_clip* balance_data *_tis* tis_* use_tensorboard model_name loss_mask_type "
      "prefill_num_servers dynamic_sampling_* over_sampling_* "
      "num_epoch loss_type disable_compute_* debug_* update_weight_* megatron_to_hf_mode num_gpus_per_node");
  form.model_names = "hf_checkpoint";
  return form;
}

bool has_megatron_settings(const Settings& settings) {
  return mentions(settings,
                  "*_model_parallel_size pipeline_model_parallel_layout decoder_*_pipeline_num_layers "
                  "num_layers_in_*_pipeline_stage") ||
         (settings.language == Language::Shell && mentions(settings, "micro_batch_size") &&
          mentions(settings, "num_layers seq_length global_batch_size"));
}

}  // namespace

std::vector<LaunchForm> megatron_forms() {
  LaunchForm log = form_in<keyed_dialect>("a Megatron-LM log");
  log.recognises = [](const Settings& settings) { return settings.language == Language::Log; };
  log.read_devices = logged_devices;
  log.write = nullptr;

  LaunchForm flags = form_in<flag_dialect>("Megatron-LM flags");
  flags.recognises = [](const Settings& settings) {
    const auto is_a_flag = [](const Setting& setting) {
      return setting.written.starts_with("--") && !contains(setting.name, '.');
    };
    Settings own{.language = settings.language};
    std::ranges::copy_if(settings.all, std::back_inserter(own.all), is_a_flag);
    const bool only_converts = settings.runs("megatron */megatron") && settings.runs("export");
    return settings.language == Language::Shell && has_megatron_settings(own) && !only_converts;
  };
  flags.refusals = refused_flags;

  LaunchForm fork = form_in<fork_dialect>("Megatron-DeepSpeed flags");
  fork.recognises = [](const Settings& settings) {
    return settings.language == Language::Shell && has_megatron_settings(settings) &&
           mentions(settings, "deepspeed deepspeed_config");
  };

  LaunchForm keys = form_in<keyed_dialect>("Megatron-LM settings");
  keys.recognises = [](const Settings& settings) {
    return settings.language != Language::Shell && has_megatron_settings(settings);
  };
  keys.read_devices = logged_devices;
  return {log, swift_form(), slime_form(), nemo_form(), bridge_form(), fork, flags, keys};
}

}  // namespace stagecut
