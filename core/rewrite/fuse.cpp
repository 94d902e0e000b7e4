#include "core/rewrite/fuse.h"

#include <cmath>
#include <numbers>

#include "core/base/lists.h"

namespace stagecut {
namespace {

/// Follows one pattern through the graph. A step that finds nothing makes every later step find nothing.
class Trail {
 public:
  explicit Trail(Draft& draft) : draft_(draft) {}

  /// Claims the node that makes `tensor`, if it is an `op`.
  NodeId maker(TensorId tensor, std::string_view op) { return claim(tensor ? draft_[tensor].producer : NodeId{}, op); }

  /// Claims the first `op` that reads what `node` makes.
  NodeId reader(NodeId node, std::string_view op) {
    if (!node) return {};
    for (const NodeId consumer : draft_[result(node)].consumers) {
      if (claim(consumer, op)) return consumer;
    }
    return {};
  }

  NodeId claim(NodeId node, std::string_view op) {
    if (!node || draft_.nodes[node].removed || draft_[node].opaque || draft_[node].op != op) return {};
    nodes_.push_back(node);
    return node;
  }

  TensorId result(NodeId node) const { return node ? draft_[node].outputs[0] : TensorId{}; }
  TensorId input(NodeId node, int index) const {
    return node && index < length(draft_[node].inputs) ? draft_[node].inputs[index] : TensorId{};
  }

  /// The operand of a binary node that is not `known`.
  TensorId other(NodeId node, TensorId known) const {
    if (input(node, 0) == known) return input(node, 1);
    return input(node, 1) == known ? input(node, 0) : TensorId{};
  }

  std::optional<double> scalar(TensorId tensor) const {
    if (!tensor || !draft_[tensor].values || draft_[tensor].values->size() != 1) return std::nullopt;
    return draft_[tensor].values->front();
  }

  /// Whether a tensor is a constant within 1% of a positive `value`, which allows for rounding to bfloat16.
  bool equals(TensorId tensor, double value) const {
    return std::abs(scalar(tensor).value_or(HUGE_VAL) - value) <= 0.01 * value;
  }

  /// Turns `last` into `op`, and removes the other claimed nodes. Does nothing if something outside reads an inner
  /// result, or if the nodes differ in a label or a pin.
  void fuse(NodeId last, std::string op, std::vector<TensorId> inputs, Attrs attrs = {}) {
    if (!last || draft_[result(last)].type.shape != draft_[inputs[0]].type.shape) return;
    for (const NodeId id : nodes_) {
      const Tensor& made = draft_[result(id)];
      const bool leaks = made.is_output ||
                         !std::ranges::all_of(made.consumers, [&](NodeId reader) { return contains(nodes_, reader); });
      if ((id != last && leaks) || draft_[id].notes != draft_[last].notes) return;
    }
    Node& fused = draft_[last];
    for (const NodeId id : nodes_) {
      if (id == last) continue;
      draft_.nodes[id].removed = true;
      fused.members.push_back(draft_[id].name);
    }
    fused.op = std::move(op);
    fused.inputs = std::move(inputs);
    fused.attrs = std::move(attrs);
  }

