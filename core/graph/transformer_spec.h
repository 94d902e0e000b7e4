#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <utility>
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
  std::string router = "gate";
  std::string recurrence = "mixer";  ///< in place of the attention
};

/// The block with which a layer mixes its tokens.
enum class Mixer : uint8_t {
  None,
  Attention,
  SlidingAttention,  ///< a query sees the last `window` keys
  ChunkedAttention,  ///< a query sees only its own chunk of `window` tokens
  SparseAttention,   ///< an indexer picks each query's keys
  Mamba,
  Mamba2,
  DeltaNet,
};

/// The block that then works on each token by itself.
enum class FeedForward : uint8_t { None, Dense, Experts };

struct LayerBlocks {
  Mixer mixer = Mixer::Attention;
  FeedForward feed_forward = FeedForward::Dense;
  bool shares_indexer = false;  ///< its sparse attention uses the keys that an earlier layer picked

  bool attends() const { return mixer >= Mixer::Attention && mixer <= Mixer::SparseAttention; }
};

/// A mixture of experts in place of the MLP.
struct ExpertSpec {
  int64_t count = 0;
  int64_t chosen = 0;  ///< for each token
  int64_t width = 0;
  int64_t shared_width = 0;
  bool shared_gate = false;  ///< each token weighs the shared experts' result
  bool sigmoid = false;      ///< the router scores each expert by itself, in place of a softmax
  bool bias = false;         ///< on the router and on each expert's projections
  int64_t latent_width = 0;  ///< if not 0, tokens are narrowed to this on their way to the experts
};

/// DeepSeek's attention through low-rank projections.
struct LatentSpec {
  int64_t query_rank = 0;      ///< 0: queries are projected directly
  int64_t key_value_rank = 0;  ///< 0: ordinary attention
  int64_t rotary_size = 0;
  int64_t value_size = 0;
};

/// DeepSeek's lightning indexer.
struct IndexerSpec {
  int64_t heads = 0;
  int64_t head_size = 0;
  int64_t chosen = 0;  ///< keys for each query
};

/// Mamba, Mamba-2 or gated DeltaNet. Each head keeps a state of `state_size` x `head_size`.
struct RecurrenceSpec {
  int64_t heads = 0;  ///< for Mamba, its channels, whose `head_size` is 1
  int64_t head_size = 0;
  int64_t groups = 1;  ///< heads of a group share what is written to the state and read from it
  int64_t state_size = 0;
  int64_t kernel = 4;     ///< of the convolution before it
  int64_t chunk = 0;      ///< tokens that are worked out together, by matrix products
  int64_t step_rank = 0;  ///< Mamba makes its step sizes through this many numbers
  bool bias = false;
  bool convolution_bias = true;
  bool normed_inputs = false;  ///< as in Jamba

  int64_t width() const { return heads * head_size; }
};

enum class NormKind : uint8_t { Rms, Layer, LayerWithoutBias, LayerWithoutParameters };

/// Where a layer's attention and MLP stand to their norms and to each other.
enum class Wiring : uint8_t {
  NormFirst,
  NormLast,  ///< after the residual is added
  Parallel,  ///< both read the layer's input
};

/// Whether queries and keys are normalised.
enum class QueryKeyNorm : uint8_t { None, EachHead, AllHeads, Unweighted };

struct VisionSpec;

/// A tower of layers, by its sizes: a decoder-only language model, or the encoder of its images.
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
  bool causal = true;
  bool attention_gate = false;  ///< each token weighs the heads' results
  bool sinks = false;           ///< each head has a learned score that stands for no key
  bool layer_scale = false;     ///< a weight for each channel scales each block's result
  int64_t window = 0;
  std::vector<LayerBlocks> blocks;  ///< for each layer, unless all have attention and a dense MLP
  ExpertSpec experts;
  LatentSpec latent;
  IndexerSpec indexer;
  RecurrenceSpec recurrence;
  std::shared_ptr<const VisionSpec> vision;
  /// Where transformers has another path for a module than `names` give: its path, and ours. Longer ones come first.
  std::vector<std::pair<std::string, std::string>> aliases;

  LayerBlocks blocks_of(int layer) const { return blocks.empty() ? LayerBlocks() : blocks[layer]; }
  bool has(Mixer mixer) const;
  bool has(FeedForward feed_forward) const;
  bool has_attention() const;
  bool has_recurrence() const { return has(Mixer::Mamba) || has(Mixer::Mamba2) || has(Mixer::DeltaNet); }
};

/// One step on the way from a tower's patches to the language model's tokens.
struct ProjectorStep {
  enum class Kind : uint8_t {
    Norm,
    Merge,  ///< neighbouring patches become one token, with their channels side by side
    Pool,   ///< or with their mean
    Linear,
    Activation,
  };

  Kind kind = Kind::Activation;
  std::string path;  ///< of its module
  int64_t in = 0;    ///< for a Linear, if it is not the width that reaches it
  int64_t out = 0;
  bool bias = false;
};

struct VisionSpec {
  TransformerSpec encoder;   ///< its `positions` are rows of a learned table, and its `embedding` takes the patches
  int64_t patch_values = 0;  ///< pixels x channels
  bool patch_bias = false;
  bool class_token = false;
  int64_t image_patches = 0;  ///< of one image or tile, or 0 if an image may have any number
  int64_t merged = 1;         ///< patches for each token
  int joined_layers = 1;      ///< whose results the projector reads side by side. The last one's stands for each.
  std::vector<ProjectorStep> projector;
  /// Qwen3-VL also hands the results of these layers, each through a projector of its own, to the first layers of the
  /// language model. The steps' paths are within that projector.
  std::vector<int> tapped_layers;
  std::vector<ProjectorStep> tap_projector;
};

}  // namespace stagecut
