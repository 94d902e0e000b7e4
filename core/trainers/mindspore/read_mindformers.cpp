#include <nlohmann/json.hpp>

#include "core/base/limits.h"
#include "core/base/lists.h"
#include "core/launch/literals.h"
#include "core/read/config/config.h"
#include "core/trainers/find_launch.h"
#include "core/trainers/mindspore/mindspore.h"

namespace stagecut {
namespace {

/// The recomputed layers of each piece. Several rows are one for each chunk. A single row has a count for each stage,
/// which is shared among its chunks as evenly as can be, the earlier ones taking the remainder.
std::vector<int> recomputed_by_piece(const std::vector<Strings>& rows, int chunks) {
  std::vector<int> counts;
  for (int chunk = 0; chunk < std::max(chunks, length(rows)); ++chunk) {
    const Strings row = mapped(rows[std::min(chunk, length(rows) - 1)], [](const std::string& count) {
      if (count == "true") return std::to_string(limits::kLayers);
      return count == "false" ? std::string("0") : count;
    });
    for (const int count : whole_numbers(row, "recompute")) {
      const int share = rows.size() > 1 ? count : (count + chunks - 1 - chunk) / chunks;
      counts.push_back(std::max(share, 0));
    }
  }
  return counts;
}

void read_mindformers_recomputation(SettingsReader& in, Request& request) {
  const SettingValue whole = in.value("recompute_config.recompute").value_or(SettingValue());
  const int asked = in.integer("pp_interleave_num", 1, limits::kPieces).value_or(1);
  const int chunks = in.is_on("pipeline_interleave") && request.stages > 1 ? asked : 1;
  if (whole.kind == SettingValue::Kind::List) {
    if (!whole.items.empty()) request.recompute_layers = recomputed_by_piece(whole.as_rows(), chunks);
  } else if (!whole.is_off() && in.is_on("recompute_config.recompute")) {
    request.recompute = Recompute::Full;
  }
  const SettingValue some = in.value("select_recompute").value_or(SettingValue());
  if (some.is_off() || request.recompute == Recompute::Full) return;
  if (std::ranges::all_of(some.as_words(),
                          [](const std::string& pattern) { return pattern.ends_with("_attention"); })) {
    request.recompute = Recompute::Selective;
  } else {
    in.caution("select_recompute",
               "those operators are not recomputed in this plan, so the run needs less memory and more time");
  }
}

Launch read_mindformers(SettingsReader& in) {
  Launch launch{.tensor_parallel = in.integer("model_parallel", 1, limits::kShards),
                .replicas = in.integer("data_parallel", 1, limits::kDevices)};
  Request& request = launch.request;
  request.stages = in.integer("pipeline_stage", 1, limits::kPieces).value_or(1);
  request.search.kind = SearchKind::Megatron;
  request.search.context_parallel = in.integer("context_parallel", 1, limits::kShards).value_or(1);
  request.search.expert_parallel = in.integer("expert_parallel", 1, limits::kDevices).value_or(1);
  const bool splits_sequence = in.is_on("use_seq_parallel");
  if (launch.tensor_parallel > 1) request.search.sequence_parallel = splits_sequence;

  const auto piped = in.integer("micro_batch_num", 1, limits::kMicroBatches);
  const auto added = in.integer("gradient_accumulation_steps", 1, limits::kMicroBatches);
  request.micro_batches = (request.stages > 1 ? piped : added).value_or(1);
  const int64_t copies = in.integer("micro_batch_interleave_num", 1, limits::kMicroBatches).value_or(1);
  if (const auto batch = in.size("runner_config.batch_size")) request.graph.dims["batch"] = *batch * copies;
  if (copies > 1) in.caution("micro_batch_interleave_num", std::string(kMayBeFaster));
  if (const auto sequence = in.size("model_config.seq_length")) request.graph.dims["sequence"] = *sequence;

  const std::string scheduler = in.word("pipeline_scheduler", "1f1b");
  if (scheduler == "gpipe" && !in.is_on("pipeline_interleave")) request.schedule = ScheduleKind::GPipe;
  if (scheduler != "1f1b" && !request.schedule)
    in.caution("pipeline_scheduler", "this plan runs 1F1B, so the run's time and memory differ");
  const std::string type = in.choice("compute_dtype", "bfloat16 float16 float32", "bfloat16");
  request.graph.precision = type == "float16" ? Precision::Fp16 : Precision::Bf16;
  if (type == "float32") request.graph.precision = Precision::Fp32;
  if (in.flag("use_flash_attention") == false) request.graph.attention = AttentionKind::Eager;
  const int predictions =
      in.integer("mtp_num_layers num_nextn_predict_layers mtp_depth", 0, limits::kLayers).value_or(0);
  request.graph.mtp = predictions > 0;
  if (predictions > 1) in.caution("mtp_num_layers num_nextn_predict_layers mtp_depth", std::string(kNeedsMore));

  const std::string level = in.choice("optimizer_level", "level1 level2 level3", "level1");
  if (in.is_on("enable_parallel_optimizer"))
    request.zero = index_of(std::array{"level1", "level2", "level3"}, level) + 1;
  if (in.word("pet_type") == "lora") {
    request.graph.lora_rank = in.size("lora_rank").value_or(8);
    in.caution("target_modules", "every linear weight has an adapter in this plan");
  }
  read_mindformers_recomputation(in, request);
  return launch;
}

/// MindFormers' models take Hugging Face's keys, or older ones of their own. Each is renamed to the first spelling in
/// its list, and the result is read as a config.json.
std::optional<TransformerSpec> read_mindformers_shape(SettingsReader& in) {
  nlohmann::json config = nlohmann::json::object();
  for (const std::string_view names : {"model_type",
                                       "num_hidden_layers model_config.num_layers",
                                       "hidden_size",
                                       "num_attention_heads num_heads",
                                       "num_key_value_heads n_kv_heads multi_query_group_num",
                                       "head_dim kv_channels",
                                       "intermediate_size ffn_hidden_size",
                                       "vocab_size padded_vocab_size",
                                       "max_position_embeddings",
                                       "tie_word_embeddings",
                                       "attention_bias qkv_has_bias",
                                       "num_experts n_routed_experts expert_num",
                                       "num_experts_per_tok num_experts_chosen",
                                       "moe_intermediate_size",
                                       "n_shared_experts shared_expert_num",
                                       "first_k_dense_replace",
                                       "kv_lora_rank",
                                       "q_lora_rank",
                                       "qk_rope_head_dim",
                                       "qk_nope_head_dim",
                                       "v_head_dim",
                                       "attention_dropout",
                                       "hidden_dropout"}) {
    if (const auto value = in.value(names))
      config[std::string(split(names, ' ')[0])] =
          nlohmann::json::parse(value_literal(*value, Language::Json), nullptr, false);
  }
  const double multiplier = in.real("ffn_dim_multiplier").value_or(1);
  const int64_t multiple = in.size("multiple_of").value_or(256);
  for (const char* key : {"num_hidden_layers", "hidden_size", "num_attention_heads", "vocab_size"}) {
    if (!config.contains(key) || !config[key].is_number_integer()) return std::nullopt;
  }
  if (!config.contains("intermediate_size")) {  // as Llama's own code works it out
    const int64_t width = saturated(std::clamp(multiplier * config["hidden_size"].get<double>() * 8 / 3, 1.0, 1e9));
    config["intermediate_size"] = ceil_divide(width, multiple) * multiple;
  }
  if (config.value("num_experts", nlohmann::json()) == 1) config.erase("num_experts");
  return read_config(Field::parse(config.dump())).transformer;
}

}  // namespace

LaunchForm mindformers_form() {
  return {
      .title = "MindFormers' YAML",
      .recognises =
          [](const Settings& settings) {
            return settings.language == Language::Yaml && mentions(settings, "*parallel_config.* *model_config.offset");
          },
      .read = read_mindformers,
      .read_shape = read_mindformers_shape,
      .read_split = read_mindformers_offset,
      .unmodelled = {{"recompute_config.select_recompute.* select_comm_recompute swap_config.swap swap "
                      "recompute_slice_activation",
                      kNeedsLess},
                     {"select_recompute_exclude* fp32_residual_connection", kNeedsMore},
                     {"optimizer_weight_shard_size",
                      "the optimizer is sharded over fewer ranks, so the run needs more memory", "-1"},
                     {"seq_split_num fine_grain_interleave", kDiffers, "1"},
                     {"optimizer.type", "the plan holds Adam's state in its place", "*adam*"},
                     {"context_parallel_algo", "context parallelism is priced as a ring", "colossalai_cp"},
                     {"run_mode", "this plan trains the model", "train finetune"}},
      .harmless =
          {"seed *_dir *_path *checkpoint* *ckpt* only_save_strategy resume_* use_parallel use_legacy trainer.* "
           "runner_* optimizer.* lr_* *dataset* context.* parallel.* *callbacks metric.* profile* "
           "init_start_profile layer_scale layer_decay auto_tune* autotune_* filepath_prefix *eval* processor.* "
           "generation_config.* monitor_config.* tensorboard.* *_comm_recompute gradient_aggregation_group "
           "vocab_emb_dp model.arch.* *_dtype *_type type architectures *_token_id *_eps *theta rope_* *scaling* "
           "initializer_range use_cache use_past hidden_act qk_layernorm *qkv_concat use_contiguous_* "
           "input_sliced_sig untie_* add_bias_linear extend_method repetition_penalty max_decode_length top_k top_p "
           "do_sample batch_size pet_config.* *_aux_loss* *_loss_factor* norm_topk_prob n_group topk_* router_* "
           "scoring_func moe_router_* moe_grouped_gemm block_size num_blocks is_dynamic multi_latent_attention "
           "print_* transform_* remove_redundancy train_precision_sync grouped_lr_* beta_* mscale* *epsilon "
           "*_fusion use_fused_* *_concat use_attn_mask_compression"},
      .model_names = "trainer.model_name pretrained_model_dir",
      .write =
          [](const PlanView& view, const Settings& settings) {
            const Setting* legacy = settings.find("use_legacy");
            return mindformers_changes(view, legacy == nullptr || !legacy->value.is_off());
          },
      .narrow = narrow_to_mindformers};
}

}  // namespace stagecut
