#include "core/read/config/families.h"

namespace stagecut {
namespace {

void set_biases(TransformerSpec& spec, bool on) {
  spec.qkv_bias = spec.attention_out_bias = spec.mlp_bias = on;
}

/// LayerNorm, biases, a plain MLP and a tied head. Positions are rotary unless they have a table.
ConfigFamily plain_family(std::string type, const FamilySizes& sizes, ModuleNames names) {
  names.gate.clear();
  const bool rotary = names.positions.empty();
  ConfigFamily family{.defaults = {.names = std::move(names),
                                   .activation = "Gelu",
                                   .norm = NormKind::Layer,
                                   .rotary = rotary,
                                   .tied = true},
                      .groups_heads = false};
  set_biases(family.defaults, true);
  return variant_of(std::move(family), std::move(type), sizes);
}

ConfigFamily gpt2() {
  ConfigFamily family = plain_family("gpt2", {12, 768, 12, 50257, 1024},
                                     {.root = "transformer",
                                      .embedding = "wte",
                                      .positions = "wpe",
                                      .layers = "h",
                                      .final_norm = "ln_f",
                                      .attention_norm = "ln_1",
                                      .attention = "attn",
                                      .qkv = "c_attn",
                                      .attention_out = "c_proj",
                                      .mlp_norm = "ln_2",
                                      .up = "c_fc",
                                      .down = "c_proj"});
  TransformerSpec& spec = family.defaults;
  spec.embedding_dropout = spec.attention_dropout = spec.residual_dropout = 0.1;
  return family;
}

ConfigFamily gpt_bigcode() {
  ConfigFamily family = gpt2();
  family.defaults.family = "gpt_bigcode";
  family.switches = {[](const Config& config, TransformerSpec& spec) {
    if (config.flag_or("multi_query", true)) spec.key_value_heads = 1;
  }};
  return family;
}

ConfigFamily gpt_neo() {
  ModuleNames names = gpt2().defaults.names;
  names.attention = "attn.attention";
  names.qkv.clear();
  names.attention_out = "out_proj";
  ConfigFamily family = plain_family("gpt_neo", {24, 2048, 16, 50257, 2048}, names);
  family.defaults.qkv_bias = false;
  return family;
}

ConfigFamily gptj() {
  ConfigFamily family = plain_family("gptj", {28, 4096, 16, 50400, 2048},
                                     {.root = "transformer",
                                      .embedding = "wte",
                                      .layers = "h",
                                      .final_norm = "ln_f",
                                      .attention_norm = "ln_1",
                                      .attention = "attn",
                                      .attention_out = "out_proj",
                                      .mlp_norm = "",
                                      .up = "fc_in",
                                      .down = "fc_out"});
  TransformerSpec& spec = family.defaults;
  spec.wiring = Wiring::Parallel;
  spec.qkv_bias = spec.attention_out_bias = spec.tied = false;
  spec.head_bias = true;
  return family;
}

ConfigFamily gpt_neox() {
  ConfigFamily family = plain_family("gpt_neox", {44, 6144, 64, 50432, 2048, 24576},
                                     {.root = "gpt_neox",
                                      .embedding = "embed_in",
                                      .final_norm = "final_layer_norm",
                                      .attention = "attention",
                                      .qkv = "query_key_value",
                                      .attention_out = "dense",
                                      .up = "dense_h_to_4h",
                                      .down = "dense_4h_to_h"});
  family.defaults.wiring = Wiring::Parallel;
  family.defaults.tied = false;
  family.switches = {read_attention_bias, read_parallel_residual};
  return family;
}

ConfigFamily bloom() {
  ConfigFamily family = plain_family("bloom", {2, 64, 8, 250880, 2048},
                                     {.root = "transformer",
                                      .embedding = "word_embeddings",
                                      .embedding_norm = "word_embeddings_layernorm",
                                      .layers = "h",
                                      .final_norm = "ln_f",
                                      .attention = "self_attention",
                                      .qkv = "query_key_value",
                                      .attention_out = "dense",
                                      .up = "dense_h_to_4h",
                                      .down = "dense_4h_to_h"});
  family.defaults.rotary = false;
  return family;
}

void read_falcon_switches(const Config& config, TransformerSpec& spec) {
  const bool newer = config.flag_or("new_decoder_architecture", false);
  if (!newer) spec.key_value_heads = config.flag_or("multi_query", true) ? 1 : spec.heads;
  set_biases(spec, config.flag_or("bias", false));
  spec.rotary = !config.flag_or("alibi", false);
  if (!config.flag_or("parallel_attn", true)) return;
  spec.wiring = Wiring::Parallel;
  const bool two_norms = config.amount_or("num_ln_in_parallel_attn", newer ? 2 : 1) == 2;
  if (two_norms) spec.names.attention_norm = "ln_attn";
  spec.names.mlp_norm = two_norms ? "ln_mlp" : "";
}

ConfigFamily falcon() {
  ConfigFamily family = variant_of(bloom(), "falcon", {32, 4544, 71, 65024, 2048});
  family.defaults.names.embedding_norm.clear();
  family.groups_heads = true;
  family.switches = {read_falcon_switches};
  return family;
}

void read_opt_switches(const Config& config, TransformerSpec& spec) {
  set_biases(spec, config.flag_or("enable_bias", true));
  if (const auto size = config.find("word_embed_proj_dim")) spec.embedding_size = size->integer(1, kLargestSize);
  if (!config.flag_or("layer_norm_elementwise_affine", true)) spec.norm = NormKind::LayerWithoutParameters;
  if (!config.flag_or("do_layer_norm_before", true)) spec.wiring = Wiring::NormLast;
  if (spec.wiring == Wiring::NormLast || config.flag_or("_remove_final_layer_norm", false))
    spec.names.final_norm.clear();
}

ConfigFamily opt() {
  ConfigFamily family = plain_family("opt", {12, 768, 12, 50272, 2048, 3072},
                                     {.root = "model.decoder",
                                      .positions = "embed_positions",
                                      .final_norm = "final_layer_norm",
                                      .attention_norm = "self_attn_layer_norm",
                                      .attention_out = "out_proj",
                                      .mlp_norm = "final_layer_norm",
                                      .mlp = "",
                                      .up = "fc1",
                                      .down = "fc2"});
  family.defaults.spare_positions = 2;
  family.defaults.activation = "Relu";
  family.defaults.residual_dropout = 0.1;
  family.switches = {read_opt_switches};
  return family;
}

ConfigFamily mpt() {
  ConfigFamily family = plain_family("mpt", {24, 2048, 16, 50368, 2048},
                                     {.root = "transformer",
                                      .embedding = "wte",
                                      .layers = "blocks",
                                      .final_norm = "norm_f",
                                      .attention_norm = "norm_1",
                                      .attention = "attn",
                                      .qkv = "Wqkv",
                                      .attention_out = "out_proj",
                                      .mlp_norm = "norm_2",
                                      .mlp = "ffn"});
  family.defaults.norm = NormKind::LayerWithoutBias;
  family.defaults.rotary = false;
  set_biases(family.defaults, false);
  return family;
}

ConfigFamily phi() {
  ConfigFamily family = plain_family(
      "phi", {24, 2048, 32, 51200, 2048, 8192},
      {.final_norm = "final_layernorm", .attention_out = "dense", .mlp_norm = "", .up = "fc1", .down = "fc2"});
  family.defaults.wiring = Wiring::Parallel;
  family.defaults.head_bias = true;
  family.defaults.tied = false;
  family.groups_heads = true;
  family.switches = {[](const Config& config, TransformerSpec& spec) {
    if (config.flag_or("qk_layernorm", false)) spec.query_key_norm = QueryKeyNorm::EachHead;
  }};
  return family;
}

ConfigFamily starcoder2() {
  ConfigFamily family =
      plain_family("starcoder2", {30, 3072, 24, 49152, 4096, 12288, 2}, {.up = "c_fc", .down = "c_proj"});
  family.groups_heads = true;
  family.switches = {
      [](const Config& config, TransformerSpec& spec) { set_biases(spec, config.flag_or("use_bias", true)); }};
  return family;
}

}  // namespace

std::vector<ConfigFamily> gpt_families() {
  return {gpt2(), gpt_bigcode(), gpt_neo(), gptj(), gpt_neox(), bloom(), falcon(), opt(), mpt(), phi(), starcoder2()};
}

}  // namespace stagecut
