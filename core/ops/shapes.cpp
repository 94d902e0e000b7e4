#include "core/ops/shapes.h"

namespace stagecut {

int axis_in(int64_t axis, int rank) {
  if (axis < -rank || axis >= rank) fail("axis {} is outside a tensor of rank {}", axis, rank);
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

Ints axes_in(const Ints& axes, int rank) {
  Ints result;
  for (const int64_t axis : axes) {
    if (contains(result, axis_in(axis, rank))) fail("axis {} is given twice", axis);
    result.push_back(axis_in(axis, rank));
  }
  return result;
}

int axis_of(const Call& call, int64_t otherwise) {
  return axis_in(call.attrs.integer("axis", otherwise), call.inputs[0].rank());
}

Ints dims_from(int first, int rank) {
  Ints dims;
  for (int d = first; d < rank; ++d) dims.push_back(d);
  return dims;
}

Shape broadcast_shapes(const Shape& a, const Shape& b) {
  Shape result = a.size() >= b.size() ? a : b;
  const Shape& shorter = a.size() >= b.size() ? b : a;
  for (size_t d = 0; d < shorter.size(); ++d) {
    int64_t& extent = result[result.size() - shorter.size() + d];
    if (extent == 1) extent = shorter[d];
    if (shorter[d] != 1 && shorter[d] != extent)
      fail("shapes {} and {} cannot be broadcast", format_list(a), format_list(b));
  }
  return result;
}

void require_rank(const Call& call, int input, int least, int most) {
  const int rank = call.inputs[input].rank();
  if (rank < least || rank > most) {
    fail("input {} has shape {}, but needs at {} {} dimensions", input, format_list(call.shape(input)),
         rank < least ? "least" : "most", rank < least ? least : most);
  }
}

void require_broadcast(const Call& call, int input, const Shape& shape) {
  if (broadcast_shapes(shape, call.shape(input)) != shape) {
    fail("input {} has shape {}, which does not fit {}", input, format_list(call.shape(input)), format_list(shape));
  }
}

Types like_first(const Call& call) {
  return {call.inputs[0]};
}

Types shaped(const Call& call, Shape shape) {
  return {{std::move(shape), call.inputs[0].dtype}};
}

Rule aligned_rule(const Call& call, const Ints& fixed) {
  Rule rule;
  const TensorFactors dims = rule.add_dims(call.result_shape(), fixed);
  const auto align = [&](const Type& type) {
    TensorFactors factors = rule.broadcast(type.shape, dims);
    for (const int64_t d : fixed) {  // these may differ in extent
      if (type.rank() == length(dims)) factors[d] = dims[d];
    }
    return factors;
  };
  rule.inputs = mapped(call.inputs, align);
  rule.outputs = mapped(call.outputs, align);
  return rule;
}

Rule pointwise_rule(const Call& call) {
  return aligned_rule(call, {});
}

Rule unsplit_rule(const Call& call) {
  return Rule::blank(call.inputs, call.outputs);
}

Rule leading_rule(const Call& call, int operands) {
  Rule rule = unsplit_rule(call);
  const int64_t extent = call.outputs[0].rank() > 0 ? call.result_shape()[0] : -1;
  const auto leads = [&](const Type& type) { return type.rank() > 0 && type.shape[0] == extent; };
  if (!std::ranges::all_of(std::span(call.inputs).first(operands), leads) || !std::ranges::all_of(call.outputs, leads))
    return rule;
  const int batch = rule.add(extent, "batch");
  for (int i = 0; i < operands; ++i) rule.inputs[i][0] = {batch};
  for (TensorFactors& output : rule.outputs) output[0] = {batch};
  return rule;
}

BufferId added_once(Lowering& lowering, BufferId bias, int factor) {
  if (lowering.count(factor) == 1) return bias;
  const double share = lowering.coordinate(factor) == 0 ? 1 : 0;
  return lowering.emit("Mul", {bias, lowering.scalar(share, lowering.whole().outputs[0].dtype)});
}

int64_t offset_in(const Shape& shape, std::span<const int64_t> index) {
  index = index.last(shape.size());
  int64_t offset = 0;
  for (size_t d = 0; d < shape.size(); ++d) offset = (offset * shape[d]) + (shape[d] == 1 ? 0 : index[d]);
  return offset;
}

std::vector<Values> same_values(const Call& /*call*/, std::span<const Values> inputs) {
  return {inputs[0]};
}

}  // namespace stagecut
