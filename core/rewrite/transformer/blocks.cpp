#include "core/rewrite/transformer/blocks.h"

namespace stagecut {

TransformerBlocks::TransformerBlocks(const TransformerSpec& spec, const GraphOptions& options, ModelWriter& out)
    : spec_(spec),
      out_(out),
      batch_(options.dims.at("batch")),
      sequence_(options.dims.at("sequence")),
      eager_(options.attention == AttentionKind::Eager) {
  if (!spec.rotary) return;
  const Module tables = Module{spec.names.root} / "rotary_emb";
  const Shape shape = {sequence_,
                       ceil_divide(spec.latent.key_value_rank > 0 ? spec.latent.rotary_size : spec.head_size, 2)};
  cosines_ = out.constant((tables / "cos").path, shape, DType::BFloat16);
  sines_ = out.constant((tables / "sin").path, shape, DType::BFloat16);
}

std::string TransformerBlocks::layer(const Module& layer, const std::string& x, int index) {
  const bool with_experts = !spec_.experts.in_layer.empty() && spec_.experts.in_layer[index];
  const bool windowed = spec_.window < sequence_ && !spec_.windowed.empty() && spec_.windowed[index];
  const ModuleNames& names = spec_.names;
  const auto norm_if = [&](bool here, const std::string& name, const std::string& input) {
    return here ? norm_if_named(layer, name, input) : input;
  };
  const bool last = spec_.wiring == Wiring::NormLast;
  const std::string normed = norm_if(!last, names.attention_norm, x);
  const std::string attended =
      norm_if_named(layer, names.norm_after_attention, attention(layer / names.attention, normed, windowed));
  const std::string middle =
      norm_if(last, names.attention_norm, out_.step(layer, "attention_residual", "Add", {x, attended}));

  const Module module = layer / names.mlp;
  const bool parallel = spec_.wiring == Wiring::Parallel;
  std::string y = parallel && names.mlp_norm.empty() ? normed : norm_if(!last, names.mlp_norm, parallel ? x : middle);
  y = with_experts ? mixture(module, y) : mlp(module, y, spec_.mlp_width);
  y = norm_if_named(layer, names.norm_after_mlp, dropout(module, "dropout", y, spec_.residual_dropout));
  return norm_if(last, names.mlp_norm, out_.step(layer, "mlp_residual", "Add", {middle, y}));
}

std::string TransformerBlocks::linear(const Module& module, const std::string& x, int64_t in, int64_t out, bool bias) {
  Strings inputs = {x, out_.parameter(module / "weight", {in, out})};
  if (bias) inputs.push_back(out_.parameter(module / "bias", {out}));
  return out_.module(module, "MatMul", std::move(inputs));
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
  const auto project = [&](std::string_view name, const std::string& from, int64_t in, int64_t out) {
    if (experts == 0) return linear(module / name, from, in, out, spec_.mlp_bias);
    return out_.module(module / name, "MatMul",
                       {from, out_.parameter(module / name / "weight", {experts, in, out}, true)});
  };
  const bool gated = !spec_.names.gate.empty();
  std::string inner = out_.step(module, "activation", spec_.activation,
                                {project(gated ? spec_.names.gate : spec_.names.up, x, spec_.hidden, width)});
  if (gated) inner = out_.step(module, "gating", "Mul", {inner, project(spec_.names.up, x, spec_.hidden, width)});
  return project(spec_.names.down, inner, width, spec_.hidden);
}

std::string TransformerBlocks::mixture(const Module& module, const std::string& x) {
  const ExpertSpec& experts = spec_.experts;
  const std::string scores = out_.step(module, "scores", experts.sigmoid ? "Sigmoid" : "Softmax",
                                       {linear(module / "gate", x, spec_.hidden, experts.count)});
  const std::string gates = out_.step(module, "top_k", "TopK", {scores}, {{"k", Ints{experts.chosen}}});
  out_.results(2);
  const std::string tokens = out_.step(module, "dispatch", "Dispatch", {x, gates}, {{"experts", Ints{experts.count}}});
  std::string routed =
      out_.step(module, "combine", "Combine", {mlp(module / "experts", tokens, experts.width, experts.count), gates});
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
