#include <cmath>
#include <numbers>

#include "core/ops/families/families.h"
#include "core/ops/families/pointwise.h"
#include "core/ops/shapes.h"

namespace stagecut {
namespace {

OpDef variadic(OpDef def) {
  def.operands = 1;
  return def;
}

OpDef predicate(std::string_view name, std::string_view aliases, bool (*test)(double, double)) {
  OpDef def = binary(name, aliases, Keep::Nothing, nullptr, infer_predicate);
  def.evaluate = [test](const Call& call, std::span<const Values> inputs) {
    return std::vector<Values>{tabulate(call.result_shape(), [&](const Ints& index) {
      return test(inputs[0][offset_in(call.shape(0), index)], inputs[1][offset_in(call.shape(1), index)]) ? 1 : 0;
    })};
  };
  return def;
}

double sigmoid(double x) {
  return 1 / (1 + std::exp(-x));
}

OpDef mod_op() {
  OpDef def = binary("Mod", "FloorMod Remainder", Keep::Inputs);
  def.evaluate = [](const Call& call, std::span<const Values> inputs) {
    return std::vector<Values>{tabulate(call.result_shape(), [&](const Ints& index) {
      const double a = inputs[0][offset_in(call.shape(0), index)];
      const double b = inputs[1][offset_in(call.shape(1), index)];
      return call.attrs.flag("fmod") ? std::fmod(a, b) : a - (std::floor(a / b) * b);
    })};
  };
  return def;
}

OpDef clip_op() {
  OpDef def = unary("Clip", "ClipByValue Clamp", Keep::First);
  def.evaluate = [](const Call& call, std::span<const Values> inputs) {
    Values bounds = {call.attrs.real("min", -HUGE_VAL), call.attrs.real("max", HUGE_VAL)};
    // The bounds may also be operands. If the lower one is left out, the second operand is the upper.
    const int skipped = call.attrs.has("absent") ? 1 : 0;
    for (int i = 1; i < length(inputs) && i + skipped <= 2; ++i)
      bounds[i + skipped - 1] = inputs[i].empty() ? 0 : inputs[i][0];
    return std::vector<Values>{
        mapped(inputs[0], [&](double x) { return std::min(std::max(x, bounds[0]), bounds[1]); })};
  };
  return def;
}

std::vector<OpDef> unary_ops() {
  using enum Keep;
  std::vector ops = {
      unary("Relu", "ReLUV2 ReLUV3", Output, [](double x) { return std::max(x, 0.0); }),
      unary("Sigmoid", "", Output, sigmoid),
      unary("Tanh", "", Output, [](double x) { return std::tanh(x); }),
      unary("Gelu", "", First, [](double x) { return x * (1 + std::erf(x / std::numbers::sqrt2)) / 2; }),
      unary("Silu", "Swish", First, [](double x) { return x * sigmoid(x); }),
      unary("Exp", "", Output, [](double x) { return std::exp(x); }),
      unary("Log", "", First, [](double x) { return std::log(x); }),
      unary("Sqrt", "", Output, [](double x) { return std::sqrt(x); }),
      unary("Rsqrt", "", Output, [](double x) { return 1 / std::sqrt(x); }),
      unary("Reciprocal", "Inv", Output, [](double x) { return 1 / x; }),
      unary("SquaredRelu", "", First, [](double x) { return x > 0 ? x * x : 0; }),
      unary("Square", "", First, [](double x) { return x * x; }),
      unary("Neg", "", Nothing, [](double x) { return -x; }),
      unary("Abs", "", First, [](double x) { return std::abs(x); }),
      unary("Floor", "", Nothing, [](double x) { return std::floor(x); }),
      unary("Ceil", "", Nothing, [](double x) { return std::ceil(x); }),
      unary("Round", "Rint", Nothing, [](double x) { return std::nearbyint(x); }),
      unary("Sign", "", Nothing, [](double x) { return x == 0 ? 0.0 : std::copysign(1.0, x); }),
      unary("Erf", "", First, [](double x) { return std::erf(x); }),
      unary("Sin", "", First, [](double x) { return std::sin(x); }),
      unary("Cos", "", First, [](double x) { return std::cos(x); }),
      unary("ZerosLike", "", Nothing, [](double) { return 0.0; }),
      unary("OnesLike", "", Nothing, [](double) { return 1.0; }),
      unary(
          "Not", "LogicalNot", Nothing, [](double x) { return x == 0 ? 1.0 : 0.0; }, infer_predicate),
      unary(
          "IsNaN", "", Nothing, [](double x) { return std::isnan(x) ? 1.0 : 0.0; }, infer_predicate),
      unary("IsInf", "", Nothing, nullptr, infer_predicate),
      unary("IsFinite", "", Nothing, nullptr, infer_predicate),
      unary("HardSwish", "HSwish", First),
      unary("HardSigmoid", "HSigmoid", First),
      unary("BitwiseNot", "Invert", Nothing),
      unary(
          "CastLike", "", Nothing, [](double x) { return x; },
          [](const Call& call) { return Types{{call.shape(0), call.inputs.back().dtype}}; }),
  };
  for (const std::string_view name :
       {"Acos",  "Acosh", "Asin",   "Asinh", "Atan",     "Atanh",     "BesselI0e", "BesselI1e",      "Celu",
        "Cosh",  "Elu",   "Erfc",   "Expm1", "FastGelu", "LeakyRelu", "Log1p",     "Mish",           "QuickGelu",
        "Relu6", "Selu",  "Shrink", "Sinh",  "Softplus", "Softsign",  "Tan",       "ThresholdedRelu"}) {
    ops.push_back(unary(name, "", First));
  }
  return ops;
}

std::vector<OpDef> binary_ops() {
  using enum Keep;
  std::vector ops = {
      binary("Add", "TensorAdd AddExt AddV2", Nothing, [](double a, double b) { return a + b; }),
      binary("Sub", "SubExt", Nothing, [](double a, double b) { return a - b; }),
      binary("AssignAdd", "", Nothing, [](double a, double b) { return a + b; }),
      binary("AssignSub", "", Nothing, [](double a, double b) { return a - b; }),
      binary("Mul", "Muls", Opposite, [](double a, double b) { return a * b; }),
      binary("Div", "RealDiv", Opposite, [](double a, double b) { return a / b; }),
      binary("FloorDiv", "", Nothing, [](double a, double b) { return std::floor(a / b); }),
      binary("Pow", "", Inputs, [](double a, double b) { return std::pow(a, b); }),
      binary("SquaredDifference", "", Inputs, [](double a, double b) { return (a - b) * (a - b); }),
      variadic(binary("Max", "Maximum", Inputs, [](double a, double b) { return std::max(a, b); })),
      variadic(binary("Min", "Minimum", Inputs, [](double a, double b) { return std::min(a, b); })),
      variadic(binary("Sum", "AddN", Nothing, [](double a, double b) { return a + b; })),
      variadic(binary("Mean", "", Nothing)),
      predicate("Equal", "", [](double a, double b) { return a == b; }),
      predicate("NotEqual", "", [](double a, double b) { return a != b; }),
      predicate("ApproximateEqual", "", [](double a, double b) { return std::abs(a - b) < 1e-5; }),
      predicate("Less", "", [](double a, double b) { return a < b; }),
      predicate("LessOrEqual", "LessEqual", [](double a, double b) { return a <= b; }),
      predicate("Greater", "", [](double a, double b) { return a > b; }),
      predicate("GreaterOrEqual", "GreaterEqual", [](double a, double b) { return a >= b; }),
      predicate("And", "LogicalAnd", [](double a, double b) { return a != 0 && b != 0; }),
      predicate("Or", "LogicalOr", [](double a, double b) { return a != 0 || b != 0; }),
      predicate("Xor", "LogicalXor", [](double a, double b) { return (a != 0) != (b != 0); }),
  };
  for (const std::string_view name : {"Atan2", "BiasGelu", "DivNoNan", "MaskedFill"})
    ops.push_back(binary(name, "", Inputs));
  for (const std::string_view name : {"BitShift", "BitwiseAnd", "BitwiseOr", "BitwiseXor"})
    ops.push_back(binary(name, "", Nothing));
  return ops;
}

}  // namespace

std::vector<OpDef> arithmetic_ops() {
  std::vector ops = {clip_op(), mod_op()};
  append(ops, unary_ops());
  append(ops, binary_ops());
  return ops;
}

}  // namespace stagecut
