#include "core/read/config/families.h"

namespace stagecut {
namespace {

ConfigFamily llama() {
  ConfigFamily family = gated_family("llama", {32, 4096, 32, 32000, 2048, 11008}, {read_attention_bias, read_mlp_bias});
  family.other_names = "granite";
  return family;
}

ConfigFamily mistral() {
  ConfigFamily family = gated_family("mistral", {32, 4096, 32, 32000, 131072, 14336, 8});
  family.other_names = "ministral";
  return family;
}

ConfigFamily smollm3() {
  ConfigFamily family = variant_of(llama(), "smollm3", {36, 2048, 16, 128256, 32768, 11008, 4});
  family.defaults.tied = true;
  return family;
}

ConfigFamily seed_oss() {
  return gated_family("seed_oss", {64, 4096, 80, 155136, 524288, 27648, 8, 128},
                      {read_mlp_bias, [](const Config& config, TransformerSpec& spec) {
                         spec.qkv_bias = config.flag_or("attention_bias", true);
                         spec.attention_out_bias = config.flag_or("attention_out_bias", false);
                       }});
}

ConfigFamily glm4() {
  ConfigFamily family = gated_family(
      "glm4", {40, 4096, 32, 151552, 131072, 13696, 2, 128},
      {[](const Config& config, TransformerSpec& spec) { spec.qkv_bias = config.flag_or("attention_bias", true); }});
  family.defaults.names = {.norm_after_attention = "post_self_attn_layernorm", .norm_after_mlp = "post_mlp_layernorm"};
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
  family.defaults.window = 4096;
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

ConfigFamily cohere() {
  ConfigFamily family = gated_family("cohere", {40, 8192, 64, 256000, 8192, 22528}, {read_attention_bias});
  TransformerSpec& spec = family.defaults;
  spec.names.mlp_norm.clear();
  spec.norm = NormKind::LayerWithoutBias;
  spec.wiring = Wiring::Parallel;
  spec.tied = true;
  family.switches.push_back([](const Config& config, TransformerSpec& read) {
    if (config.flag_or("use_qk_norm", false)) read.query_key_norm = QueryKeyNorm::AllHeads;
  });
  return family;
}

/// Three layers of each four have a window.
ConfigFamily mostly_sliding(ConfigFamily family, std::string type) {
  family.defaults.family = std::move(type);
  family.defaults.window = 4096;
  family.full_attention_every = 4;
  return family;
}

}  // namespace

ConfigFamily qwen2() {
  ConfigFamily family = gated_family("qwen2", {32, 4096, 32, 151936, 32768, 22016, 32});
  family.defaults.qkv_bias = true;
  return family;
}

ConfigFamily qwen3() {
  ConfigFamily family = gated_family("qwen3", {32, 4096, 32, 151936, 32768, 22016, 32, 128}, {read_attention_bias});
  family.defaults.query_key_norm = QueryKeyNorm::EachHead;
  family.other_names = "qwen3_vl_text";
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

std::vector<ConfigFamily> llama_families() {
  ConfigFamily qwen2_vl = variant_of(qwen2(), "qwen2_vl_text", {80, 8192, 64, 152064, 32768, 29568, 8});
  qwen2_vl.other_names = "qwen2_5_vl_text";
  return {llama(),
          mistral(),
          variant_of(mistral(), "ministral3", {34, 4096, 32, 131072, 262144, 14336, 8, 128}),
          smollm3(),
          seed_oss(),
          glm4(),
          qwen2(),
          qwen2_vl,
          qwen3(),
          gemma(),
          gemma2(),
          gemma3(),
          phi3(),
          olmo2(),
          mostly_sliding(olmo2(), "olmo3"),
          cohere(),
          mostly_sliding(cohere(), "cohere2")};
}

}  // namespace stagecut
