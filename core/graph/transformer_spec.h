#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace stagecut {

/// The module names of one family of language models. Those inside a layer are relative to it. A norm without a name
/// is not there.
struct ModuleNames {
  std::string root = "model";
  std::string embedding = "embed_tokens";
  std::string positions;       ///< learned position table; none with rotary or ALiBi
  std::string embedding_norm;  ///< none in most families
  std::string layers = "layers";
  std::string final_norm = "norm";
  std::string attention_norm = "input_layernorm";
  std::string attention = "self_attn";
  std::string qkv;  ///< one fused projection; none if there are three
  std::string attention_out = "o_proj";
  std::string norm_after_attention;                   ///< before the residual is added
  std::string mlp_norm = "post_attention_layernorm";  ///< without it, a parallel MLP shares the attention's
  std::string mlp = "mlp";                            ///< none if its parts lie in the layer itself
  std::string gate = "gate_proj";                     ///< none if the MLP is not gated
  std::string up = "up_proj";
  std::string down = "down_proj";
  std::string norm_after_mlp;
  std::string shared_experts = "shared_experts";
};

/// A mixture of experts in place of the MLP.
struct ExpertSpec {
  int64_t count = 0;
  int64_t chosen = 0;  ///< for each token
  int64_t width = 0;
  int64_t shared_width = 0;
  bool shared_gate = false;  ///< each token weighs the shared experts' result
  bool sigmoid = false;      ///< the router scores each expert by itself, in place of a softmax
  std::vector<bool> in_layer;
};

/// DeepSeek's attention through low-rank projections.
struct LatentSpec {
  int64_t query_rank = 0;      ///< 0: queries are projected directly
  int64_t key_value_rank = 0;  ///< 0: ordinary attention
  int64_t rotary_size = 0;
  int64_t value_size = 0;
};

enum class NormKind : uint8_t { Rms, Layer, LayerWithoutBias, LayerWithoutParameters };

/// Where a layer's attention and MLP stand to their norms and to each other.
enum class Wiring : uint8_t {
  NormFirst,
  NormLast,  ///< after the residual is added
  Parallel,  ///< both read the layer's input
};

/// Whether queries and keys are normalised.
enum class QueryKeyNorm : uint8_t { None, EachHead, AllHeads };

/// A decoder-only language model, by its sizes.
struct TransformerSpec {
  std::string family;
  ModuleNames names;
  int layers = 0;
  int64_t hidden = 0;
  int64_t heads = 0;
  int64_t key_value_heads = 0;
  int64_t head_size = 0;
  int64_t mlp_width = 0;
  int64_t vocabulary = 0;
  int64_t embedding_size = 0;   ///< if it is not 0 or `hidden`, there are projections to and from it
  int64_t positions = 0;        ///< the longest sequence
  int64_t spare_positions = 0;  ///< further rows of the position table
  std::string activation = "Silu";
  NormKind norm = NormKind::Rms;
  Wiring wiring = Wiring::NormFirst;
  QueryKeyNorm query_key_norm = QueryKeyNorm::None;
  bool rotary = true;
  bool qkv_bias = false;
  bool attention_out_bias = false;
  bool mlp_bias = false;
  bool head_bias = false;
  bool tied = false;
  double embedding_dropout = 0;
  double attention_dropout = 0;
  double residual_dropout = 0;
  int64_t window = 0;  ///< how many keys a query sees in the layers that are `windowed`
  std::vector<bool> windowed;
  ExpertSpec experts;
  LatentSpec latent;
};

}  // namespace stagecut
