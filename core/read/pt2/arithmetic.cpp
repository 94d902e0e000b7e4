#include "core/base/lists.h"
#include "core/read/pt2/call.h"

// Operators that work element by element, or along some dimensions.
namespace stagecut::pt2 {
namespace {

// Each entry is "theirs:ours". Where we have no such function, ours is one that costs and keeps the same.
constexpr std::string_view kUnary =
    "relu:Relu relu6:Relu6 sigmoid:Sigmoid tanh:Tanh gelu:Gelu silu:Silu mish:Mish elu:Elu selu:Selu celu:Celu "
    "leaky_relu:LeakyRelu softplus:Softplus hardswish:HardSwish hardsigmoid:HardSigmoid hardtanh:Clip clamp:Clip "
    "clip:Clip clamp_min:Clip clamp_max:Clip threshold:ThresholdedRelu log_sigmoid:Softplus exp:Exp exp2:Exp "
    "expm1:Expm1 log:Log log2:Log log10:Log log1p:Log1p sqrt:Sqrt rsqrt:Rsqrt reciprocal:Reciprocal square:Square "
    "neg:Neg abs:Abs floor:Floor ceil:Ceil round:Round trunc:Round sign:Sign sgn:Sign erf:Erf erfc:Erfc sin:Sin "
    "cos:Cos tan:Tan sinh:Sinh cosh:Cosh asin:Asin acos:Acos atan:Atan asinh:Asinh acosh:Acosh atanh:Atanh "
    "isnan:IsNaN isinf:IsInf isfinite:IsFinite logical_not:Not bitwise_not:BitwiseNot nan_to_num:Clip";

constexpr std::string_view kBinary =
    "add:Add sub:Sub rsub:Sub mul:Mul multiply:Mul div:Div true_divide:Div floor_divide:FloorDiv remainder:Mod "
    "fmod:Mod pow:Pow maximum:Max minimum:Min max:Max min:Min atan2:Atan2 eq:Equal ne:NotEqual lt:Less "
    "le:LessOrEqual gt:Greater ge:GreaterOrEqual and:And or:Or xor:Xor iand:And ior:Or logical_and:And "
    "logical_or:Or logical_xor:Xor bitwise_and:BitwiseAnd bitwise_or:BitwiseOr bitwise_xor:BitwiseXor "
    "lshift:BitShift rshift:BitShift";

constexpr std::string_view kReductions =
    "sum:ReduceSum nansum:ReduceSum mean:ReduceMean amax:ReduceMax amin:ReduceMin max:ReduceMax min:ReduceMin "
    "prod:ReduceProd any:ReduceAny all:ReduceAll argmax:ArgMax argmin:ArgMin logsumexp:ReduceLogSumExp "
    "norm:ReduceL2 linalg_norm:ReduceL2 linalg_vector_norm:ReduceL2 var:ReduceL2 std:ReduceL2";

constexpr std::string_view kAlongOneAxis =
    "softmax:Softmax _softmax:Softmax _safe_softmax:Softmax log_softmax:LogSoftmax _log_softmax:LogSoftmax "
    "cumsum:CumSum cumprod:CumSum";

/// Empty if the table has no such entry.
std::string_view our_name(std::string_view table, std::string_view op) {
  for (size_t at = table.find(op); at != std::string_view::npos && !op.empty(); at = table.find(op, at + 1)) {
    const std::string_view rest = table.substr(at + op.size());
    if ((at == 0 || table[at - 1] == ' ') && rest.starts_with(':')) return rest.substr(1, rest.find(' ') - 1);
  }
  return "";
}

void reduce(AtenCall& call, std::string_view op) {
  const Value x = call.first();
  call.make(op, {x},
            {{"axes", call.integers("dim", indices<int64_t>(length(x.dims)))},
             {"keepdims", Ints{call.integer("keepdim", 0)}}});
}

}  // namespace

bool translate_arithmetic(AtenCall& call) {
  const std::string_view op = call.op();
  if (const auto ours = our_name(kUnary, op); !ours.empty()) {
    call.make(ours, {call.first()});
  } else if (const auto binary = our_name(kBinary, op); !binary.empty() && call.has("other exponent")) {
    std::vector<Value> operands = {call.operand("self"), call.operand("other exponent")};
    if (op == "rsub") std::ranges::reverse(operands);
    call.make(binary, operands);
  } else if (const auto reduction = our_name(kReductions, op); !reduction.empty()) {
    reduce(call, reduction);
  } else if (const auto along = our_name(kAlongOneAxis, op); !along.empty()) {
    call.make(along, {call.first()}, {{"axis", Ints{call.integer("dim", -1)}}});
  } else if (op == "where" && call.has("other")) {
    call.make("Where", {call.operand("condition"), call.operand("self"), call.operand("other")});
  } else if (op == "masked_fill") {
    call.make("MaskedFill", {call.operand("self"), call.operand("mask"), call.operand("value")});
  } else if (is_one_of(call, "addcmul addcdiv")) {
    const Value product =
        call.step(op == "addcmul" ? "Mul" : "Div", call.tensors("tensor1 tensor2"), call.result().dims);
    call.make("Add", {call.first(), product});
  } else if (op == "topk") {
    call.make_all("TopK", {call.first()}, {{"axis", Ints{call.integer("dim", -1)}}}, {{"k", call.sizes("k")}});
  } else {
    return false;
  }
  return true;
}

}  // namespace stagecut::pt2
