#include "core/read/config/config.h"

#include "core/base/error.h"
#include "core/base/limits.h"
#include "core/base/lists.h"
#include "core/read/config/families.h"

namespace stagecut {
namespace {

/// The names that families have for one setting.
using ConfigKeys = std::initializer_list<std::string_view>;

const ConfigKeys kLayerKeys = {"num_hidden_layers", "n_layer", "num_layers", "n_layers"};
const ConfigKeys kHiddenKeys = {"n_embed", "hidden_size", "n_embd", "d_model"};
const ConfigKeys kHeadKeys = {"num_attention_heads", "n_head", "n_heads", "num_heads", "attention_heads"};
const ConfigKeys kVocabularyKeys = {"vocab_size", "padded_vocab_size"};
const ConfigKeys kActivationKeys = {"hidden_act", "hidden_activation", "activation_function", "activation"};

std::optional<Field> find_any(const Field& config, ConfigKeys keys) {
  for (const std::string_view key : keys) {
    if (auto field = config.find(key)) return field;
  }
  return std::nullopt;
}

/// Leaves `size` as it is if the keys are absent. A null asks for 0: none, or what follows from the other sizes.
void read_size(const Field& config, ConfigKeys keys, int64_t& size, int64_t least = 1) {
  if (const auto field = find_any(config, keys)) {
    size = field->integer(least, kLargestSize);
  } else if (least == 0 && std::ranges::any_of(keys, [&](std::string_view key) { return config.is_null(key); })) {
    size = 0;
  }
}

int64_t size_or(const Field& config, ConfigKeys keys, int64_t otherwise, int64_t least = 1) {
  read_size(config, keys, otherwise, least);
  return otherwise;
}

void read_dropout(const Field& config, ConfigKeys keys, double& ratio) {
  const auto field = find_any(config, keys);
  if (!field) return;
  ratio = field->amount();
  if (ratio > 1) field->reject("a dropout probability cannot be above 1");
}

std::string activation_op(const std::string& name) {
  if (name.find("gelu") != std::string::npos) return "Gelu";
  return name.starts_with("relu") ? "Relu" : "Silu";
}

void read_sizes(const Field& config, const ConfigFamily& family, TransformerSpec& spec) {
  if (const auto layers = find_any(config, kLayerKeys))
    spec.layers = static_cast<int>(layers->integer(1, limits::kLayers));
  read_size(config, kHiddenKeys, spec.hidden);
  read_size(config, kHeadKeys, spec.heads);
  read_size(config, kVocabularyKeys, spec.vocabulary);
  read_size(config, {"max_position_embeddings", "n_positions", "seq_length", "max_seq_len"}, spec.positions);
  read_size(config, {"intermediate_size", "ffn_hidden_size", "ffn_dim", "n_inner"}, spec.mlp_width, 0);
  if (family.groups_heads) {
    read_size(config, {"num_key_value_heads", "num_kv_heads"}, spec.key_value_heads, 0);
    if (spec.latent.key_value_rank == 0) read_size(config, {"head_dim"}, spec.head_size, 0);
  }
  if (spec.mlp_width == 0) spec.mlp_width = 4 * spec.hidden;
  if (spec.key_value_heads == 0) spec.key_value_heads = spec.heads;
}

void read_latent_attention(const Field& config, TransformerSpec& spec) {
  LatentSpec& latent = spec.latent;
  const int64_t plain_size = size_or(config, {"qk_nope_head_dim"}, 128);
  read_size(config, {"kv_lora_rank"}, latent.key_value_rank);
  read_size(config, {"q_lora_rank"}, latent.query_rank, 0);
  latent.rotary_size = size_or(config, {"qk_rope_head_dim"}, 64, 2);
  latent.value_size = size_or(config, {"v_head_dim"}, 128);
  spec.head_size = plain_size + latent.rotary_size;
  spec.key_value_heads = spec.heads;
}

void read_experts(const Field& config, const ConfigFamily& family, TransformerSpec& spec) {
  ExpertSpec& experts = spec.experts;
  read_size(config, {"n_routed_experts", "num_local_experts", "num_experts"}, experts.count, 0);
  if (experts.count == 0) {
    experts = {};
    return;
  }
  experts.chosen = size_or(config, {"num_experts_per_tok"}, std::max<int64_t>(experts.chosen, 1));
  if (experts.chosen > experts.count)
    fail("num_experts_per_tok is {}, but there are only {}", experts.chosen, counted(experts.count, "expert"));
  experts.width = size_or(config, {"moe_intermediate_size"}, experts.width > 0 ? experts.width : spec.mlp_width);
  experts.shared_width = size_or(config, {"shared_expert_intermediate_size"},
                                 experts.width * size_or(config, {"n_shared_experts"}, family.shared_experts, 0), 0);
  const int64_t first = size_or(config, {"first_k_dense_replace"}, family.dense_layers, 0);
  const int64_t step = size_or(config, {"decoder_sparse_step"}, 1);
  const Ints dense = mapped(config.items_of("mlp_only_layers"), [](const Field& layer) { return layer.integer(); });
  for (int layer = 0; layer < spec.layers; ++layer) {
    experts.in_layer.push_back(layer >= first && (layer + 1) % step == 0 && !contains(dense, layer));
  }
}

void read_window(const Field& config, const ConfigFamily& family, TransformerSpec& spec) {
  if (config.flag_or("use_sliding_window", true)) read_size(config, {"sliding_window"}, spec.window, 0);
  if (spec.window == 0) return;
  const std::vector<Field> types = config.items_of("layer_types");
  const auto pattern = config.find("sliding_window_pattern");
  const int64_t every =
      pattern && pattern->is_integer() ? pattern->integer(0, kLargestSize) : family.full_attention_every;
  const int64_t first = size_or(config, {"max_window_layers"}, 0, 0);
  for (int layer = 0; layer < spec.layers; ++layer) {
    const bool by_pattern = layer >= first && (every == 0 || (layer + 1) % every != 0);
    spec.windowed.push_back(layer < length(types) ? types[layer].text() == "sliding_attention" : by_pattern);
  }
}

TransformerSpec read_spec(const Field& config, const ConfigFamily& family, bool known) {
  TransformerSpec spec = family.defaults;
  read_sizes(config, family, spec);
  if (spec.latent.key_value_rank > 0 || (!known && config.find("kv_lora_rank"))) read_latent_attention(config, spec);
  if (spec.experts.count > 0 || !known) read_experts(config, family, spec);
  read_window(config, family, spec);
  if (spec.head_size == 0) {
    if (spec.hidden % spec.heads != 0)
      fail("the hidden size {} does not divide into {} attention heads", spec.hidden, spec.heads);
    spec.head_size = spec.hidden / spec.heads;
  }
  if (const auto name = find_any(config, kActivationKeys)) spec.activation = activation_op(lower(name->text()));
  spec.tied = config.flag_or("tie_word_embeddings", spec.tied);
  read_dropout(config, {"embd_pdrop", "emb_pdrop", "embed_dropout", "embedding_dropout"}, spec.embedding_dropout);
  read_dropout(config, {"attention_dropout", "attn_pdrop"}, spec.attention_dropout);
  read_dropout(config, {"resid_pdrop", "hidden_dropout", "resid_dropout", "residual_dropout", "dropout"},
               spec.residual_dropout);
  for (const ConfigSwitch read_switch : family.switches) read_switch(config, spec);
  if (spec.heads % spec.key_value_heads != 0)
    fail("{} attention heads cannot share {} key-value heads evenly", spec.heads, spec.key_value_heads);
  return spec;
}

const ConfigFamily* find_family(std::string_view type) {
  const auto families = config_families();
  const auto found =
      std::ranges::find_if(families, [&](const ConfigFamily& family) { return family.defaults.family == type; });
  return found == families.end() ? nullptr : &*found;
}

/// In nearly every family that there is, an MLP is gated if it has SiLU, or GELU together with RMSNorm.
bool seems_gated(const Field& config) {
  const auto activation = find_any(config, kActivationKeys);
  const std::string name = activation ? lower(activation->text()) : "silu";
  return name == "silu" || name == "swish" || name.ends_with("glu") || name.starts_with("gated") ||
         (activation_op(name) == "Gelu" && config.find("rms_norm_eps"));
}

/// Without a family there are no defaults to trust, so the file must give the main sizes itself.
void require_usual_keys(const Field& config, const std::string& subject) {
  Strings missing;
  for (const auto& [keys, name] : {std::pair{kLayerKeys, "num_hidden_layers"},
                                   {kHiddenKeys, "hidden_size"},
                                   {kHeadKeys, "num_attention_heads"},
                                   {kVocabularyKeys, "vocab_size"}}) {
    if (!find_any(config, keys)) missing.emplace_back(name);
  }
  if (missing.empty()) return;
  const Strings known = mapped(config_families(), [](const ConfigFamily& family) { return family.defaults.family; });
  fail("{}, and without {} it cannot be built like Llama; the known types are {}. Export any other model to ONNX",
       subject, listed(missing), listed(known, length(known)));
}

}  // namespace

bool is_config(const Field& root) {
  return root.is_object() && !root.find("nodes") &&
         (find_any(root, {"model_type", "text_config"}) || (find_any(root, kLayerKeys) && find_any(root, kHiddenKeys)));
}

Model read_config(const Field& root) {
  const auto nested = find_any(root, {"text_config", "llm_config", "language_config"});
  const Field& config = nested ? *nested : root;
  const std::string type = lower(trim(config.text_or("model_type", root.text_or("model_type", ""))));
  Model model{.format = "Hugging Face config"};
  if (const std::string path = root.text_or("_name_or_path", ""); !path.starts_with('/') && !path.starts_with('.'))
    model.name = path;
  if (nested)
    model.problems.push_back(
        {Severity::Note, Code::TextModelOnly, "Only the language model of this multimodal config is built."});

  const ConfigFamily* family = find_family(type);
  if (family != nullptr) {
    model.transformer = read_spec(config, *family, true);
  } else {
    const std::string subject = type.empty() ? "the config has no model_type"
                                             : fmt::format("the model_type '{}' is not known", printable(type));
    require_usual_keys(config, subject);
    ConfigFamily like_llama = *find_family("llama");
    like_llama.defaults.mlp_width = 0;
    const bool gated = seems_gated(config);
    if (!gated) {
      like_llama.defaults.names.gate.clear();
      if (!config.find("rms_norm_eps")) like_llama.defaults.norm = NormKind::Layer;
    }
    model.transformer = read_spec(config, like_llama, false);
    model.problems.push_back({Severity::Warning, Code::UnknownModelType,
                              fmt::format("The model is built like Llama{}, because {}. Check its parameter count.",
                                          gated ? "" : " with a plain MLP", subject)});
  }
  if (nested && !config.find("tie_word_embeddings"))
    model.transformer->tied = root.flag_or("tie_word_embeddings", model.transformer->tied);
  return model;
}

}  // namespace stagecut
