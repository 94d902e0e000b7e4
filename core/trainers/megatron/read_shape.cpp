#include "core/base/error.h"
#include "core/base/limits.h"
#include "core/base/lists.h"
#include "core/read/config/keys.h"
#include "core/trainers/megatron/megatron.h"

namespace stagecut {
namespace {

std::optional<int> width(SettingsReader& in, std::string_view name) {
  return in.integer(name, 1, kLargestSize);
}

/// Evaluates Python's lists of 0 and 1 with `*`, `+` and brackets, such as "([0]*3+[1]*58)", to a string of digits. It
/// stops growing soon after `limits::kLayers` digits, which no model can match.
class PatternReader {
 public:
  explicit PatternReader(std::string_view text) : text_(replace_all(text, " ", "")), rest_(text_) {}

  std::optional<std::string> read() {
    std::string digits = sum(0);
    return is_valid_ && rest_.empty() ? std::optional(std::move(digits)) : std::nullopt;
  }

 private:
  bool take(char mark) {
    if (!is_valid_ || !rest_.starts_with(mark)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  std::string sum(int depth) {
    std::string digits = repeated(depth);
    while (length(digits) <= limits::kLayers && take('+')) digits += repeated(depth);
    return digits;
  }

  std::string repeated(int depth) {
    std::string unit;
    if (depth < limits::kNesting && take('(')) {
      unit = sum(depth + 1);
      is_valid_ = take(')');
    } else if (take('[')) {
      while (is_valid_ && (rest_.starts_with('0') || rest_.starts_with('1'))) {
        unit += rest_.front();
        rest_.remove_prefix(1);
        take(',');
      }
      is_valid_ = take(']');
    }
    if (!take('*')) return unit;
    const std::string_view count = rest_.substr(0, rest_.find_first_not_of("0123456789"));
    rest_.remove_prefix(count.size());
    std::string digits;
    const int64_t times = std::min<int64_t>(parse_integer(count).value_or(0), limits::kLayers);
    for (int64_t done = 0; done < times && length(digits) <= limits::kLayers; ++done) digits += unit;
    return digits;
  }

  std::string text_;
  std::string_view rest_;
  bool is_valid_ = true;
};

/// Every n-th layer from the first, or those of a pattern.
std::vector<bool> layers_with_experts(SettingsReader& in, int layers) {
  const SettingValue value = in.value("moe_layer_freq").value_or(SettingValue::number(1));
  const std::string text = replace_all(replace_all(value.shown(), "\"", ""), "'", "");
  if (const int64_t every = parse_integer(text).value_or(0); every > 0)
    return mapped(indices(layers), [&](int layer) { return layer % every == 0; });
  const std::optional<std::string> digits = PatternReader(text).read();
  if (!digits || length(*digits) != layers)
    in.reject("moe_layer_freq", fmt::format("must be a number, or a 0 or a 1 for each of the {} layers", layers));
  return mapped(*digits, [](char digit) { return digit == '1'; });
}

void read_shape_experts(SettingsReader& in, TransformerSpec& spec) {
  ExpertSpec experts{.count = in.integer("num_experts", 0, kLargestSize).value_or(0),
                     .chosen = width(in, "moe_router_topk").value_or(2),
                     .width = width(in, "moe_ffn_hidden_size").value_or(spec.mlp_width),
                     .shared_width = in.integer("moe_shared_expert_intermediate_size", 0, kLargestSize).value_or(0),
                     .shared_gate = in.is_on("moe_shared_expert_gate"),
                     .sigmoid = in.choice("moe_router_score_function", "softmax sigmoid sqrtsoftplus") == "sigmoid"};
  if (experts.count < 2 || spec.layers == 0) {
    in.value("moe_layer_freq");
    return;
  }
  if (experts.chosen > experts.count) in.reject("moe_router_topk", fmt::format("must be at most {}", experts.count));
  for (const bool has_experts : layers_with_experts(in, spec.layers))
    spec.blocks.push_back({.feed_forward = has_experts ? FeedForward::Experts : FeedForward::Dense});
  spec.experts = experts;
}

void read_shape_attention(SettingsReader& in, TransformerSpec& spec) {
  const auto groups = width(in, "num_query_groups");
  spec.key_value_heads = in.is_on("group_query_attention") ? groups.value_or(spec.heads) : spec.heads;
  spec.head_size = width(in, "kv_channels").value_or(spec.heads > 0 ? spec.hidden / spec.heads : 0);
  const bool normalises = in.is_on("qk_layernorm");
  const LatentSpec latent{.query_rank = width(in, "q_lora_rank").value_or(0),
                          .key_value_rank = width(in, "kv_lora_rank").value_or(32),
                          .rotary_size = in.integer("qk_pos_emb_head_dim", 2, kLargestSize).value_or(64),
                          .value_size = width(in, "v_head_dim").value_or(128)};
  const int64_t plain_size = width(in, "qk_head_dim").value_or(128);
  if (in.is_on("multi_latent_attention")) {
    spec.latent = latent;
    spec.head_size = plain_size + latent.rotary_size;
    spec.key_value_heads = spec.heads;
  } else if (normalises) {
    spec.query_key_norm = QueryKeyNorm::EachHead;
  }

  const bool is_rotary = in.is_on("use_rotary_position_embeddings") || spec.latent.key_value_rank > 0;
  const std::string positions =
      in.choice("position_embedding_type", "learned_absolute *rope yarn relative alibi none", "learned_absolute");
  spec.rotary = is_rotary || matches_any("*rope yarn", positions);
  if (!in.is_on("no_position_embedding") && !spec.rotary && positions == "learned_absolute")
    spec.names.positions = "embed_positions";
  const auto sequence = width(in, sequence_flag(in));
  spec.positions = width(in, "max_position_embeddings").value_or(sequence.value_or(1));
}

void read_shape_mlp(SettingsReader& in, TransformerSpec& spec) {
  const bool swiglu = in.is_on("swiglu");
  const bool geglu = in.is_on("quick_geglu") || in.word("glu_activation").ends_with("glu");
  const bool relu = in.is_on("squared_relu");
  if (!swiglu && !geglu) spec.names.gate.clear();
  if (!swiglu) spec.activation = relu ? "SquaredRelu" : "Gelu";
  // The default width is 4 x hidden. SwiGLU has three matrices for two, so it takes two thirds of that to weigh the
  // same, rounded down to a multiple of 64.
  spec.mlp_width = width(in, "ffn_hidden_size").value_or(swiglu ? 8 * spec.hidden / 3 / 64 * 64 : 4 * spec.hidden);
  const bool has_biases = !in.is_on("disable_bias_linear");
  spec.qkv_bias = in.is_on("add_qkv_bias") || has_biases;
  spec.attention_out_bias = spec.mlp_bias = has_biases;
}

/// The vocabulary, or 0 if only the tokenizer knows it. GPT-2's and Llama 2's tokenizers have one size each, so their
/// names are enough.
int64_t read_vocabulary(SettingsReader& in) {
  const auto padded = width(in, "padded_vocab_size pad_vocab_size_to");
  int64_t size = width(in, "vocab_size").value_or(0);
  if (padded) return *padded;
  const int64_t extra = in.integer("extra_vocab_size", 0, kLargestSize).value_or(0);
  const Setting* tokenizer = in.peek("tokenizer_type");
  const bool is_gpt2 =
      tokenizer != nullptr ? tokenizer->value.text == "GPT2BPETokenizer" : in.peek("merge_file") != nullptr;
  if (size == 0 && (is_gpt2 || (tokenizer != nullptr && tokenizer->value.text == "Llama2Tokenizer"))) {
    size = is_gpt2 ? 50257 : 32000;
    in.assume(fmt::format("It does not give vocab_size, which is taken to be the {} of {}'s tokenizer.", size,
                          is_gpt2 ? "GPT-2" : "Llama 2"));
  }
  // Padding to the usual multiple of 128 depends on the plan's shards, and is added when the graph is built. Only a
  // larger multiple is applied here.
  const int64_t multiple = width(in, "make_vocab_size_divisible_by").value_or(1);
  if (size == 0) return 0;
  return multiple > 128 ? ceil_divide(size + extra, multiple) * multiple : size + extra;
}

double read_dropout(SettingsReader& in, std::string_view name) {
  const double ratio = in.real(name).value_or(0.1);
  if (ratio < 0 || ratio > 1) in.reject(name, "must be from 0 to 1");
  return ratio;
}

}  // namespace

std::optional<TransformerSpec> read_megatron_shape(SettingsReader& in) {
  TransformerSpec spec{
      .family = "megatron",
      .layers = in.integer("num_layers", 1, limits::kLayers).value_or(0),
      .hidden = width(in, "hidden_size").value_or(0),
      .heads = width(in, "num_attention_heads").value_or(0),
      .vocabulary = read_vocabulary(in),
      .norm = in.choice("normalization", "RMSNorm *LayerNorm*") == "rmsnorm" ? NormKind::Rms : NormKind::Layer,
      .tied = !in.is_on("untie_embeddings_and_output_weights")};
  read_shape_attention(in, spec);
  read_shape_mlp(in, spec);
  read_shape_experts(in, spec);
  const bool is_no_decoder = in.settings().runs("*pretrain_bert* *pretrain_t5* *pretrain_vi* *pretrain_mamba*") ||
                             in.peek("hybrid_layer_pattern hybrid_override_pattern") != nullptr;
  if (spec.layers == 0 || spec.hidden == 0 || spec.heads == 0 || is_no_decoder) return std::nullopt;
  spec.embedding_dropout = spec.residual_dropout = read_dropout(in, "hidden_dropout");
  spec.attention_dropout = read_dropout(in, "attention_dropout");
  if (spec.head_size == 0 || spec.mlp_width == 0) in.reject("hidden_size", "is too small for its heads");
  if (spec.heads % spec.key_value_heads != 0)
    in.reject("num_query_groups", fmt::format("must divide the {} attention heads", spec.heads));
  return spec;
}

}  // namespace stagecut
