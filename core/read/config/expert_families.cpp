#include "core/base/lists.h"
#include "core/read/config/families.h"

namespace stagecut {
namespace {

ConfigFamily qwen2_moe() {
  ConfigFamily family = with_experts(variant_of(qwen2(), "qwen2_moe", {24, 2048, 16, 151936, 32768, 5632, 16}),
                                     {.count = 60, .chosen = 4, .width = 1408, .shared_gate = true});
  family.defaults.names.shared_experts = "shared_expert";
  family.shared_experts = 4;
  family.switches.push_back(
      [](const Config& config, TransformerSpec& spec) { spec.qkv_bias = config.flag_or("qkv_bias", true); });
  return family;
}

ConfigFamily olmoe() {
  ConfigFamily family =
      with_experts(variant_of(olmo2(), "olmoe", {16, 2048, 16, 50304, 4096, 2048}), {.count = 64, .chosen = 8});
  family.defaults.names = {};
  return family;
}

ConfigFamily deepseek_v2() {
  ConfigFamily family = with_experts(
      gated_family("deepseek_v2", {32, 4096, 32, 102400, 2048, 11008}, {read_attention_bias, read_mlp_bias}),
      {.count = 64, .chosen = 6, .width = 1407});
  family.defaults.latent = {.query_rank = 1536, .key_value_rank = 512};
  family.shared_experts = 2;
  return family;
}

ConfigFamily deepseek_v3() {
  ConfigFamily family =
      with_experts(gated_family("deepseek_v3", {61, 7168, 128, 129280, 4096, 18432}, {read_attention_bias}),
                   {.count = 256, .chosen = 8, .width = 2048, .sigmoid = true});
  family.defaults.latent = {.query_rank = 1536, .key_value_rank = 512};
  family.dense_layers = 3;
  family.shared_experts = 1;
  family.other_names = "kimi_k2";
  return family;
}

/// GLM-5.1 and later run the indexer only in some layers, which a list, a pattern or a period names.
void read_indexer(const Config& config, TransformerSpec& spec) {
  spec.indexer = {config.size("index_n_heads", spec.indexer.heads), config.size("index_head_dim", 128),
                  config.size("index_topk", 2048)};
  const std::vector<Field> types = config.items_of("indexer_types");
  const auto pattern = config.find("index_topk_pattern");
  const std::string letters = pattern && pattern->is_text() ? pattern->text() : "";
  const int64_t period = std::max<int64_t>(config.detail("index_topk_freq", 1), 1);
  const int64_t offset = config.detail("index_skip_topk_offset", 2);
  for (int layer = 0; layer < spec.layers; ++layer) {
    LayerBlocks& blocks = spec.blocks[layer];
    blocks.mixer = Mixer::SparseAttention;
    blocks.shares_indexer = std::max<int64_t>(layer - offset + 1, 0) % period != 0;
    if (layer < length(letters)) blocks.shares_indexer = letters[layer] == 'S';
    if (layer < length(types)) blocks.shares_indexer = types[layer].text() == "shared";
  }
}

ConfigFamily deepseek_v32() {
  ConfigFamily family = variant_of(deepseek_v3(), "deepseek_v32", {61, 7168, 128, 129280, 163840, 18432});
  family.defaults.indexer.heads = 64;
  family.switches.push_back(read_indexer);
  return family;
}

/// Its heads are wider than DeepSeek's.
ConfigFamily latent_glm(ConfigFamily family, int64_t query_rank) {
  family.defaults.latent = {.query_rank = query_rank, .key_value_rank = 512, .value_size = 256};
  family.defaults.head_size = 192;
  family.defaults.indexer.heads = 32;
  return family;
}

ConfigFamily glm4_moe_lite() {
  ConfigFamily family =
      with_experts(latent_glm(variant_of(deepseek_v3(), "glm4_moe_lite", {47, 2048, 20, 154880, 202752, 10240}), 768),
                   {.count = 64, .chosen = 4, .width = 1536, .sigmoid = true});
  family.dense_layers = 1;
  return family;
}

ConfigFamily glm4_moe() {
  ConfigFamily family = with_experts(gated_family("glm4_moe", {46, 4096, 96, 151552, 131072, 10944, 8}),
                                     {.count = 128, .chosen = 8, .width = 1408, .sigmoid = true});
  family.dense_layers = family.shared_experts = 1;
  family.switches = {[](const Config& config, TransformerSpec& spec) {
    spec.qkv_bias = config.flag_or("attention_bias", false);
    if (config.flag_or("use_qk_norm", false)) spec.query_key_norm = QueryKeyNorm::EachHead;
  }};
  return family;
}

ConfigFamily minimax_m2() {
  ConfigFamily family = with_experts(gated_family("minimax_m2", {62, 3072, 48, 200064, 196608, 1536, 8, 128}),
                                     {.count = 256, .chosen = 8, .sigmoid = true});
  family.defaults.query_key_norm = QueryKeyNorm::AllHeads;
  return family;
}

ConfigFamily gpt_oss() {
  ConfigFamily family =
      with_experts(gated_family("gpt_oss", {36, 2880, 64, 201088, 131072, 2880, 8, 64}, {read_attention_bias}),
                   {.count = 128, .chosen = 4, .bias = true});
  TransformerSpec& spec = family.defaults;
  spec.names.router = "router";
  spec.qkv_bias = spec.sinks = true;
  spec.window = 128;
  family.full_attention_every = 2;
  return family;
}

/// Every fourth layer has no positions, and sees the whole sequence.
void read_llama4_rhythm(const Config& config, TransformerSpec& spec) {
  spec.mlp_width = config.size("intermediate_size_mlp", 16384);
  spec.window = config.detail("attention_chunk_size", 8192);
  if (config.flag_or("use_qk_norm", true)) spec.query_key_norm = QueryKeyNorm::Unweighted;
  const int64_t step = std::max<int64_t>(config.detail("interleave_moe_layer_step", 1), 1);
  const int64_t period = std::max<int64_t>(config.detail("no_rope_layer_interval", 4), 1);
  const Ints listed_experts = config.numbers("moe_layers");
  const Ints has_positions = config.numbers("no_rope_layers");
  for (int layer = 0; layer < spec.layers; ++layer) {
    const bool has_experts = config.find("moe_layers") ? contains(listed_experts, layer) : (layer + 1) % step == 0;
    spec.blocks[layer].feed_forward = has_experts && spec.experts.count > 0 ? FeedForward::Experts : FeedForward::Dense;
    const bool is_chunked = layer < length(has_positions) ? has_positions[layer] != 0 : (layer + 1) % period != 0;
    if (!config.find("layer_types")) spec.blocks[layer].mixer = is_chunked ? Mixer::ChunkedAttention : Mixer::Attention;
  }
}

ConfigFamily llama4() {
  ConfigFamily family = with_experts(gated_family("llama4_text", {48, 5120, 40, 202048, 131072, 8192, 8, 128},
                                                  {read_attention_bias, read_llama4_rhythm}),
                                     {.count = 16, .chosen = 1, .sigmoid = true});
  family.defaults.names = {.mlp = "feed_forward", .shared_experts = "shared_expert", .router = "router"};
  family.shared_experts = 1;
  return family;
}

}  // namespace

std::vector<ConfigFamily> expert_families() {
  return {with_experts(gated_family("mixtral", {32, 4096, 32, 32000, 131072, 14336, 8}), {.count = 8, .chosen = 2}),
          with_experts(gated_family("granitemoe", {32, 4096, 32, 32000, 2048, 11008}, {read_attention_bias}),
                       {.count = 8, .chosen = 2}),
          qwen2_moe(),
          with_experts(variant_of(qwen3(), "qwen3_moe", {24, 2048, 32, 151936, 32768, 6144, 4}),
                       {.count = 128, .chosen = 8, .width = 768}),
          with_experts(variant_of(qwen3(), "qwen3_vl_moe_text", {24, 2048, 16, 151936, 128000, 5632, 16}),
                       {.count = 60, .chosen = 4, .width = 1408}),
          olmoe(),
          deepseek_v2(),
          deepseek_v3(),
          deepseek_v32(),
          latent_glm(variant_of(deepseek_v32(), "glm_moe_dsa", {78, 6144, 64, 154880, 202752, 12288}), 2048),
          glm4_moe(),
          glm4_moe_lite(),
          minimax_m2(),
          gpt_oss(),
          llama4()};
}

}  // namespace stagecut
