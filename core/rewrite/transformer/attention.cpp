#include "core/rewrite/transformer/blocks.h"

namespace stagecut {

std::string TransformerBlocks::attention(const Module& module, const std::string& x, const LayerBlocks& blocks) {
  const bool latent = spec_.latent.key_value_rank > 0;
  const Heads heads = latent ? latent_heads(module, x) : plain_heads(module, x);
  if (blocks.mixer == Mixer::SparseAttention && (!blocks.shares_indexer || chosen_keys_.empty()))
    chosen_keys_ = choose_keys(module / "indexer", x, heads);
  const int64_t width = spec_.heads * (latent ? spec_.latent.value_size : spec_.head_size);
  std::string y = eager_ ? eager_attention(module, heads) : flash_attention(module, heads, blocks.mixer);
  y = out_.step(module, "out_transpose", "Transpose", {y}, {{"perm", Ints{0, 2, 1, 3}}});
  y = out_.step(module, "out_reshape", "Reshape", {y}, {{"shape", Ints{batch_, sequence_, width}}});
  if (spec_.attention_gate) {
    const std::string gate = linear(module / "gate_proj", x, spec_.hidden, width, spec_.qkv_bias);
    y = out_.step(module, "gating", "Mul", {y, out_.step(module, "gate_score", "Sigmoid", {gate})});
  }
  y = linear(module / spec_.names.attention_out, y, width, spec_.hidden, spec_.attention_out_bias, SplitRole::Rows);
  return dropout(module, "out_dropout", y, spec_.residual_dropout);
}

std::string TransformerBlocks::flash_attention(const Module& module, const Heads& heads, Mixer mixer) {
  Strings operands = {heads.queries, heads.keys, heads.values};
  Attrs attrs;
  if (spec_.causal) attrs.set("is_causal", Ints{1});
  if (mixer == Mixer::SlidingAttention && spec_.window > 0 && spec_.window < sequence_)
    attrs.set("window", Ints{spec_.window});
  if (mixer == Mixer::ChunkedAttention && spec_.window > 0 && spec_.window < sequence_)
    attrs.set("chunk", Ints{spec_.window});
  if (mixer == Mixer::SparseAttention) {
    attrs.set("chosen", Ints{spec_.indexer.chosen});
    operands.push_back(chosen_keys_);
  }
  if (spec_.sinks) {
    attrs.set("sinks", Ints{1});
    operands.push_back(out_.parameter(module / "sinks", {spec_.heads}));
  }
  return out_.step(module, "attention", "Attention", std::move(operands), std::move(attrs));
}

/// No gradient passes through the choice. DeepSeek trains the indexer by a loss of its own, which is not built.
std::string TransformerBlocks::choose_keys(const Module& module, const std::string& x, const Heads& heads) {
  const auto [count, size, chosen] = spec_.indexer;
  const bool is_latent = !heads.latent_queries.empty();
  const std::string queries =
      linear(module / "wq_b", is_latent ? heads.latent_queries : x, is_latent ? spec_.latent.query_rank : spec_.hidden,
             count * size, false, SplitRole::Whole);
  const Module key_norm = module / "k_norm";
  const std::string keys =
      out_.module(key_norm, "LayerNormalization",
                  {linear(module / "wk", x, spec_.hidden, size, false, SplitRole::Whole),
                   out_.parameter(key_norm / "weight", {size}), out_.parameter(key_norm / "bias", {size})},
                  {{"axis", Ints{-1}}});
  return out_.step(module, "top_k", "SparseIndex",
                   {reshaped(module, "q_reshape", queries, {count, size}), keys,
                    linear(module / "weights_proj", x, spec_.hidden, count, false, SplitRole::Whole)},
                   {{"chosen", Ints{chosen}}});
}

TransformerBlocks::Heads TransformerBlocks::plain_heads(const Module& module, const std::string& x) {
  const int64_t size = spec_.head_size;
  Strings flat;
  if (spec_.names.qkv.empty() || spec_.key_value_heads != spec_.heads) {
    // A fused projection with unequal parts is written as those parts, so that each can be split by heads.
    const Module owner = module / spec_.names.qkv;
    flat = {linear(owner / "q_proj", x, spec_.hidden, spec_.heads * size, spec_.qkv_bias),
            linear(owner / "k_proj", x, spec_.hidden, spec_.key_value_heads * size, spec_.qkv_bias),
            linear(owner / "v_proj", x, spec_.hidden, spec_.key_value_heads * size, spec_.qkv_bias)};
  } else {
    const std::string fused = linear(module / spec_.names.qkv, x, spec_.hidden, 3 * spec_.heads * size, spec_.qkv_bias);
    out_.step(module, "split", "Split", {fused}, {{"axis", Ints{2}}, {"split", Ints(3, spec_.heads * size)}});
    flat = out_.results(3);
  }
  return {rotated(module, "q", to_heads(module, "q", flat[0], spec_.heads, size, spec_.query_key_norm)),
          rotated(module, "k", to_heads(module, "k", flat[1], spec_.key_value_heads, size, spec_.query_key_norm)),
          to_heads(module, "v", flat[2], spec_.key_value_heads, size)};
}

/// Only a part of each query and key is rotated, and all heads share that part of the key.
TransformerBlocks::Heads TransformerBlocks::latent_heads(const Module& module, const std::string& x) {
  const LatentSpec& latent = spec_.latent;
  const int64_t plain_size = spec_.head_size - latent.rotary_size;
  std::string narrow;
  std::string queries;
  if (latent.query_rank > 0) {
    narrow = linear(module / "q_a_proj", x, spec_.hidden, latent.query_rank, spec_.qkv_bias, SplitRole::Whole);
    narrow = norm(module / "q_a_layernorm", narrow, latent.query_rank);
    queries = linear(module / "q_b_proj", narrow, latent.query_rank, spec_.heads * spec_.head_size);
  } else {
    queries = linear(module / "q_proj", x, spec_.hidden, spec_.heads * spec_.head_size);
  }
  queries = rotated(module, "q", to_heads(module, "q", queries, spec_.heads, spec_.head_size));

  const std::string packed = linear(module / "kv_a_proj_with_mqa", x, spec_.hidden,
                                    latent.key_value_rank + latent.rotary_size, spec_.qkv_bias, SplitRole::Whole);
  out_.step(module, "kv_a_split", "Split", {packed},
            {{"axis", Ints{2}}, {"split", Ints{latent.key_value_rank, latent.rotary_size}}});
  const Strings low_rank = out_.results(2);
  const int64_t both_size = plain_size + latent.value_size;
  const std::string both =
      linear(module / "kv_b_proj", norm(module / "kv_a_layernorm", low_rank[0], latent.key_value_rank),
             latent.key_value_rank, spec_.heads * both_size);
  out_.step(module, "kv_b_split", "Split", {to_heads(module, "kv", both, spec_.heads, both_size)},
            {{"axis", Ints{3}}, {"split", Ints{plain_size, latent.value_size}}});
  const Strings per_head = out_.results(2);

  std::string shared =
      rotated(module, "k", out_.step(module, "k_unsqueeze", "Unsqueeze", {low_rank[1]}, {{"axes", Ints{1}}}));
  shared = out_.step(module, "k_expand", "Expand", {shared},
                     {{"shape", Ints{batch_, spec_.heads, sequence_, latent.rotary_size}}});
  return {queries, out_.step(module, "k_concat", "Concat", {per_head[0], shared}, {{"axis", Ints{3}}}), per_head[1],
          narrow};
}

std::string TransformerBlocks::eager_attention(const Module& module, const Heads& heads) {
  std::string weights = out_.step(module, "scores", "MatMul", {heads.queries, repeated_heads(module, "k", heads.keys)},
                                  {{"transpose_b", Ints{1}}});
  if (spec_.sinks) {
    const std::string sinks =
        out_.step(module, "sinks_expand", "Expand", {out_.parameter(module / "sinks", {spec_.heads, 1, 1})},
                  {{"shape", Ints{batch_, spec_.heads, sequence_, 1}}});
    weights = out_.step(module, "add_sinks", "Concat", {weights, sinks}, {{"axis", Ints{3}}});
  }
  weights = out_.step(module, "softmax", "Softmax", {weights}, {{"axis", Ints{-1}}});
  if (spec_.sinks) {
    weights = out_.step(module, "drop_sinks", "Slice", {weights},
                        {{"starts", Ints{0}}, {"ends", Ints{sequence_}}, {"axes", Ints{3}}});
  }
  weights = dropout(module, "scores_dropout", weights, spec_.attention_dropout);
  return out_.step(module, "context", "MatMul", {weights, repeated_heads(module, "v", heads.values)});
}

std::string TransformerBlocks::to_heads(const Module& module, const std::string& name, std::string x, int64_t heads,
                                        int64_t size, QueryKeyNorm normed) {
  if (normed == QueryKeyNorm::AllHeads) {
    const Module own = module / (name + "_norm");
    x = out_.module(own, spec_.norm == NormKind::LayerWithoutBias ? "LayerNormalization" : "RMSNormalization",
                    {x, out_.parameter(own / "weight", {heads * size})}, {{"axis", Ints{-1}}});
  }
  x = out_.step(module, name + "_reshape", "Reshape", {x}, {{"shape", Ints{batch_, sequence_, heads, size}}});
  if (normed == QueryKeyNorm::EachHead) x = norm(module / (name + "_norm"), x, size);
  if (normed == QueryKeyNorm::Unweighted)
    x = out_.step(module, name + "_norm", "RMSNormalization", {x}, {{"axis", Ints{-1}}});
  return out_.step(module, name + "_transpose", "Transpose", {x}, {{"perm", Ints{0, 2, 1, 3}}});
}

std::string TransformerBlocks::rotated(const Module& module, const std::string& name, const std::string& x) {
  return spec_.rotary ? out_.step(module, name + "_rotary", "RotaryEmbedding", {x, cosines_, sines_}) : x;
}

std::string TransformerBlocks::repeated_heads(const Module& module, const std::string& name, const std::string& x) {
  const int64_t group = spec_.heads / spec_.key_value_heads;
  if (group == 1) return x;
  std::string y = out_.step(module, name + "_unsqueeze", "Unsqueeze", {x}, {{"axes", Ints{2}}});
  y = out_.step(module, name + "_expand", "Expand", {y},
                {{"shape", Ints{batch_, spec_.key_value_heads, group, sequence_, spec_.head_size}}});
  return out_.step(module, name + "_repeat", "Reshape", {y},
                   {{"shape", Ints{batch_, spec_.heads, sequence_, spec_.head_size}}});
}

}  // namespace stagecut
