#include "core/base/limits.h"
#include "core/ops/families/families.h"
#include "core/ops/shapes.h"

namespace stagecut {
namespace {

constexpr double kFloat32Bytes = 4;

/// ONNX has the classes on axis 1. The attribute "axis" is ours, so that logits need no transposing.
int class_axis(const Call& call) {
  return axis_of(call, 1);
}

bool per_sample_loss(const Call& call) {
  return call.attrs.text("reduction") == "none";
}

Types infer_sparse_loss(const Call& call) {
  Shape samples = call.shape(0);
  samples.erase(samples.begin() + class_axis(call));
  if (call.shape(1) != samples)
    fail("labels {} do not fit logits {}", format_list(call.shape(1)), format_list(call.shape(0)));
  if (call.attrs.flag("is_grad")) return like_first(call);
  return {{per_sample_loss(call) ? samples : Shape{}, call.inputs[0].dtype}, call.inputs[0]};
}

Rule sparse_loss_rule(const Call& call) {
  const int axis = class_axis(call);
  // A mean over weighted or ignored labels is not the mean of the devices' means.
  const bool weighted = length(call.inputs) > 2 || call.attrs.has("ignore_index");
  Rule rule = unsplit_rule(call);
  if ((weighted && call.attrs.text("reduction", "mean") == "mean") || call.attrs.flag("is_grad")) return rule;
  rule.inputs[0] = rule.inputs[1] = rule.add_dims(call.shape(0));
  rule.inputs[1].erase(rule.inputs[1].begin() + axis);
  for (Factor& factor : rule.factors) factor.role = per_sample_loss(call) ? Role::Free : Role::Sum;
  const bool classes_split = call.op == "SoftmaxCrossEntropyLoss" && !weighted && call.results == 1;
  rule.factors[axis] = {.size = call.shape(0)[axis],
                        .role = classes_split ? Role::Synced : Role::Fixed,
                        .name = "classes",
                        .contiguous = true};
  if (per_sample_loss(call)) rule.outputs[0] = rule.inputs[1];
  if (call.results > 1) rule.outputs[1] = rule.inputs[0];
  return rule;
}

/// Losses work on logits in float32. One such copy is kept for the backward pass and one is needed meanwhile. They are
/// priced as three passes over it, which is an estimate.
Work loss_work(const Call& call) {
  const double logits = kFloat32Bytes * static_cast<double>(call.inputs[0].elements());
  return {.extra_bytes = 3 * logits, .kept_bytes = logits, .scratch_bytes = logits};
}

/// Cross entropy over classes that lie on several devices. With m the largest logit, the loss is log(sum(exp(x - m))) -
/// (x[label] - m). So the devices exchange only three numbers for each sample: m, that sum, and the label's logit,
/// which is 0 on all devices but one.
BufferId class_parallel_loss(Lowering& lowering) {
  const Call& call = lowering.local();
  const int axis = class_axis(call);
  const DType dtype = call.inputs[0].dtype;
  const int64_t classes = call.shape(0)[axis];
  const auto over_classes = [&](std::string_view op, BufferId tensor, int64_t keep) {
    const BufferId local = lowering.emit(op, {tensor}, {{"axes", Ints{axis}}, {"keepdims", Ints{keep}}});
    return lowering.synchronise(local, op == "ReduceMax" ? Role::Max : Role::Sum);
  };
  const BufferId shifted =
      lowering.emit("Sub", {lowering.inputs()[0], over_classes("ReduceMax", lowering.inputs()[0], 1)});
  const BufferId log_sum = lowering.emit("Log", {over_classes("ReduceSum", lowering.emit("Exp", {shifted}), 0)});
  const BufferId own_label = lowering.emit(
      "Sub", {lowering.inputs()[1],
              lowering.scalar(static_cast<double>(classes * lowering.coordinate(axis)), call.inputs[1].dtype)});
  const BufferId chosen = lowering.emit("OneHot", {own_label, lowering.scalar(1, dtype), lowering.scalar(0, dtype)},
                                        {{"depth", Ints{classes}}, {"axis", Ints{axis}}});
  const BufferId each =
      lowering.emit("Sub", {log_sum, over_classes("ReduceSum", lowering.emit("Mul", {shifted, chosen}), 0)});
  if (per_sample_loss(call)) return each;
  return lowering.emit(call.attrs.text("reduction") == "sum" ? "ReduceSum" : "ReduceMean", {each},
                       {{"keepdims", Ints{0}}});
}

std::vector<BufferId> lower_sparse_loss(Lowering& lowering) {
  const Call& call = lowering.whole();
  auto results = lowering.count(Role::Synced) > 1 ? std::vector{class_parallel_loss(lowering)}
                                                  : lowering.run(lowering.inputs(), call.attrs);
  // The devices' results are added, so each one's mean is divided by their number.
  const int64_t devices = lowering.count(Role::Sum);
  if (devices > 1 && call.attrs.text("reduction", "mean") == "mean") {
    results[0] =
        lowering.emit("Div", {results[0], lowering.scalar(static_cast<double>(devices), call.outputs[0].dtype)});
  }
  return results;
}

OpDef sparse_loss(std::string_view name, std::string_view aliases) {
  return {.name = name,
          .aliases = aliases,
          .family = Family::Loss,
          .operands = 2,
          .infer = infer_sparse_loss,
          .rule = sparse_loss_rule,
          .keep = Keep::Rest,
          .work = loss_work,
          .lower = lower_sparse_loss};
}

/// Its results are the loss of each sample and the gradient of the logits.
OpDef dense_loss() {
  return {.name = "SoftmaxCrossEntropyWithLogits",
          .family = Family::Loss,
          .operands = 2,
          .infer =
              [](const Call& call) {
                require_rank(call, 0, 1, limits::kRank);
                require_broadcast(call, 1, call.shape(0));
                return Types{{{call.shape(0).begin(), call.shape(0).end() - 1}, call.inputs[0].dtype}, call.inputs[0]};
              },
          .rule =
              [](const Call& call) {
                Rule rule;
                const TensorFactors dims = rule.add_dims(call.shape(0), {call.inputs[0].rank() - 1});
                rule.inputs = mapped(call.inputs, [&](const Type& type) { return rule.broadcast(type.shape, dims); });
                rule.outputs.resize(call.outputs.size(), dims);
                rule.outputs[0].pop_back();
                return rule;
              },
          .work = loss_work};
}

}  // namespace

std::vector<OpDef> loss_ops() {
  return {sparse_loss("SoftmaxCrossEntropyLoss", "CrossEntropyLoss CrossEntropy"),
          sparse_loss("SparseSoftmaxCrossEntropyWithLogits", ""),
          sparse_loss("NegativeLogLikelihoodLoss", ""),
          dense_loss(),
          {.name = "SigmoidCrossEntropyWithLogits",
           .family = Family::Loss,
           .operands = 2,
           .infer = [](const Call& call) { return shaped(call, broadcast_shapes(call.shape(0), call.shape(1))); },
           .rule = pointwise_rule,
           .keep = Keep::Inputs}};
}

}  // namespace stagecut
