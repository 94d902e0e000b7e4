#include "core/ops/families/families.h"
#include "core/ops/shapes.h"

namespace stagecut {
namespace {

/// MindSpore's LSTM reads (x, h, c, weights), with all its layers' weights in one flat tensor.
/// ONNX's reads (x, W, R, ...), with W and R as [directions, gates x hidden, inputs].
bool has_flat_weights(const Call& call) {
  return call.attrs.has("num_layers") && length(call.inputs) == 4;
}

Types infer_recurrent(const Call& call) {
  for (int i = 0; i < 3; ++i) require_rank(call, i, 3, 3);
  const Shape& x = call.shape(0);
  const DType dtype = call.inputs[0].dtype;
  if (has_flat_weights(call)) {
    const int64_t width = call.shape(1)[2] * (call.attrs.flag("bidirectional") ? 2 : 1);
    const Type reserved{{1, 1}, dtype};
    return {{{x[0], x[1], width}, dtype}, call.inputs[1], call.inputs[2], reserved, reserved};
  }
  const int64_t directions = call.shape(2)[0];
  const int64_t hidden = call.shape(2)[2];
  const bool batch_first = call.attrs.flag("layout");
  const Type state{batch_first ? Shape{x[0], directions, hidden} : Shape{directions, x[1], hidden}, dtype};
  return {{batch_first ? Shape{x[0], x[1], directions, hidden} : Shape{x[0], directions, x[1], hidden}, dtype},
          state,
          state};
}

Rule recurrent_rule(const Call& call) {
  constexpr int kWeights = 2;  // W and R
  Rule rule = unsplit_rule(call);
  const bool flat = has_flat_weights(call);
  const int dim = call.attrs.flag("layout") ? 0 : 1;
  const int batch = rule.add(call.shape(0)[dim], "batch");
  rule.inputs[0][dim] = {batch};
  for (int i = flat ? 1 : kWeights + 1; i < (flat ? 3 : length(call.inputs)); ++i) {
    if (call.inputs[i].rank() == 3) rule.inputs[i][dim] = {batch};  // an initial state
    if (call.inputs[i].rank() == 1) rule.inputs[i][0] = {batch};    // the sequences' lengths
  }
  // ONNX's first result has an axis of directions, which moves the batch from 1 to 2 unless the batch is first.
  for (int i = 0; i < std::min(length(call.outputs), 3); ++i)
    rule.outputs[i][i == 0 && !flat ? 2 * dim : dim] = {batch};
  return rule;
}

/// Each time step multiplies one batch by all the weights. What is kept for the backward pass is estimated from the
/// output: once for a plain RNN, and otherwise five times, as for an LSTM's four gates and its cell.
Work recurrent_work(const Call& call) {
  const bool flat = has_flat_weights(call);
  const auto weights =
      static_cast<double>(flat ? call.inputs[3].elements() : call.inputs[1].elements() + call.inputs[2].elements());
  const double gates = std::max(static_cast<double>(flat ? 4 * call.shape(1)[2] : call.shape(1)[1]), 1.0);
  return {
      .product = {static_cast<double>(call.shape(0)[0]), static_cast<double>(call.shape(0)[1]), gates, weights / gates},
      .kept_bytes = (call.op == "RNN" ? 1 : 5) * call.outputs[0].bytes()};
}

}  // namespace

std::vector<OpDef> recurrent_ops() {
  std::vector<OpDef> ops;
  for (const std::string_view name : {"LSTM", "GRU", "RNN"}) {
    ops.push_back({.name = name,
                   .operands = 3,
                   .infer = infer_recurrent,
                   .rule = recurrent_rule,
                   .keep = Keep::Inputs,
                   .work = recurrent_work});
  }
  return ops;
}

}  // namespace stagecut
