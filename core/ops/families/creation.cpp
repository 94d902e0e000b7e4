#include <cmath>

#include "core/ops/families/families.h"
#include "core/ops/shapes.h"

namespace stagecut {
namespace {

Values selected_extents(const Call& call) {
  const int64_t rank = call.inputs[0].rank();
  const auto place = [&](int64_t at) { return std::clamp<int64_t>(at < 0 ? at + rank : at, 0, rank); };
  const int64_t start = place(call.attrs.integer("start", 0));
  const int64_t end = std::max(start, place(call.attrs.integer("end", rank)));
  return {call.shape(0).begin() + start, call.shape(0).begin() + end};
}

Types infer_filled(const Call& call) {
  return {{call.attrs.integers("shape"), call.attrs.dtype("dtype", DType::Float32)}};
}

Types infer_filled_like(const Call& call) {
  return {{call.shape(0), call.attrs.dtype("dtype", call.inputs[0].dtype)}};
}

Types infer_range(const Call& call) {
  const double delta = call.attrs.real("delta", 1);
  if (delta == 0) fail("a range has step 0");
  const double count = std::ceil((call.attrs.real("limit", 0) - call.attrs.real("start", 0)) / delta);
  return {{{std::max<int64_t>(saturated(count), 0)}, call.attrs.dtype("dtype", DType::Int64)}};
}

}  // namespace

std::vector<OpDef> creation_ops() {
  using Inputs = std::span<const Values>;
  std::vector<OpDef> ops = {
      {.name = "Shape",
       .aliases = "TensorShape",
       .infer = [](const Call& call) { return Types{{{length(selected_extents(call))}, DType::Int64}}; },
       .rule = unsplit_rule,
       .traffic = Traffic::None,
       .evaluate = [](const Call& call, Inputs) { return std::vector<Values>{selected_extents(call)}; },
       .reads_only_shapes = true},
      {.name = "Size",
       .infer = [](const Call&) { return Types{{{}, DType::Int64}}; },
       .rule = unsplit_rule,
       .traffic = Traffic::None,
       .evaluate = [](const Call& call,
                      Inputs) { return std::vector<Values>{Values{static_cast<double>(call.inputs[0].elements())}}; },
       .reads_only_shapes = true},
      {.name = "ConstantOfShape",
       .operands = 0,
       .folds = "shape",
       .infer = infer_filled,
       .rule = unsplit_rule,
       .evaluate =
           [](const Call& call, Inputs) {
             return std::vector<Values>{Values(call.outputs[0].elements(), call.attrs.real("value", 0))};
           }},
      {.name = "Range",
       .operands = 0,
       .folds = "start limit delta",
       .infer = infer_range,
       .rule = unsplit_rule,
       .evaluate =
           [](const Call& call, Inputs) {
             const double start = call.attrs.real("start", 0);
             const double delta = call.attrs.real("delta", 1);
             return std::vector<Values>{tabulate(call.result_shape(), [&](const Ints& index) {
               return start + (delta * static_cast<double>(index[0]));
             })};
           }},
  };
  for (const std::string_view name : {"RandomNormal", "RandomUniform"}) {
    ops.push_back({.name = name, .operands = 0, .infer = infer_filled, .rule = unsplit_rule});
  }
  for (const std::string_view name : {"RandomNormalLike", "RandomUniformLike", "Bernoulli"}) {
    ops.push_back({.name = name, .infer = infer_filled_like, .rule = pointwise_rule});
  }
  ops.push_back({.name = "EyeLike", .infer = infer_filled_like, .rule = unsplit_rule});
  return ops;
}

}  // namespace stagecut
