#include "core/base/limits.h"
#include "core/ops/families/families.h"
#include "core/ops/shapes.h"

namespace stagecut {
namespace {

Ints normalised_axes(const Call& call) {
  return axes_in(call.attrs.integers("axis", {-1}), call.inputs[0].rank());
}

/// Softmax and its like: each line along the axes is normalised by itself.
OpDef along_axes(std::string_view name, std::string_view aliases, Keep keep) {
  return {.name = name,
          .aliases = aliases,
          .family = Family::Softmax,
          .folds = "- axis",
          .normalise =
              [](Call& call) {
                call.attrs.rename("axes", "axis");
                call.attrs.set("axis", normalised_axes(call));
              },
          .infer = like_first,
          .rule = [](const Call& call) { return aligned_rule(call, normalised_axes(call)); },
          .keep = keep};
}

/// Of the mean, and of the deviation: one float32 for each line that is normalised. The backward pass keeps both.
Type statistics_type(const Call& call) {
  Shape shape = call.shape(0);
  std::fill(shape.begin() + axis_of(call, -1), shape.end(), 1);
  return {shape, DType::Float32};
}

OpDef layer_norm(std::string_view name, std::string_view aliases) {
  return {.name = name,
          .aliases = aliases,
          .family = Family::Norm,
          .folds = "- - - axis begin_params_axis epsilon",
          .normalise = [](Call& call) { call.attrs.rename("begin_norm_axis", "axis"); },
          .infer =
              [](const Call& call) {
                for (int i = 1; i < length(call.inputs); ++i) require_broadcast(call, i, call.shape(0));
                const Type statistics = statistics_type(call);
                // The kinds that first add a skip also hand on that sum.
                return Types{call.inputs[0], statistics, statistics, call.inputs[0]};
              },
          .rule =
              [](const Call& call) {
                const int axis = axis_of(call, -1);
                Rule rule = aligned_rule(call, dims_from(axis, call.inputs[0].rank()));
                for (int i = 1; i < std::min(length(rule.outputs), 3); ++i)
                  std::fill(rule.outputs[i].begin() + axis, rule.outputs[i].end(), std::vector<int>());
                return rule;
              },
          .keep = Keep::Inputs,
          .work = [](const Call& call) { return Work{.kept_bytes = 2 * statistics_type(call).bytes()}; }};
}

bool is_training(const Call& call) {
  return call.attrs.flag("training_mode") || call.attrs.flag("is_training");
}

Types infer_batch_norm(const Call& call) {
  require_rank(call, 0, 2, limits::kRank);
  const Type vector{{call.shape(0)[1]}, call.inputs[1].dtype};
  for (int i = 1; i < length(call.inputs); ++i) require_broadcast(call, i, vector.shape);
  return {call.inputs[0], vector, vector, vector, vector};
}

Rule batch_norm_rule(const Call& call) {
  Rule rule = pointwise_rule(call);
  for (int d = 0; d < length(rule.factors); ++d) {
    if (d != 1 && is_training(call)) rule.factors[d].role = Role::Synced;
  }
  rule.factors[1].name = "channels";
  for (int i = 1; i < length(call.inputs); ++i) rule.inputs[i] = rule.broadcast(call.shape(i), {{1}});
  for (int i = 1; i < length(call.outputs); ++i) rule.outputs[i] = {{1}};
  return rule;
}

/// With the batch or the image split, the devices first agree on the mean and on the variance, E[x^2] - E[x]^2. Each
/// then runs the operator as in inference, with those in place of the running statistics.
std::vector<BufferId> lower_batch_norm(Lowering& lowering) {
  const Call& call = lowering.whole();
  std::vector<BufferId> operands = lowering.inputs();
  const int64_t devices = lowering.count(Role::Synced);
  if (devices == 1) return lowering.run(operands, call.attrs);
  Ints axes = dims_from(0, call.inputs[0].rank());
  axes.erase(axes.begin() + 1);
  const auto mean_of = [&](BufferId tensor) {
    const BufferId local = lowering.emit("ReduceMean", {tensor}, {{"axes", axes}, {"keepdims", Ints{0}}});
    return lowering.emit("Div", {lowering.synchronise(local, Role::Sum),
                                 lowering.scalar(static_cast<double>(devices), call.inputs[0].dtype)});
  };
  operands[3] = mean_of(operands[0]);
  const BufferId mean_square = mean_of(lowering.emit("Square", {operands[0]}));
  operands[4] = lowering.emit("Sub", {mean_square, lowering.emit("Square", {operands[3]})});
  Attrs attrs = call.attrs;
  attrs.erase("training_mode");
  attrs.erase("is_training");
  return lowering.run(operands, attrs);
}

OpDef per_sample(std::string_view name, std::string_view aliases) {
  return {.name = name,
          .aliases = aliases,
          .family = Family::Norm,
          .infer = like_first,
          .rule = [](const Call& call) { return leading_rule(call, 1); },
          .keep = Keep::Inputs};
}

}  // namespace

std::vector<OpDef> norm_ops() {
  OpDef skip_norm = layer_norm("SkipLayerNormalization", "SkipSimplifiedLayerNormalization");
  skip_norm.folds = "";
  return {along_axes("Softmax", "", Keep::Output),
          along_axes("LogSoftmax", "", Keep::Output),
          along_axes("Hardmax", "", Keep::Nothing),
          along_axes("LpNormalization", "L2Normalize", Keep::First),
          layer_norm("LayerNormalization", "LayerNorm"),
          layer_norm("RMSNormalization", "RMSNorm SimplifiedLayerNormalization"),
          skip_norm,
          {.name = "BatchNormalization",
           .aliases = "BatchNorm SyncBatchNorm",
           .family = Family::Norm,
           .operands = 5,
           .folds = "- - - - - is_training epsilon momentum data_format",
           .infer = infer_batch_norm,
           .rule = batch_norm_rule,
           .keep = Keep::Inputs,
           .work = [](const Call& call) { return Work{.extra_bytes = call.inputs[0].bytes()}; },
           .lower = lower_batch_norm},
          per_sample("InstanceNormalization", "InstanceNorm"),
          per_sample("GroupNormalization", "GroupNorm"),
          per_sample("LRN", ""),
          {.name = "MeanVarianceNormalization", .infer = like_first, .rule = unsplit_rule, .keep = Keep::Inputs}};
}

}  // namespace stagecut
