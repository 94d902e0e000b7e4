#include "tests/core/proof/evaluated.h"

#include "core/base/error.h"
#include "core/base/lists.h"
#include "core/ops/registry.h"
#include "core/ops/shapes.h"

namespace stagecut::test {
namespace {

/// Nudges all elements of one operand at once, which gives each result's slope along its own.
Reals run_pointwise(const OpDef& def, Call call, const std::vector<Reals>& inputs) {
  constexpr double kNudge = 1e-6;
  const Shape shape = call.result_shape();
  std::vector<Reals> operands(inputs.size());
  for (int i = 0; i < length(inputs); ++i) {
    tabulate(shape, [&](const Ints& index) {
      return operands[i].emplace_back(inputs[i][offset_in(call.shape(i), index)]).value;
    });
    call.inputs[i].shape = shape;
  }
  const bool is_smooth = is_float(call.outputs[0].dtype);
  if (is_smooth) call.outputs[0].dtype = DType::Float64;
  const auto nudged = [&](int operand, double by) {
    std::vector<Values> values = mapped(operands, values_of);
    for (double& value : values[operand]) value += by;
    return def.evaluate(call, values).front();
  };
  Reals results = constants(nudged(0, 0));
  for (int i = 0; i < length(operands) && is_smooth; ++i) {
    if (std::ranges::none_of(operands[i], &Real::tape)) continue;
    const Values above = nudged(i, kNudge);
    const Values below = nudged(i, -kNudge);
    for (int at = 0; at < length(results); ++at)
      results[at] =
          depending(results[at].value, results[at], 1, operands[i][at], (above[at] - below[at]) / (2 * kNudge));
  }
  return results;
}

/// Sends each element's number through in its place.
std::vector<Reals> run_movement(const OpDef& def, const Call& call, const std::vector<Reals>& inputs) {
  Reals moved = {0};
  std::vector<Values> numbers;
  for (int i = 0; i < length(inputs); ++i) {
    const bool is_index = i > 0 && !is_float(call.inputs[i].dtype) && def.family == Family::Gather;
    numbers.push_back(mapped(inputs[i], [&](const Real& element) {
      if (!is_index) moved.push_back(element);
      return is_index ? element.value : length(moved) - 1;
    }));
  }
  return mapped(def.evaluate(call, numbers), [&](const Values& result) {
    return mapped(result, [&](double number) { return moved.at(saturated(number)); });
  });
}

}  // namespace

std::vector<Reals> run_evaluation(const Call& call, const std::vector<Reals>& inputs) {
  const OpDef* def = find_op(call.op);
  if (def == nullptr || !def->evaluate) fail("the interpreter has no {}", call.op);
  const bool is_pointwise = def->family == Family::Unary || def->family == Family::Binary;
  return is_pointwise ? std::vector<Reals>{run_pointwise(*def, call, inputs)} : run_movement(*def, call, inputs);
}

}  // namespace stagecut::test
