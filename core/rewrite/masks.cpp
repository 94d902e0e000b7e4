#include "core/rewrite/masks.h"

#include "core/base/lists.h"
#include "core/ops/registry.h"

namespace stagecut {
namespace {

/// A comparison of two tensors of positions with different shapes, which broadcasts to queries x keys.
bool compares_positions(const Draft& draft, const Node& node) {
  const auto counts = [&](TensorId input) {
    return mask_facts(draft, input).is_positions && draft[input].type.elements() > 1;
  };
  return (node.op.starts_with("Less") || node.op.starts_with("Greater")) && node.inputs.size() == 2 &&
         std::ranges::all_of(node.inputs, counts) &&
         draft[node.inputs[0]].type.shape != draft[node.inputs[1]].type.shape;
}

}  // namespace

MaskFacts mask_facts(const Draft& draft, TensorId tensor) {
  const auto found = draft.masks.find(tensor);
  return found != draft.masks.end() ? found->second
                                    : MaskFacts{.has_weights = draft[tensor].kind == TensorKind::Parameter};
}

void trace_masks(Draft& draft, const Node& node) {
  const OpDef& def = def_of(node);
  if (def.reads_only_shapes) return;
  MaskFacts facts{.is_positions = node.op == "Range", .is_causal = node.op == "Trilu"};
  for (const TensorId input : node.inputs) {
    const MaskFacts operand = mask_facts(draft, input);
    facts = {facts.is_positions || operand.is_positions, std::max(facts.lag, operand.lag),
             facts.is_causal || operand.is_causal, std::max(facts.window, operand.window),
             facts.has_weights || operand.has_weights};
  }
  // A sliding window is written as key > query - window, so a constant that is taken from positions is remembered.
  if (node.op == "Sub" && facts.is_positions && node.inputs.size() == 2) {
    if (const auto& values = draft[node.inputs[1]].values; values && values->size() == 1)
      facts.lag = saturated(values->front());
  }
  if (compares_positions(draft, node)) facts = {.is_causal = true, .window = facts.lag > 1 ? facts.lag : 0};
  // Facts pass through elementwise operators and views, but not through those that mix elements. Positions also end at
  // a weight, as in a lookup in a table of them.
  const bool mixes =
      contains(std::array{Family::MatMul, Family::Conv, Family::Attention, Family::Softmax, Family::Norm}, def.family);
  if (mixes || (facts.has_weights && !facts.is_causal)) facts = {.has_weights = facts.has_weights};
  if (!facts.is_positions && !facts.is_causal && !facts.has_weights) return;
  for (const TensorId output : node.outputs) draft.masks[output] = facts;
}

}  // namespace stagecut
