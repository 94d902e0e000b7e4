#include "core/rewrite/transformer/blocks.h"

namespace stagecut {

TransformerBlocks::TransformerBlocks(const TransformerSpec& spec, int64_t batch, int64_t sequence,
                                     AttentionKind attention, ModelWriter& out)
    : spec_(spec), out_(out), batch_(batch), sequence_(sequence), eager_(attention == AttentionKind::Eager) {
  if (!spec.rotary) return;
  const Module tables = Module{spec.names.root} / "rotary_emb";
  // Rotation turns the elements of a head in pairs, so there is one angle for each pair and position.
  const Shape shape = {sequence_,
                       ceil_divide(spec.latent.key_value_rank > 0 ? spec.latent.rotary_size : spec.head_size, 2)};
  cosines_ = out.constant((tables / "cos").path, shape, DType::BFloat16);
  sines_ = out.constant((tables / "sin").path, shape, DType::BFloat16);
}

std::string TransformerBlocks::layer(const Module& layer, const std::string& x, const LayerBlocks& blocks) {
  const ModuleNames& names = spec_.names;
  const auto norm_if = [&](bool here, const std::string& name, const std::string& input) {
    return here ? norm_if_named(layer, name, input) : input;
  };
  // With f the mixer and g the MLP, the wirings are:
  //   NormFirst: m = x + f(norm x), y = m + g(norm m)
  //   NormLast: m = norm(x + f(x)), y = norm(m + g(m))
  //   Parallel: m = x + f(norm x), y = m + g(norm x), with one norm for both if the MLP's has no name
  const bool last = spec_.wiring == Wiring::NormLast;
  std::string normed = x;
  std::string middle = x;
  if (blocks.mixer != Mixer::None) {
    normed = norm_if(!last, names.attention_norm, x);
    const std::string mixed = norm_if_named(layer, names.norm_after_attention, mixer(layer, normed, blocks));
    middle = norm_if(last, names.attention_norm,
                     out_.step(layer, "attention_residual", "Add", {x, scaled(layer, "lambda_1", mixed)}));
  }
  if (blocks.feed_forward == FeedForward::None) return middle;

  const Module module = layer / names.mlp;
  const bool parallel = spec_.wiring == Wiring::Parallel;
  std::string y = parallel && names.mlp_norm.empty() ? normed : norm_if(!last, names.mlp_norm, parallel ? x : middle);
  y = blocks.feed_forward == FeedForward::Experts ? mixture(module, y) : mlp(module, y, spec_.mlp_width);
  y = norm_if_named(layer, names.norm_after_mlp, dropout(module, "dropout", y, spec_.residual_dropout));
  return norm_if(last, names.mlp_norm, out_.step(layer, "mlp_residual", "Add", {middle, scaled(layer, "lambda_2", y)}));
}

std::string TransformerBlocks::mixer(const Module& layer, const std::string& x, const LayerBlocks& blocks) {
  if (blocks.attends()) return attention(layer / spec_.names.attention, x, blocks);
  const Module module = layer / spec_.names.recurrence;
  if (blocks.mixer == Mixer::Mamba) return mamba(module, x);
  return blocks.mixer == Mixer::Mamba2 ? mamba2(module, x) : delta_net(module, x);
}

std::string TransformerBlocks::scaled(const Module& layer, std::string_view name, const std::string& x) {
  if (!spec_.layer_scale) return x;
  return out_.module(layer / name, "Mul", {x, out_.parameter(layer / name / "weight", {spec_.hidden})});
}

std::string TransformerBlocks::linear(const Module& module, const std::string& x, int64_t in, int64_t out, bool bias,
                                      SplitRole role) {
  Strings inputs = {x, out_.parameter(module / "weight", {in, out})};
  if (bias) inputs.push_back(out_.parameter(module / "bias", {out}));
  return out_.with_role(role, out_.module(module, "MatMul", std::move(inputs)));
}

std::string TransformerBlocks::norm(const Module& module, const std::string& x, int64_t width) {
  Strings inputs = {x};
  if (spec_.norm != NormKind::LayerWithoutParameters) inputs.push_back(out_.parameter(module / "weight", {width}));
  if (spec_.norm == NormKind::Layer) inputs.push_back(out_.parameter(module / "bias", {width}));
  return out_.module(module, spec_.norm == NormKind::Rms ? "RMSNormalization" : "LayerNormalization", std::move(inputs),
                     {{"axis", Ints{-1}}});
}

std::string TransformerBlocks::norm_if_named(const Module& parent, const std::string& name, const std::string& x) {
  return name.empty() ? x : norm(parent / name, x, spec_.hidden);
}

std::string TransformerBlocks::dropout(const Module& module, std::string_view name, const std::string& x,
                                       double ratio) {
  return ratio > 0 ? out_.step(module, name, "Dropout", {x}, {{"ratio", Values{ratio}}, {"training_mode", Ints{1}}})
                   : x;
}

std::string TransformerBlocks::mlp(const Module& module, const std::string& x, int64_t width, int64_t experts) {
  const int64_t outer = experts > 0 && spec_.experts.latent_width > 0 ? spec_.experts.latent_width : spec_.hidden;
  const auto project = [&](std::string_view name, const std::string& from, int64_t in, int64_t out, SplitRole role) {
    if (experts == 0) return linear(module / name, from, in, out, spec_.mlp_bias, role);
    Strings operands = {from, out_.parameter(module / name / "weight", {experts, in, out}, true)};
    if (spec_.experts.bias) operands.push_back(out_.parameter(module / name / "bias", {experts, 1, out}, true));
    return out_.with_role(role, out_.module(module / name, "MatMul", std::move(operands)));
  };
  const auto widen = [&](std::string_view name) { return project(name, x, outer, width, SplitRole::Columns); };
  const bool has_gate = !spec_.names.gate.empty();
  std::string inner =
      out_.step(module, "activation", spec_.activation, {widen(has_gate ? spec_.names.gate : spec_.names.up)});
  if (has_gate) inner = out_.step(module, "gating", "Mul", {inner, widen(spec_.names.up)});
  return project(spec_.names.down, inner, width, outer, SplitRole::Rows);
}

std::string TransformerBlocks::mixture(const Module& module, const std::string& x) {
  const ExpertSpec& experts = spec_.experts;
  const std::string logits =
      linear(module / spec_.names.router, x, spec_.hidden, experts.count, experts.bias, SplitRole::Whole);
  const std::string scores = out_.step(module, "scores", experts.sigmoid ? "Sigmoid" : "Softmax", {logits});
  const std::string gates = out_.step(module, "top_k", "TopK", {scores}, {{"k", Ints{experts.chosen}}});
  out_.results(2);
  const auto through_latent = [&](std::string_view name, const std::string& from, int64_t in, int64_t out) {
    return experts.latent_width > 0 ? linear(module / name, from, in, out, spec_.mlp_bias, SplitRole::Whole) : from;
  };
  const std::string sent = through_latent("fc1_latent_proj", x, spec_.hidden, experts.latent_width);
  const std::string tokens =
      out_.step(module, "dispatch", "Dispatch", {sent, gates}, {{"experts", Ints{experts.count}}});
  std::string routed =
      out_.step(module, "combine", "Combine", {mlp(module / "experts", tokens, experts.width, experts.count), gates});
  routed = through_latent("fc2_latent_proj", routed, experts.latent_width, spec_.hidden);
  if (experts.shared_width == 0) return routed;
  std::string shared = mlp(module / spec_.names.shared_experts, x, experts.shared_width);
  if (experts.shared_gate) {
    const std::string weight =
        out_.step(module, "shared_score", "Sigmoid", {linear(module / "shared_expert_gate", x, spec_.hidden, 1)});
    shared = out_.step(module, "weigh_shared", "Mul", {shared, weight});
  }
  return out_.step(module, "add_shared", "Add", {routed, shared});
}

}  // namespace stagecut