 private:
  Draft& draft_;
  std::vector<NodeId> nodes_;
};

/// x * 0.5 * (1 + erf(x / sqrt 2)), with the three factors in any order.
void fuse_gelu(Draft& draft, NodeId erf) {
  Trail trail(draft);
  trail.claim(erf, "Erf");
  const NodeId divide = trail.maker(trail.input(erf, 0), "Div");
  const NodeId scale = divide ? divide : trail.maker(trail.input(erf, 0), "Mul");
  if (!trail.equals(trail.input(scale, 1), divide ? std::numbers::sqrt2 : 1 / std::numbers::sqrt2)) return;
  const TensorId x = trail.input(scale, 0);
  const NodeId add = trail.reader(erf, "Add");
  if (!trail.equals(trail.other(add, trail.result(erf)), 1)) return;
  const NodeId first = trail.reader(add, "Mul");
  const TensorId factor = trail.other(first, trail.result(add));
  if (factor == x || trail.equals(factor, 0.5)) {
    const NodeId second = trail.reader(first, "Mul");
    const TensorId rest = trail.other(second, trail.result(first));
    if (factor == x ? trail.equals(rest, 0.5) : rest == x) trail.fuse(second, "Gelu", {x});
  } else if (trail.equals(trail.other(trail.maker(factor, "Mul"), x), 0.5)) {
    trail.fuse(first, "Gelu", {x});
  }
}

void fuse_silu(Draft& draft, NodeId sigmoid) {
  Trail trail(draft);
  const NodeId multiply = trail.reader(trail.claim(sigmoid, "Sigmoid"), "Mul");
  const TensorId x = trail.input(sigmoid, 0);
  if (trail.other(multiply, trail.result(sigmoid)) == x) trail.fuse(multiply, "Silu", {x});
}

/// where(isnan(p), 0, p), which PyTorch puts after the softmax of attention.
void fuse_guarded_softmax(Draft& draft, NodeId softmax) {
  Trail trail(draft);
  const NodeId test = trail.reader(trail.claim(softmax, "Softmax"), "IsNaN");
  const NodeId where = trail.reader(test, "Where");
  if (where && trail.input(where, 0) == trail.result(test) && trail.input(where, 2) == trail.result(softmax)) {
    trail.fuse(where, "Softmax", {trail.input(softmax, 0)}, draft[softmax].attrs);
  }
}

/// d = x - mean(x); d / sqrt(mean(d^2) + epsilon), then perhaps a scale and a bias.
void fuse_layer_norm(Draft& draft, NodeId mean) {
  Trail trail(draft);
  const TensorId x = trail.input(mean, 0);
  const NodeId centre = trail.reader(trail.claim(mean, "ReduceMean"), "Sub");
  const NodeId square = trail.reader(centre, "Pow");
  const NodeId variance = trail.reader(square, "ReduceMean");
  const NodeId add = trail.reader(variance, "Add");
  NodeId last = trail.reader(trail.reader(add, "Sqrt"), "Div");
  const auto epsilon = trail.scalar(trail.other(add, trail.result(variance)));
  if (!last || !epsilon || trail.input(centre, 0) != x || !trail.equals(trail.input(square, 1), 2) ||
      trail.input(last, 0) != trail.result(centre) || draft[mean].attrs != draft[variance].attrs) {
    return;
  }
  const Ints axes = draft[mean].attrs.integers("axes");
  if (axes.empty() || std::ranges::min(axes) + length(axes) != draft[x].type.rank() ||
      !draft[mean].attrs.flag("keepdims"))
    return;
  std::vector<TensorId> inputs = {x};
  for (const std::string_view op : {"Mul", "Add"}) {
    const NodeId next = draft.only_reader(trail.result(last));
    const TensorId weight = trail.other(next, trail.result(last));
    if (!weight || draft[weight].kind != TensorKind::Parameter || !trail.claim(next, op)) break;
    inputs.push_back(weight);
    last = next;
  }
  trail.fuse(last, "LayerNormalization", inputs,
             {{"axis", Ints{std::ranges::min(axes)}}, {"epsilon", Values{*epsilon}}});
}

/// x * rsqrt(mean(x^2) + epsilon), perhaps in float32 between two casts, and then times a weight.
void fuse_rms_norm(Draft& draft, NodeId mean) {
  Trail trail(draft);
  const NodeId square = trail.maker(trail.input(trail.claim(mean, "ReduceMean"), 0), "Pow");
  const NodeId root = trail.reader(trail.reader(mean, "Add"), "Rsqrt");
  NodeId last = trail.reader(root, "Mul");
  TensorId x = trail.input(square, 0);
  if (!last || !x || trail.other(last, trail.result(root)) != x || !trail.equals(trail.input(square, 1), 2) ||
      draft[mean].attrs.integers("axes") != Ints{draft[x].type.rank() - 1})
    return;
  if (draft[x].consumers.size() == 2) {
    if (const NodeId widening = trail.maker(x, "Cast")) x = trail.input(widening, 0);
  }
  std::vector<TensorId> inputs = {x};
  for (const std::string_view op : {"Cast", "Mul", "Cast"}) {
    const NodeId next = draft.only_reader(trail.result(last));
    const TensorId weight = op == "Mul" ? trail.other(next, trail.result(last)) : TensorId{};
    if ((op == "Mul" && (!weight || draft[weight].type.rank() != 1)) || !trail.claim(next, op)) continue;
    if (weight) inputs.push_back(weight);
    last = next;
  }
  trail.fuse(last, "RMSNormalization", inputs, {{"axis", Ints{-1}}});
}

/// x * cos + concat(-second half, first half) * sin.
void fuse_rotation(Draft& draft, NodeId negation) {
  Trail trail(draft);
  const TensorId x = trail.input(trail.maker(trail.input(trail.claim(negation, "Neg"), 0), "Slice"), 0);
  const NodeId turned = trail.reader(negation, "Concat");
  const NodeId by_sines = trail.reader(turned, "Mul");
  const NodeId sum = trail.reader(by_sines, "Add");
  if (!x || !sum || draft[x].type.rank() != 4 || trail.input(trail.maker(trail.input(turned, 1), "Slice"), 0) != x)
    return;
  const TensorId cosines = trail.other(trail.maker(trail.other(sum, trail.result(by_sines)), "Mul"), x);
  if (cosines) trail.fuse(sum, "RotaryEmbedding", {x, cosines, trail.other(by_sines, trail.result(turned))});
}

}  // namespace

void fuse_torch_modules(Draft& draft) {
  for (const NodeId id : draft.nodes.ids()) {
    if (draft.nodes[id].removed || draft[id].opaque) continue;
    if (draft[id].op == "ReduceMean") fuse_rms_norm(draft, id);
    if (draft[id].op == "Neg") fuse_rotation(draft, id);
  }
  relink(draft);
}

void fuse_spelt_out_ops(Draft& draft) {
  for (const NodeId id : draft.nodes.ids()) {
    if (draft.nodes[id].removed || draft[id].opaque) continue;
    const std::string op = draft[id].op;
    if (op == "Erf") fuse_gelu(draft, id);
    if (op == "Sigmoid") fuse_silu(draft, id);
    if (op == "Softmax") fuse_guarded_softmax(draft, id);
    if (op == "ReduceMean") fuse_layer_norm(draft, id);
  }
  relink(draft);
}

}  // namespace stagecut
