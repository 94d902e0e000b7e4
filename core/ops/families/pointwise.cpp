#include "core/ops/families/pointwise.h"

#include <cmath>

#include "core/ops/shapes.h"

namespace stagecut {
namespace {

/// `value` as a tensor of type `dtype` would hold it.
double stored_as(DType dtype, double value) {
  if (dtype == DType::Bool) return value != 0 ? 1 : 0;
  if (dtype == DType::Float32 && std::abs(value) < 3e38) return static_cast<float>(value);
  return is_float(dtype) ? value : std::trunc(value);
}

}  // namespace

Types infer_broadcast(const Call& call) {
  Shape shape;
  for (const Type& input : call.inputs) shape = broadcast_shapes(shape, input.shape);
  return shaped(call, shape);
}

Types infer_predicate(const Call& call) {
  return {{infer_broadcast(call)[0].shape, DType::Bool}};
}

OpDef unary(std::string_view name, std::string_view aliases, Keep keep, double (*function)(double),
            Types (*infer)(const Call&)) {
  OpDef def{
      .name = name, .aliases = aliases, .family = Family::Unary, .infer = infer, .rule = pointwise_rule, .keep = keep};
  if (function == nullptr) return def;
  def.evaluate = [function](const Call& call, std::span<const Values> inputs) {
    return std::vector<Values>{
        mapped(inputs[0], [&](double x) { return stored_as(call.outputs[0].dtype, function(x)); })};
  };
  return def;
}

OpDef binary(std::string_view name, std::string_view aliases, Keep keep, double (*function)(double, double),
             Types (*infer)(const Call&)) {
  OpDef def{.name = name,
            .aliases = aliases,
            .family = Family::Binary,
            .operands = 2,
            .infer = infer,
            .rule = pointwise_rule,
            .keep = keep,
            .traffic = keep == Keep::Nothing ? Traffic::PassBack : Traffic::Normal};
  if (function == nullptr) return def;
  def.evaluate = [function](const Call& call, std::span<const Values> inputs) {
    return std::vector<Values>{tabulate(call.result_shape(), [&](const Ints& index) {
      double value = inputs[0][offset_in(call.shape(0), index)];
      for (int i = 1; i < length(inputs); ++i) value = function(value, inputs[i][offset_in(call.shape(i), index)]);
      return stored_as(call.outputs[0].dtype, value);
    })};
  };
  return def;
}

}  // namespace stagecut
