#include "core/ops/families/families.h"
#include "core/ops/families/pointwise.h"
#include "core/ops/shapes.h"

namespace stagecut {
namespace {

Types infer_where(const Call& call) {
  return {{infer_broadcast(call)[0].shape, call.inputs[1].dtype}};
}

OpDef cast_op() {
  OpDef def = unary(
      "Cast", "", Keep::Nothing, [](double x) { return x; },
      [](const Call& call) {
        if (!call.attrs.has("to")) fail("the attribute 'to' is missing");
        return Types{{call.shape(0), call.attrs.dtype("to", DType::Float32)}};
      });
  def.normalise = [](Call& call) {
    call.attrs.rename("dst_type", "to");
    call.attrs.rename("dtype", "to");
    if (call.attrs.has("to")) call.attrs.set("to", std::string(name_of(call.attrs.dtype("to", DType::Float32))));
  };
  def.folds = "- to";
  return def;
}

OpDef identity_op(std::string_view name, std::string_view aliases, Family family) {
  return {.name = name,
          .aliases = aliases,
          .family = family,
          .infer = [](const Call& call) { return call.inputs; },
          .all_results = true,
          .rule = pointwise_rule,
          .traffic = Traffic::Alias,
          .evaluate = [](const Call&,
                         std::span<const Values> inputs) { return std::vector(inputs.begin(), inputs.end()); }};
}

/// Gives the network's inputs a layout. They share one batch factor, which is all that inputs of different shapes
/// share.
OpDef dataset_op() {
  OpDef def = identity_op("VirtualDataset", "_VirtualDataset Dataset", Family::Dataset);
  def.rule = [](const Call& call) {
    Rule rule = length(call.inputs) == 1 ? pointwise_rule(call) : leading_rule(call, length(call.inputs));
    rule.arrange = [](const Rule& table, const Ints&, int64_t) {
      return Arrangement{.factors = indices(length(table.factors)), .repeat_first = true};
    };
    return rule;
  };
  return def;
}

OpDef where_op() {
  return {.name = "Where",
          .aliases = "Select",
          .family = Family::Binary,
          .operands = 3,
          .infer = infer_where,
          .rule = pointwise_rule,
          .keep = Keep::First,
          .evaluate = [](const Call& call, std::span<const Values> inputs) {
            return std::vector<Values>{tabulate(call.result_shape(), [&](const Ints& index) {
              const int chosen = inputs[0][offset_in(call.shape(0), index)] != 0 ? 1 : 2;
              return inputs[chosen][offset_in(call.shape(chosen), index)];
            })};
          }};
}

/// The axis along which the vectors after the first operand lie, or none if they broadcast from the right.
std::optional<int> channel_axis(const Call& call) {
  const int rank = call.inputs[0].rank();
  if (rank < 2 || call.inputs[1].rank() != 1) return std::nullopt;
  const int64_t axis = call.attrs.integer("axis", call.attrs.text("data_format") == "NHWC" ? -1 : 1);
  const int dim = axis_in(axis, rank);
  return call.shape(0)[dim] == call.shape(1)[0] ? std::optional(dim) : std::nullopt;
}

/// An operator whose further operands hold a value for each channel.
OpDef per_channel(std::string_view name, std::string_view aliases, Keep keep, Types (*infer)(const Call&)) {
  OpDef def = binary(name, aliases, keep, nullptr, infer);
  def.rule = [](const Call& call) {
    Rule rule = pointwise_rule(call);
    const auto axis = channel_axis(call);
    for (int i = 1; axis && i < length(call.inputs); ++i) rule.inputs[i] = rule.broadcast(call.shape(i), {{*axis}});
    return rule;
  };
  return def;
}

Types infer_per_channel(const Call& call) {
  if (!channel_axis(call)) require_broadcast(call, 1, call.shape(0));
  return like_first(call);
}

OpDef dropout_op() {
  return {.name = "Dropout",
          .aliases = "DropoutExt Dropout2D",
          .family = Family::Dropout,
          .folds = "- ratio training_mode",
          .infer = [](const Call& call) { return Types{call.inputs[0], {call.shape(0), DType::Bool}}; },
          .rule = pointwise_rule,
          .work =
              [](const Call& call) {
                // The mask has one byte for each element. It is written even if it is not among the results.
                const double mask = call.results > 1 ? 0 : static_cast<double>(call.inputs[0].elements());
                return Work{.extra_bytes = mask, .kept_bytes = static_cast<double>(call.inputs[0].elements())};
              }};
}

/// MindSpore packs the mask into bits, and each device draws its own, so only the data is split.
OpDef dropout_with_mask_op() {
  return {.name = "DropoutDoMask",
          .family = Family::Dropout,
          .infer = like_first,
          .rule =
              [](const Call& call) {
                Rule rule = pointwise_rule(call);
                for (int i = 1; i < length(call.inputs); ++i) {
                  if (call.shape(i) != call.shape(0)) rule.inputs[i] = TensorFactors(call.inputs[i].rank());
                }
                return rule;
              },
          .keep = Keep::Rest};
}

std::vector<OpDef> quantising_ops() {
  return {
      per_channel("QuantizeLinear", "", Keep::Nothing,
                  [](const Call& call) {
                    const DType stated = call.attrs.dtype("output_dtype", DType::UInt8);
                    return Types{{call.shape(0), length(call.inputs) > 2 ? call.inputs[2].dtype : stated}};
                  }),
      per_channel("DequantizeLinear", "", Keep::Nothing,
                  [](const Call& call) { return Types{{call.shape(0), call.inputs[1].dtype}}; }),
      {.name = "DynamicQuantizeLinear",
       .infer = [](const Call& call) { return Types{{call.shape(0), DType::UInt8}, {}, {{}, DType::UInt8}}; },
       .all_results = true,
       .rule = unsplit_rule},
  };
}

}  // namespace

std::vector<OpDef> elementwise_ops() {
  std::vector ops = {cast_op(),
                     where_op(),
                     dropout_op(),
                     dropout_with_mask_op(),
                     dataset_op(),
                     identity_op("Identity", "StopGradient Contiguous TensorMove", Family::Unary),
                     per_channel("BiasAdd", "", Keep::Nothing, infer_per_channel),
                     per_channel("PRelu", "", Keep::Inputs, infer_per_channel)};
  append(ops, quantising_ops());
  return ops;
}

}  // namespace stagecut
