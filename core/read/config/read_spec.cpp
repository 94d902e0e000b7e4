#include "core/read/config/read_spec.h"

#include "core/base/error.h"
#include "core/base/limits.h"
#include "core/base/lists.h"

namespace stagecut {
namespace {

constexpr std::string_view kExpertKeys = "num_experts n_routed_experts num_local_experts";

void read_dropout(const Config& config, std::string_view keys, double& ratio) {
  const auto field = config.find_any(keys);
  if (!field) return;
  ratio = field->amount();
  if (ratio > 1) field->reject("a dropout probability cannot be above 1");
}

/// The main sizes. Every layer starts with the family's default blocks, which later readers change.
void read_stack(const Config& config, TransformerSpec& spec) {
  // Only to refuse too many, since `size` allows more.
  if (const auto layers = config.find_any(kLayerKeys)) layers->integer(1, limits::kLayers);
  spec.layers = static_cast<int>(config.size(kLayerKeys, spec.layers));
  spec.blocks.assign(spec.layers, spec.blocks_of(0));
  // BLOOM's n_embed wins over its hidden_size.
  spec.hidden = config.size(config.find("n_embed") ? "n_embed" : kHiddenKeys, spec.hidden);
  spec.vocabulary = config.size(kVocabularyKeys, spec.vocabulary);
  spec.positions = config.detail("max_position_embeddings n_positions seq_length max_seq_len", spec.positions);
}

void read_latent_attention(const Config& config, TransformerSpec& spec) {
  LatentSpec& latent = spec.latent;
  const int64_t plain_size = config.size("qk_nope_head_dim", spec.head_size > 0 ? spec.head_size : 128);
  latent = {.query_rank = config.size("q_lora_rank", latent.query_rank, 0),
            .key_value_rank = config.size("kv_lora_rank", latent.key_value_rank),
            .rotary_size = config.size("qk_rope_head_dim", 64, 2),
            .value_size = config.size("v_head_dim", latent.value_size > 0 ? latent.value_size : 128)};
  spec.head_size = plain_size + latent.rotary_size;
  spec.key_value_heads = spec.heads;
}

void read_heads(const Config& config, const ConfigFamily& family, bool known, TransformerSpec& spec) {
  spec.heads = config.size(kHeadKeys, spec.heads);
  if (spec.latent.key_value_rank > 0 || (!known && config.find("kv_lora_rank")))
    return read_latent_attention(config, spec);
  if (family.groups_heads) {
    spec.key_value_heads = config.size("num_key_value_heads num_kv_heads n_kv_heads", spec.key_value_heads, 0);
    spec.head_size = config.size("head_dim attention_head_dim", spec.head_size, 0);
  }
  if (spec.key_value_heads == 0) spec.key_value_heads = spec.heads;
  if (spec.head_size > 0) return;
  if (spec.hidden % spec.heads != 0)
    fail("the hidden size {} does not divide into {} attention heads", spec.hidden, spec.heads);
  spec.head_size = spec.hidden / spec.heads;
}

void read_experts(const Config& config, const ConfigFamily& family, TransformerSpec& spec) {
  ExpertSpec& experts = spec.experts;
  experts.count = config.size(kExpertKeys, experts.count, 0);
  if (experts.count == 0) {
    experts = {};
    return;
  }
  experts.chosen = config.size("num_experts_per_tok experts_per_token", std::max<int64_t>(experts.chosen, 1));
  if (experts.chosen > experts.count)
    fail("num_experts_per_tok is {}, but there are only {}", experts.chosen, counted(experts.count, "expert"));
  experts.width = config.size("moe_intermediate_size", experts.width);
  if (experts.width == 0) experts.width = spec.mlp_width;
  experts.shared_width = config.detail("shared_expert_intermediate_size",
                                       experts.width * config.detail("n_shared_experts", family.shared_experts));

  const int64_t first = config.detail("first_k_dense_replace", family.dense_layers);
  const int64_t step = std::max<int64_t>(config.detail("decoder_sparse_step", 1), 1);
  const Ints dense = config.numbers("mlp_only_layers");
  const std::vector<Field> types = config.items_of("mlp_layer_types");
  for (int layer = 0; layer < spec.layers; ++layer) {
    const bool by_rule = layer >= first && (layer + 1) % step == 0 && !contains(dense, layer);
    if (layer < length(types) ? types[layer].text() == "sparse" : by_rule)
      spec.blocks[layer].feed_forward = FeedForward::Experts;
  }
}

Mixer listed_mixer(const std::string& type, const ConfigFamily& family) {
  if (type == "sliding_attention") return Mixer::SlidingAttention;
  if (type == "chunked_attention") return Mixer::ChunkedAttention;
  const bool is_recurrent = type == "linear_attention" || type == "mamba";
  return is_recurrent && family.recurrence != Mixer::None ? family.recurrence : Mixer::Attention;
}

/// Which layers have a sliding window: by the family's rhythm, unless the config lists each layer's type.
void read_mixers(const Config& config, const ConfigFamily& family, TransformerSpec& spec) {
  spec.window = config.flag_or("use_sliding_window", true) ? config.detail("sliding_window", spec.window) : 0;
  const std::vector<Field> types = config.items_of(config.find("layer_types") ? "layer_types" : "layers_block_type");
  const auto pattern = config.find("sliding_window_pattern");
  const int64_t every =
      pattern && pattern->is_integer() ? pattern->integer(0, kLargestSize) : family.full_attention_every;
  const int64_t first = config.detail("max_window_layers", 0);
  for (int layer = 0; layer < spec.layers; ++layer) {
    Mixer& mixer = spec.blocks[layer].mixer;
    const bool slides =
        spec.window > 0 && mixer == Mixer::Attention && layer >= first && (every == 0 || (layer + 1) % every != 0);
    if (slides) mixer = Mixer::SlidingAttention;
    if (layer < length(types)) mixer = listed_mixer(types[layer].text(), family);
  }
}

}  // namespace

std::string activation_op(const std::string& name) {
  if (name.find("gelu") != std::string::npos) return "Gelu";
  if (name == "relu2") return "SquaredRelu";
  return name.starts_with("relu") ? "Relu" : "Silu";
}

TransformerSpec read_spec(const Config& config, const ConfigFamily& family, bool known) {
  TransformerSpec spec = family.defaults;
  const bool has_only_recurrence = spec.blocks_of(0).feed_forward == FeedForward::None;
  read_stack(config, spec);
  if (has_only_recurrence) {
    spec.key_value_heads = spec.head_size = 1;
  } else {
    read_heads(config, family, known, spec);
    spec.mlp_width = config.size("intermediate_size ffn_hidden_size ffn_dim n_inner hidden_dim", spec.mlp_width, 0);
    if (spec.mlp_width == 0 && config.find("intermediate_size") && spec.experts.count == 0)
      config.warn("The config's intermediate_size is 0, so four times the hidden size is used.");
    if (spec.mlp_width == 0) spec.mlp_width = 4 * spec.hidden;
    if (spec.experts.count > 0 || !known) {
      read_experts(config, family, spec);
    } else if (config.detail(kExpertKeys, 0) > 1) {
      config.warn("The config gives a number of experts, but its model_type has none, so the model is dense.");
    }
    read_mixers(config, family, spec);
  }
  if (const auto name = config.find_any(kActivationKeys)) spec.activation = activation_op(lower(name->text()));
  spec.tied = config.flag_or("tie_word_embeddings", spec.tied);
  read_dropout(config, "embd_pdrop emb_pdrop embed_dropout embedding_dropout", spec.embedding_dropout);
  read_dropout(config, "attention_dropout attn_pdrop", spec.attention_dropout);
  read_dropout(config, "resid_pdrop hidden_dropout resid_dropout residual_dropout dropout", spec.residual_dropout);
  for (const ConfigSwitch read_switch : family.switches) read_switch(config, spec);
  if (spec.heads % spec.key_value_heads != 0)
    fail("{} attention heads cannot share {} key-value heads evenly", spec.heads, spec.key_value_heads);
  return spec;
}

}  // namespace stagecut
