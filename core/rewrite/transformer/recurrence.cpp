#include <array>

#include "core/rewrite/transformer/blocks.h"

// Each block has one projection in and one convolution. They are written as their parts, so that each part can be split
// by heads.

namespace stagecut {

std::string TransformerBlocks::mamba(const Module& module, const std::string& x) {
  const RecurrenceSpec& spec = spec_.recurrence;
  const int64_t width = spec.width();
  const std::string inner = convolved(module, "x", x, width);
  const std::string gate = linear(module / "in_proj.z", x, spec_.hidden, width, spec.bias);
  const Ints sizes = {spec.step_rank, spec.state_size, spec.state_size};
  const std::string packed =
      linear(module / "x_proj", inner, width, spec.step_rank + (2 * spec.state_size), false, SplitRole::Rows);
  out_.step(module, "split", "Split", {packed}, {{"axis", Ints{2}}, {"split", sizes}});
  Strings parts = out_.results(3);
  for (int i = 0; i < 3 && spec.normed_inputs; ++i)
    parts[i] = norm(module / std::array{"dt_layernorm", "b_layernorm", "c_layernorm"}[i], parts[i], sizes[i]);
  const std::string y = out_.step(module, "scan", "SelectiveScan",
                                  {inner, linear(module / "dt_proj", parts[0], spec.step_rank, width, true),
                                   out_.parameter(module / "A_log", {width, spec.state_size}), parts[1], parts[2],
                                   out_.parameter(module / "D", {width})});
  return linear(module / "out_proj", gated(module, out_.with_role(SplitRole::Channels, y), gate), width, spec_.hidden,
                spec.bias, SplitRole::Rows);
}

std::string TransformerBlocks::mamba2(const Module& module, const std::string& x) {
  const RecurrenceSpec& spec = spec_.recurrence;
  const int64_t width = spec.width();
  const int64_t shared_width = spec.groups * spec.state_size;
  const std::string gate = linear(module / "in_proj.z", x, spec_.hidden, width, spec.bias);
  std::string y =
      out_.step(module, "scan", "StateSpaceScan",
                {convolved(module, "x", x, width, spec.heads), convolved(module, "b", x, shared_width, spec.groups),
                 convolved(module, "c", x, shared_width, spec.groups),
                 linear(module / "in_proj.dt", x, spec_.hidden, spec.heads, spec.bias),
                 out_.parameter(module / "A_log", {spec.heads}), out_.parameter(module / "dt_bias", {spec.heads}),
                 out_.parameter(module / "D", {spec.heads})},
                {{"chunk", Ints{spec.chunk}}});
  y = gated(module, reshaped(module, "out_reshape", out_.with_role(SplitRole::Channels, y), {width}), gate);

  // Each group is normalised by itself, so that shards need not talk.
  const Shape by_group = {spec.groups, width / spec.groups};
  y = out_.module(module / "norm", "RMSNormalization",
                  {reshaped(module, "to_groups", y, by_group), out_.parameter(module / "norm.weight", by_group)},
                  {{"axis", Ints{-1}}});
  return linear(module / "out_proj", reshaped(module, "from_groups", y, {width}), width, spec_.hidden, spec.bias,
                SplitRole::Rows);
}

std::string TransformerBlocks::delta_net(const Module& module, const std::string& x) {
  const RecurrenceSpec& spec = spec_.recurrence;
  const int64_t width = spec.width();
  const auto unit_length = [&](const std::string& name) {
    return out_.step(module, name + "_norm", "LpNormalization",
                     {convolved(module, name, x, spec.groups * spec.state_size, spec.groups)});
  };
  const std::string gate = linear(module / "in_proj.z", x, spec_.hidden, width);
  std::string y = out_.step(
      module, "scan", "GatedDeltaRule",
      {convolved(module, "v", x, width, spec.heads), unit_length("k"), unit_length("q"),
       linear(module / "in_proj.a", x, spec_.hidden, spec.heads), out_.parameter(module / "A_log", {spec.heads}),
       out_.parameter(module / "dt_bias", {spec.heads}), linear(module / "in_proj.b", x, spec_.hidden, spec.heads)},
      {{"chunk", Ints{spec.chunk}}});
  y = norm(module / "norm", out_.with_role(SplitRole::Channels, y), spec.head_size);
  y = gated(module, reshaped(module, "out_reshape", y, {width}), gate);
  return linear(module / "out_proj", y, width, spec_.hidden, false, SplitRole::Rows);
}

std::string TransformerBlocks::convolved(const Module& module, const std::string& name, const std::string& x,
                                         int64_t width, int64_t heads) {
  const RecurrenceSpec& spec = spec_.recurrence;
  const Module convolution = module / "conv1d" / name;
  Strings operands = {linear(module / "in_proj" / name, x, spec_.hidden, width, spec.bias),
                      out_.parameter(convolution / "weight", {width, spec.kernel})};
  if (spec.convolution_bias) operands.push_back(out_.parameter(convolution / "bias", {width}));
  const std::string y =
      out_.with_role(SplitRole::Channels, out_.module(convolution, "CausalConv", std::move(operands)));
  return heads > 0 ? reshaped(module, name + "_reshape", y, {heads, width / heads}) : y;
}

std::string TransformerBlocks::gated(const Module& module, const std::string& y, const std::string& gate) {
  return out_.step(module, "gating", "Mul", {out_.step(module, "activation", "Silu", {gate}), y});
}

std::string TransformerBlocks::reshaped(const Module& module, std::string_view name, const std::string& x,
                                        const Shape& last_dims) {
  Shape shape = {batch_, sequence_};
  shape.insert(shape.end(), last_dims.begin(), last_dims.end());
  return out_.step(module, name, "Reshape", {x}, {{"shape", shape}});
}

}  // namespace stagecut
