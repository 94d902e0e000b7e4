#include "core/base/error.h"
#include "core/base/limits.h"
#include "core/base/lists.h"
#include "core/read/config/families.h"

namespace stagecut {
namespace {

/// "auto" stands for what follows from the other sizes.
int64_t size_or_auto(const Config& config, std::string_view key, int64_t automatic) {
  const auto field = config.find(key);
  return !field || (field->is_text() && field->text() == "auto") ? automatic : field->integer(1, kLargestSize);
}

/// What the two Mambas share, as their own families and the hybrids spell it.
void read_state_space(const Config& config, RecurrenceSpec& spec) {
  spec.state_size = config.size("state_size ssm_state_size mamba_d_state", spec.state_size);
  spec.kernel = std::max<int64_t>(config.detail("conv_kernel mamba_d_conv", 4), 1);
  spec.bias = config.flag_or("use_bias", config.flag_or("mamba_proj_bias", false));
  spec.convolution_bias = config.flag_or("use_conv_bias", config.flag_or("mamba_conv_bias", true));
}

int64_t expanded_width(const Config& config, const TransformerSpec& spec) {
  return std::max<int64_t>(config.detail("expand mamba_expand", 2), 1) * spec.hidden;
}

void read_mamba(const Config& config, TransformerSpec& spec) {
  read_state_space(config, spec.recurrence);
  spec.recurrence.heads = expanded_width(config, spec);
  spec.recurrence.head_size = 1;
  spec.recurrence.step_rank = size_or_auto(config, config.find("time_step_rank") ? "time_step_rank" : "mamba_dt_rank",
                                           ceil_divide(spec.hidden, 16));
}

void read_mamba2(const Config& config, TransformerSpec& spec) {
  RecurrenceSpec& mixer = spec.recurrence;
  read_state_space(config, mixer);
  mixer.heads = config.size(spec.family == "mamba2" ? "num_heads" : "mamba_num_heads mamba_n_heads", 128);
  // Nemotron-H alone does not tie its width to the model's.
  mixer.head_size =
      mixer.head_size > 0 ? config.size("mamba_head_dim", mixer.head_size) : expanded_width(config, spec) / mixer.heads;
  mixer.groups = config.size("n_groups mamba_n_groups", mixer.groups);
  mixer.chunk = std::max<int64_t>(config.detail("chunk_size mamba_chunk_size", mixer.chunk), 1);
  if (mixer.head_size == 0 || mixer.heads % mixer.groups != 0)
    fail("{} heads of Mamba do not go with {} and a hidden size of {}", mixer.heads, counted(mixer.groups, "group"),
         spec.hidden);
}

ConfigFamily without_attention(std::string type, const FamilySizes& sizes, Mixer mixer,
                               const RecurrenceSpec& recurrence) {
  ConfigFamily family = gated_family(std::move(type), sizes, {mixer == Mixer::Mamba ? read_mamba : read_mamba2});
  TransformerSpec& spec = family.defaults;
  spec.names.attention_norm = "norm";
  spec.rotary = false;
  spec.recurrence = recurrence;
  spec.blocks = {{mixer, FeedForward::None}};
  spec.aliases = {
      {"backbone.embeddings", "model.embed_tokens"}, {"backbone.norm_f", "model.norm"}, {"backbone", "model"}};
  return family;
}

ConfigFamily mamba() {
  ConfigFamily family = without_attention("mamba", {32, 768, 1, 50280}, Mixer::Mamba, {.state_size = 16});
  family.defaults.tied = true;
  family.other_names = "falcon_mamba";
  return family;
}

void read_jamba_rhythm(const Config& config, TransformerSpec& spec) {
  const auto is_among = [&](int layer, const std::string& kind, int64_t period, int64_t offset) {
    return layer % std::max<int64_t>(config.detail(kind + "_layer_period", period), 1) ==
           config.detail(kind + "_layer_offset", offset);
  };
  for (int layer = 0; layer < spec.layers; ++layer) {
    spec.blocks[layer] = {
        is_among(layer, "attn", 8, 4) ? Mixer::Attention : Mixer::Mamba,
        spec.experts.count > 1 && is_among(layer, "expert", 2, 1) ? FeedForward::Experts : FeedForward::Dense};
  }
}

ConfigFamily jamba() {
  ConfigFamily family =
      with_experts(gated_family("jamba", {32, 4096, 32, 65536, 262144, 14336, 8}, {read_mamba, read_jamba_rhythm}),
                   {.count = 16, .chosen = 2});
  TransformerSpec& spec = family.defaults;
  spec.names = {.mlp_norm = "pre_ff_layernorm", .mlp = "feed_forward", .router = "router", .recurrence = "mamba"};
  spec.rotary = false;
  spec.recurrence = {.state_size = 16, .normed_inputs = true};
  spec.aliases = {{"model.final_layernorm", "model.norm"}};
  return family;
}

void read_bamba_rhythm(const Config& config, TransformerSpec& spec) {
  const Ints attending = config.numbers("attn_layer_indices");
  for (int layer = 0; layer < spec.layers; ++layer)
    spec.blocks[layer].mixer = contains(attending, layer) ? Mixer::Attention : Mixer::Mamba2;
}

ConfigFamily bamba() {
  ConfigFamily family = gated_family("bamba", {32, 4096, 32, 128000, 262144, 14336, 8},
                                     {read_attention_bias, read_mlp_bias, read_mamba2, read_bamba_rhythm});
  family.defaults.names = jamba().defaults.names;
  family.defaults.aliases = jamba().defaults.aliases;
  family.defaults.recurrence = {.state_size = 256, .chunk = 256};
  return family;
}

/// Its shared MLP is all that a model without experts has.
void read_granite_mlp(const Config& config, TransformerSpec& spec) {
  int64_t& width = spec.experts.count > 0 ? spec.experts.shared_width : spec.mlp_width;
  width = config.size("shared_intermediate_size", 1024);
  spec.rotary = config.text_or("position_embedding_type", "") == "rope";
}

ConfigFamily granite_hybrid() {
  ConfigFamily family = with_experts(gated_family("granitemoehybrid", {32, 4096, 32, 32000, 2048, 11008},
                                                  {read_attention_bias, read_mamba2, read_granite_mlp}),
                                     {.count = 8, .chosen = 2});
  family.defaults.names = {.shared_experts = "shared_mlp", .router = "router", .recurrence = "mamba"};
  family.defaults.recurrence = {.state_size = 256, .chunk = 256};
  family.defaults.blocks = {{Mixer::Mamba2}};
  family.recurrence = Mixer::Mamba2;
  return family;
}

/// Each layer is one block. They are given as letters, or by later releases as a list.
void read_nemotron_blocks(const Config& config, TransformerSpec& spec) {
  using enum FeedForward;
  const auto list = config.find_any("layers_block_type layer_types");
  const Strings kinds =
      list ? mapped(list->items(), [](const Field& kind) { return kind.text(); })
           : mapped(config.text_or("hybrid_override_pattern", "ME*-"), [](char letter) { return std::string{letter}; });
  if (kinds.empty() || length(kinds) > limits::kLayers)
    fail("its pattern must have from 1 to {} layers", limits::kLayers);
  spec.layers = length(kinds);
  spec.blocks = mapped(kinds, [](const std::string& kind) -> LayerBlocks {
    if (kind == "M" || kind == "mamba" || kind == "linear_attention") return {Mixer::Mamba2, None};
    if (kind == "*" || kind.ends_with("attention")) return {Mixer::Attention, None};
    if (kind == "-" || kind == "mlp") return {Mixer::None, Dense};
    if (kind == "E" || kind == "moe") return {Mixer::None, Experts};
    fail("its pattern has a layer '{}', which is none of M, *, - and E", printable(kind));
  });
  if (!spec.has(Experts)) {
    spec.experts = {};
    return;
  }
  if (spec.experts.count == 0) fail("its pattern has layers of experts, but it has no experts");
  spec.experts.shared_width = config.size("moe_shared_expert_intermediate_size", 7688);
  spec.experts.latent_width = config.detail("moe_latent_size", 0);
}

ConfigFamily nemotron_h() {
  ConfigFamily family = with_experts(gated_family("nemotron_h", {0, 4096, 32, 131072, 4096, 21504, 8, 128},
                                                  {read_mlp_bias, read_mamba2, read_nemotron_blocks}),
                                     {.count = 8, .chosen = 2, .width = 7688, .sigmoid = true});
  TransformerSpec& spec = family.defaults;
  spec.names = {.attention_norm = "norm", .attention = "mixer", .mlp_norm = "norm", .mlp = "mixer", .gate = ""};
  spec.activation = "SquaredRelu";
  spec.rotary = false;
  spec.recurrence = {.head_size = 64, .groups = 8, .state_size = 128, .chunk = 128};
  spec.aliases = {{"model.embeddings", "model.embed_tokens"}, {"model.norm_f", "model.norm"}};
  return family;
}

void read_delta_net(const Config& config, TransformerSpec& spec) {
  RecurrenceSpec& mixer = spec.recurrence;
  mixer = {.heads = config.size("linear_num_value_heads", 32),
           .head_size = config.size("linear_value_head_dim", 128),
           .groups = config.size("linear_num_key_heads", 16),
           .state_size = config.size("linear_key_head_dim", 128),
           .kernel = std::max<int64_t>(config.detail("linear_conv_kernel_dim", 4), 1),
           .chunk = 64,
           .convolution_bias = false};
  if (mixer.heads % mixer.groups != 0)
    fail("{} value heads cannot share {} key heads evenly", mixer.heads, mixer.groups);
  const int64_t period = std::max<int64_t>(config.detail("full_attention_interval", 4), 1);
  for (int layer = 0; layer < spec.layers && !config.find("layer_types"); ++layer) {
    if ((layer + 1) % period != 0) spec.blocks[layer].mixer = Mixer::DeltaNet;
  }
}

ConfigFamily qwen_hybrid(std::string type, const FamilySizes& sizes, int64_t experts, int64_t chosen) {
  ConfigFamily family = variant_of(qwen3(), std::move(type), sizes);
  family.switches.push_back(read_delta_net);
  family.recurrence = Mixer::DeltaNet;
  family.shared_experts = 1;
  TransformerSpec& spec = family.defaults;
  spec.names = {.shared_experts = "shared_expert", .recurrence = "linear_attn"};
  spec.attention_gate = true;
  if (experts > 0) spec.experts = {.count = experts, .chosen = chosen, .width = 512, .shared_gate = true};
  return family;
}

}  // namespace

std::vector<ConfigFamily> hybrid_families() {
  return {
      mamba(),
      without_attention("mamba2", {64, 4096, 1, 32768}, Mixer::Mamba2, {.groups = 8, .state_size = 128, .chunk = 256}),
      jamba(),
      bamba(),
      granite_hybrid(),
      nemotron_h(),
      qwen_hybrid("qwen3_next", {48, 2048, 16, 151936, 32768, 5632, 2, 256}, 512, 10),
      qwen_hybrid("qwen3_5_text", {32, 4096, 16, 248320, 32768, 12288, 4, 256}, 0, 0),
      qwen_hybrid("qwen3_5_moe_text", {40, 2048, 16, 248320, 32768, 0, 2, 256}, 256, 8)};
}

}  // namespace stagecut
