#include "core/read/config/families.h"

namespace stagecut {
namespace {

void read_mlp_bias(const Field& config, TransformerSpec& spec) {
  spec.mlp_bias = config.flag_or("mlp_bias", false);
}

ConfigFamily gated_family(std::string type, const FamilySizes& sizes, std::vector<ConfigSwitch> switches = {}) {
  return variant_of({.switches = std::move(switches)}, std::move(type), sizes);
}

ConfigFamily qwen2() {
  ConfigFamily family = gated_family("qwen2", {32, 4096, 32, 151936, 32768, 22016, 32});
  family.defaults.qkv_bias = true;
  return family;
}

ConfigFamily qwen3() {
  ConfigFamily family = gated_family("qwen3", {32, 4096, 32, 151936, 32768, 22016, 32, 128}, {read_attention_bias});
  family.defaults.query_key_norm = QueryKeyNorm::EachHead;
  return family;
}

ConfigFamily gemma() {
  ConfigFamily family = gated_family("gemma", {28, 3072, 16, 256000, 8192, 24576, 16, 256}, {read_attention_bias});
  family.defaults.activation = "Gelu";
  family.defaults.tied = true;
  return family;
}

ConfigFamily gemma2() {
  ConfigFamily family = variant_of(gemma(), "gemma2", {26, 2304, 8, 256000, 8192, 9216, 4, 256});
  family.defaults.names = {.norm_after_attention = "post_attention_layernorm",
                           .mlp_norm = "pre_feedforward_layernorm",
                           .norm_after_mlp = "post_feedforward_layernorm"};
  family.full_attention_every = 2;
  return family;
}

ConfigFamily gemma3() {
  ConfigFamily family = variant_of(gemma2(), "gemma3_text", {26, 2304, 8, 262208, 131072, 9216, 4, 256});
  family.defaults.query_key_norm = QueryKeyNorm::EachHead;
  family.full_attention_every = 6;
  return family;
}

ConfigFamily phi3() {
  ConfigFamily family = gated_family("phi3", {32, 3072, 32, 32064, 4096, 8192});
  family.defaults.names = {.qkv = "qkv_proj", .gate = "gate_up_proj.gate_proj", .up = "gate_up_proj.up_proj"};
  return family;
}

ConfigFamily olmo2() {
  ConfigFamily family = gated_family("olmo2", {32, 4096, 32, 50304, 2048, 11008}, {read_attention_bias});
  family.defaults.names = {.attention_norm = "",
                           .norm_after_attention = "post_attention_layernorm",
                           .mlp_norm = "",
                           .norm_after_mlp = "post_feedforward_layernorm"};
  family.defaults.query_key_norm = QueryKeyNorm::AllHeads;
  return family;
}

ConfigFamily cohere() {
  ConfigFamily family = gated_family("cohere", {40, 8192, 64, 256000, 8192, 22528}, {read_attention_bias});
  TransformerSpec& spec = family.defaults;
  spec.names.mlp_norm.clear();
  spec.norm = NormKind::LayerWithoutBias;
  spec.wiring = Wiring::Parallel;
  spec.tied = true;
  family.switches.push_back([](const Field& config, TransformerSpec& read) {
    if (config.flag_or("use_qk_norm", false)) read.query_key_norm = QueryKeyNorm::AllHeads;
  });
  return family;
}

ConfigFamily with_experts(ConfigFamily family, ExpertSpec experts) {
  family.defaults.experts = std::move(experts);
  return family;
}

ConfigFamily qwen2_moe() {
  ConfigFamily family = with_experts(variant_of(qwen2(), "qwen2_moe", {24, 2048, 16, 151936, 32768, 5632, 16}),
                                     {.count = 60, .chosen = 4, .width = 1408, .shared_gate = true});
  family.defaults.names.shared_experts = "shared_expert";
  family.shared_experts = 4;
  return family;
}

ConfigFamily deepseek_v3() {
  ConfigFamily family =
      with_experts(gated_family("deepseek_v3", {61, 7168, 128, 129280, 4096, 18432}, {read_attention_bias}),
                   {.count = 256, .chosen = 8, .width = 2048, .sigmoid = true});
  family.defaults.latent = {.query_rank = 1536, .key_value_rank = 512};
  family.dense_layers = 3;
  family.shared_experts = 1;
  return family;
}

}  // namespace

std::vector<ConfigFamily> llama_families() {
  const ConfigFamily mistral = gated_family("mistral", {32, 4096, 32, 32000, 131072, 14336, 8});
  ConfigFamily mixtral = with_experts(mistral, {.count = 8, .chosen = 2});
  mixtral.defaults.family = "mixtral";
  return {gated_family("llama", {32, 4096, 32, 32000, 2048, 11008}, {read_attention_bias, read_mlp_bias}),
          mistral,
          qwen2(),
          qwen3(),
          gemma(),
          gemma2(),
          gemma3(),
          phi3(),
          olmo2(),
          cohere(),
          mixtral,
          qwen2_moe(),
          with_experts(variant_of(qwen3(), "qwen3_moe", {24, 2048, 32, 151936, 32768, 6144, 4}),
                       {.count = 128, .chosen = 8, .width = 768}),
          deepseek_v3()};
}

}  // namespace stagecut
