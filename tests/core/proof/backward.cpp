#include "tests/core/proof/backward.h"

#include <map>

#include "core/base/error.h"
#include "core/base/lists.h"
#include "core/ops/registry.h"
#include "tests/core/proof/kernels.h"

namespace stagecut::test {
namespace {

Call call_in(const Routine& routine, const Step& step) {
  Call call{step.op, step.attrs, mapped(step.inputs, [&](BufferId id) { return routine.buffers[id].type; })};
  for (const BufferId id : step.outputs) {
    if (routine.buffers[id].content != Content::State) call.outputs.push_back(routine.buffers[id].type);
  }
  call.results = length(call.outputs);
  return call;
}

/// A kernel's state stands for all that it knew, and is its operands end to end.
std::vector<Values> run_forward(const Routine& routine, const Step& step, const BufferReader& read) {
  std::vector<Values> operands = mapped(step.inputs, read);
  if (step.op == "Mirror") return operands;
  const Call call = call_in(routine, step);
  const Types inferred = find_op(call.op)->infer(call);
  for (int i = 0; i < call.results; ++i) {
    if (inferred[i].shape != call.outputs[i].shape)
      fail("{} makes {}, not {}", call.op, shape_text(inferred[i]), shape_text(call.outputs[i]));
  }
  std::vector<Values> results = mapped(run_kernel(call, mapped(operands, constants)), values_of);
  results.resize(call.results);
  results.resize(step.outputs.size());
  for (int i = 0; i < length(operands) && length(results) > call.results; ++i) append(results.back(), operands[i]);
  return results;
}

/// An operand that gives this result, for the operators that keep only their result.
Values operand_behind(const std::string& op, const Values& result) {
  const std::map<std::string_view, double (*)(double)> inverses = {
      {"Relu", [](double y) { return y > 0 ? y : -1; }},
      {"Tanh", [](double y) { return std::atanh(std::clamp(y, -1 + 1e-15, 1 - 1e-15)); }},
      {"Sigmoid", [](double y) { return std::log(y / (1 - y)); }},
      {"Exp", [](double y) { return std::log(y); }},
      {"Softmax", [](double y) { return std::log(y); }},
      {"LogSoftmax", [](double y) { return y; }}};
  return mapped(result, inverses.at(op));
}

std::vector<Values> known_operands(const Call& call, const Derivative& derivative, const BufferReader& read) {
  const Values state = derivative.state ? read(derivative.state) : Values();
  std::vector<Values> operands;
  int64_t offset = 0;
  for (int i = 0; i < length(call.inputs); offset += call.inputs[i++].elements()) {
    const int64_t count = call.inputs[i].elements();
    if (derivative.operands[i]) {
      operands.push_back(read(derivative.operands[i]));
    } else if (derivative.state) {
      operands.emplace_back(state.begin() + offset, state.begin() + offset + count);
    } else if (derivative.result && i == 0) {
      operands.push_back(operand_behind(call.op, read(derivative.result)));
    } else {
      operands.emplace_back(count, is_float(call.inputs[i].dtype) ? 0.37 : 0);
    }
  }
  return operands;
}

std::vector<Values> run_backward(const Routine& routine, const Step& step, const BufferReader& read) {
  const Derivative& derivative = *step.derivative;
  const Call call = call_in(routine, routine.steps[derivative.step]);
  const std::vector<Values> known = known_operands(call, derivative, read);
  Tape tape;
  const auto operands = mapped(indices(length(known)), [&](int i) {
    return derivative.operand_gradients[i] ? tape.variables(known[i]) : constants(known[i]);
  });
  const std::vector<Reals> results = run_kernel(call, operands);
  Real objective;
  for (int i = 0; i < length(derivative.result_gradients); ++i) {
    if (derivative.result_gradients[i]) objective += dot(results[i], read(derivative.result_gradients[i]));
  }
  const Values slopes = tape.slopes_of(objective);
  std::vector<Values> gradients;
  for (int i = 0; i < length(operands); ++i) {
    if (derivative.operand_gradients[i]) gradients.push_back(slopes_along(operands[i], slopes));
  }
  return gradients;
}

}  // namespace

std::vector<Values> run_computation(const Routine& routine, const Step& step, const BufferReader& read) {
  const BufferReader listed = [&](BufferId id) {
    if (!contains(step.inputs, id)) fail("{} reads a buffer that it does not list", step.op);
    return read(id);
  };
  return step.derivative ? run_backward(routine, step, listed) : run_forward(routine, step, listed);
}

}  // namespace stagecut::test
