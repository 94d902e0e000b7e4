#pragma once

#include "core/plan/request.h"
#include "core/rewrite/transformer/model_writer.h"

namespace stagecut {

/// The parts that towers are made of. Each takes and returns a tensor of [batch, sequence, width].
class TransformerBlocks {
 public:
  TransformerBlocks(const TransformerSpec& spec, int64_t batch, int64_t sequence, AttentionKind attention,
                    ModelWriter& out);

  /// Its blocks, with their norms and residual connections.
  std::string layer(const Module& layer, const std::string& x, const LayerBlocks& blocks);

  /// x W from `in` to `out` columns. `role` says how Megatron's tensor parallelism splits it.
  std::string linear(const Module& module, const std::string& x, int64_t in, int64_t out, bool bias = false,
                     SplitRole role = SplitRole::Columns);
  std::string norm(const Module& module, const std::string& x, int64_t width);
  /// A norm over the hidden size, or `x` itself if `name` is empty, which is how a family says that it has none there.
  std::string norm_if_named(const Module& parent, const std::string& name, const std::string& x);
  std::string dropout(const Module& module, std::string_view name, const std::string& x, double ratio);

 private:
  /// Each is [batch, heads, sequence, size].
  struct Heads {
    std::string queries;
    std::string keys;
    std::string values;
    std::string latent_queries;  ///< before they are projected to the heads, if they pass through a low rank
  };

  std::string mixer(const Module& layer, const std::string& x, const LayerBlocks& blocks);
  std::string scaled(const Module& layer, std::string_view name, const std::string& x);

  // attention.cpp
  std::string attention(const Module& module, const std::string& x, const LayerBlocks& blocks);
  std::string flash_attention(const Module& module, const Heads& heads, Mixer mixer);
  std::string choose_keys(const Module& module, const std::string& x, const Heads& heads);
  Heads plain_heads(const Module& module, const std::string& x);
  Heads latent_heads(const Module& module, const std::string& x);
  std::string eager_attention(const Module& module, const Heads& heads);
  std::string to_heads(const Module& module, const std::string& name, std::string x, int64_t heads, int64_t size,
                       QueryKeyNorm normed = QueryKeyNorm::None);
  std::string rotated(const Module& module, const std::string& name, const std::string& x);
  /// Repeats each key-value head for the query heads of its group.
  std::string repeated_heads(const Module& module, const std::string& name, const std::string& x);

  // recurrence.cpp
  std::string mamba(const Module& module, const std::string& x);
  std::string mamba2(const Module& module, const std::string& x);
  std::string delta_net(const Module& module, const std::string& x);
  /// One part of the projection into a recurrent block, through its convolution, and perhaps divided among `heads`.
  std::string convolved(const Module& module, const std::string& name, const std::string& x, int64_t width,
                        int64_t heads = 0);
  std::string gated(const Module& module, const std::string& y, const std::string& gate);
  std::string reshaped(const Module& module, std::string_view name, const std::string& x, const Shape& last_dims);

  /// With `experts`, each weight stacks that many, and `x` is [experts, tokens each, hidden].
  std::string mlp(const Module& module, const std::string& x, int64_t width, int64_t experts = 0);
  std::string mixture(const Module& module, const std::string& x);

  const TransformerSpec& spec_;
  ModelWriter& out_;
  int64_t batch_;
  int64_t sequence_;
  bool eager_;
  std::string cosines_;
  std::string sines_;
  std::string chosen_keys_;  ///< by the last indexer
};

}  // namespace stagecut
