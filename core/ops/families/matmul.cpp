#include "core/base/limits.h"
#include "core/ops/families/families.h"
#include "core/ops/shapes.h"

namespace stagecut {
namespace {

/// Where one operand of A[..., m, k] x B[..., k, n] keeps its dimensions. A vector has no `outer`.
struct Operand {
  Shape batch;
  int outer = -1;
  int inner = 0;
};

Operand matrix_operand(const Call& call, int input) {
  require_rank(call, input, 1, limits::kRank);
  const Shape& shape = call.shape(input);
  const int rank = length(shape);
  if (rank == 1) return {};
  // The inner dimension is the last of A and the second last of B, unless that operand is transposed.
  const bool inner_last = call.attrs.flag(input == 0 ? "transpose_a" : "transpose_b") == (input == 1);
  return {{shape.begin(), shape.end() - 2}, inner_last ? rank - 2 : rank - 1, inner_last ? rank - 1 : rank - 2};
}

void normalise_matmul(Call& call) {
  for (const std::string_view name : {"transA", "transpose_x1"}) call.attrs.rename(name, "transpose_a");
  for (const std::string_view name : {"transB", "transpose_x2"}) call.attrs.rename(name, "transpose_b");
}

Types infer_matmul(const Call& call) {
  const Operand a = matrix_operand(call, 0);
  const Operand b = matrix_operand(call, 1);
  if (call.shape(0)[a.inner] != call.shape(1)[b.inner]) {
    fail("{} cannot be multiplied by {}: the inner dimensions are {} and {}", format_list(call.shape(0)),
         format_list(call.shape(1)), call.shape(0)[a.inner], call.shape(1)[b.inner]);
  }
  Shape shape = broadcast_shapes(a.batch, b.batch);
  if (a.outer >= 0) shape.push_back(call.shape(0)[a.outer]);
  if (b.outer >= 0) shape.push_back(call.shape(1)[b.outer]);
  if (length(call.inputs) > 2) require_broadcast(call, 2, shape);
  return {{shape, call.op == "MatMulInteger" ? DType::Int32 : call.inputs[0].dtype}};
}

Rule matmul_rule(const Call& call) {
  const Operand a = matrix_operand(call, 0);
  const Operand b = matrix_operand(call, 1);
  Rule rule = unsplit_rule(call);
  TensorFactors result = rule.add_dims(broadcast_shapes(a.batch, b.batch));
  std::ranges::copy(rule.broadcast(a.batch, result), rule.inputs[0].begin());
  std::ranges::copy(rule.broadcast(b.batch, result), rule.inputs[1].begin());
  if (a.outer >= 0) {
    rule.inputs[0][a.outer] = {rule.add(call.shape(0)[a.outer], "rows")};
    result.push_back(rule.inputs[0][a.outer]);
  }
  rule.inputs[0][a.inner] = rule.inputs[1][b.inner] = {rule.add(call.shape(0)[a.inner], "inner dimension", Role::Sum)};
  if (b.outer >= 0) {
    rule.inputs[1][b.outer] = {rule.add(call.shape(1)[b.outer], "columns")};
    result.push_back(rule.inputs[1][b.outer]);
  }
  for (int i = 2; i < length(call.inputs); ++i) rule.inputs[i] = rule.broadcast(call.shape(i), result);
  rule.outputs[0] = result;
  return rule;
}

Work matmul_work(const Call& call) {
  const Operand a = matrix_operand(call, 0);
  const Operand b = matrix_operand(call, 1);
  const auto batches = static_cast<double>(product(b.batch));  // one matrix B takes all of A's batches as rows
  const auto n = static_cast<double>(b.outer >= 0 ? call.shape(1)[b.outer] : 1);
  const auto elements = static_cast<double>(call.outputs[0].elements());
  return {.product = {batches, elements / std::max(batches * n, 1.0), n, static_cast<double>(call.shape(0)[a.inner])}};
}

std::vector<BufferId> lower_with_bias(Lowering& lowering) {
  std::vector<BufferId> operands = lowering.inputs();
  const int inner = lowering.rule().inputs[0][matrix_operand(lowering.whole(), 0).inner][0];
  if (length(operands) > 2) operands[2] = added_once(lowering, operands[2], inner);
  return lowering.run(operands, lowering.whole().attrs);
}

OpDef matmul(std::string_view name, std::string_view aliases, std::string_view folds) {
  return {.name = name,
          .aliases = aliases,
          .family = Family::MatMul,
          .operands = 2,
          .folds = folds,
          .normalise = normalise_matmul,
          .infer = infer_matmul,
          .rule = matmul_rule,
          .keep = Keep::Opposite,
          .work = matmul_work,
          .lower = lower_with_bias};
}

/// A product with a packed weight, whose width `columns` gives. Only the first operand's rows split.
template <int64_t (*columns)(const Call&)>
OpDef packed_matmul(std::string_view name) {
  return {
      .name = name,
      .operands = 4,
      .infer =
          [](const Call& call) {
            require_rank(call, 0, 1, limits::kRank);
            Shape shape = call.shape(0);
            shape.back() = columns(call);
            return shaped(call, shape);
          },
      .rule = [](const Call& call) { return call.inputs[0].rank() > 1 ? leading_rule(call, 1) : unsplit_rule(call); },
      .work =
          [](const Call& call) {
            const auto k = static_cast<double>(call.shape(0).back());
            return Work{.product = {1, static_cast<double>(call.inputs[0].elements()) / std::max(k, 1.0),
                                    static_cast<double>(columns(call)), k}};
          }};
}

int64_t columns_in_attribute(const Call& call) {
  return call.attrs.integer("N");
}

int64_t columns_of_fourth_operand(const Call& call) {
  require_rank(call, 3, 2, limits::kRank);
  return call.shape(3).end()[call.attrs.flag("transB") ? -2 : -1];
}

}  // namespace

std::vector<OpDef> matmul_ops() {
  OpDef linear = matmul("Linear", "Dense", "");
  linear.normalise = [](Call& call) { call.attrs.set("transpose_b", Ints{1}); };
  OpDef n_bits = packed_matmul<columns_in_attribute>("MatMulNBits");
  n_bits.operands = 3;
  return {matmul("MatMul", "BatchMatMul MatMulExt BatchMatMulExt FusedMatMul", "- - transpose_a transpose_b"),
          matmul("Gemm", "FusedGemm", ""),
          matmul("MatMulInteger", "", ""),
          linear,
          n_bits,
          packed_matmul<columns_of_fourth_operand>("QLinearMatMul"),
          packed_matmul<columns_of_fourth_operand>("QGemm")};
}

}  // namespace stagecut
