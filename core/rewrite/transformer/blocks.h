#pragma once

#include "core/plan/request.h"
#include "core/rewrite/transformer/model_writer.h"

namespace stagecut {

/// The parts that language models are made of. Each takes and returns a tensor of [batch, sequence, width].
class TransformerBlocks {
 public:
  TransformerBlocks(const TransformerSpec& spec, const GraphOptions& options, ModelWriter& out);

  /// Attention and an MLP, with their norms and residual connections.
  std::string layer(const Module& layer, const std::string& x, int index);

  std::string linear(const Module& module, const std::string& x, int64_t in, int64_t out, bool bias = false);
  std::string norm(const Module& module, const std::string& x, int64_t width);
  std::string norm_if_named(const Module& parent, const std::string& name, const std::string& x);
  std::string dropout(const Module& module, std::string_view name, const std::string& x, double ratio);

 private:
  /// Each is [batch, heads, sequence, size].
  struct Heads {
    std::string queries;
    std::string keys;
    std::string values;
  };

  std::string attention(const Module& module, const std::string& x, bool windowed);
  Heads plain_heads(const Module& module, const std::string& x);
  Heads latent_heads(const Module& module, const std::string& x);
  std::string eager_attention(const Module& module, const Heads& heads);
  std::string to_heads(const Module& module, const std::string& name, std::string x, int64_t heads, int64_t size,
                       QueryKeyNorm normed = QueryKeyNorm::None);
  std::string rotated(const Module& module, const std::string& name, const std::string& x);
  std::string repeated_heads(const Module& module, const std::string& name, const std::string& x);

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
};

}  // namespace stagecut
