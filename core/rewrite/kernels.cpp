#include "core/rewrite/kernels.h"

#include "core/base/lists.h"
#include "core/ops/registry.h"

namespace stagecut {
namespace {

std::string_view parent_scope(const Draft& draft, NodeId id) {
  const std::string_view scope = draft.nodes[id].scope;
  return scope.substr(0, scope.rfind('.'));
}

double weight_elements(const Draft& draft, NodeId id) {
  return static_cast<double>(draft[draft[id].inputs[1]].type.elements());
}

/// Projections of one tensor within one module, such as Q, K and V, run as one product. This is the node's share of
/// that product, by the size of its weight.
double share_of_joint_product(const Draft& draft, NodeId id) {
  double joint_elements = 0;
  for (const NodeId other : draft[draft[id].inputs[0]].consumers) {
    if (is_linear(draft, other) && parent_scope(draft, other) == parent_scope(draft, id))
      joint_elements += weight_elements(draft, other);
  }
  return weight_elements(draft, id) / joint_elements;
}

bool fuses_with_its_reader(const Draft& draft, NodeId id) {
  const NodeId reader = draft.only_reader(draft[id].outputs[0]);
  if (!reader) return false;
  const OpDef& def = def_of(draft[id]);
  const bool is_activation = def.family == Family::Unary && def.keep == Keep::First;
  return (is_activation && draft[reader].op == "Mul") || (def.family == Family::Dropout && draft[reader].op == "Add");
}

}  // namespace

bool is_linear(const Draft& draft, NodeId id) {
  const Node& node = draft[id];
  if (draft.nodes[id].removed || def_of(node).family != Family::MatMul) return false;
  // Exporters may leave a weight's transposition in the graph.
  const Tensor* weight = &draft[node.inputs[1]];
  if (weight->producer && draft[weight->producer].op == "Transpose" && !draft[weight->producer].inputs.empty())
    weight = &draft[draft[weight->producer].inputs[0]];
  return weight->kind == TensorKind::Parameter && weight->type.rank() == (weight->experts ? 3 : 2);
}

void mark_plain_kernels(Draft& draft, bool unfused_loss) {
  for (const NodeId id : draft.nodes.ids()) {
    Node& node = draft[id];
    node.kernel.grouped =
        node.op == "GroupedMatMul" || (node.inputs.size() > 1 && draft[node.inputs[1]].experts && is_linear(draft, id));
    node.kernel.unfused_loss = unfused_loss && def_of(node).family == Family::Loss;
  }
}

void mark_fused_kernels(Draft& draft) {
  relink(draft);
  for (const NodeId id : draft.nodes.ids()) {
    if (draft.nodes[id].removed) continue;
    if (is_linear(draft, id) && contains(draft.nodes[id].scope, '.'))
      draft[id].kernel.share = share_of_joint_product(draft, id);
    draft[id].kernel.fused = fuses_with_its_reader(draft, id);
  }
}

void mark_fp8_kernels(Draft& draft, const std::vector<NodeId>& products) {
  constexpr int64_t kMultiple = 16;  // of both extents, which Transformer Engine and torchao require
  for (const NodeId id : products) {
    Tensor& operand = draft[draft[id].inputs[1]];
    if (operand.type.rank() < 2) continue;
    const auto matrix = std::span(operand.type.shape).last(2);
    if (matrix[0] % kMultiple != 0 || matrix[1] % kMultiple != 0) continue;
    draft[id].kernel.fp8 = true;
    Tensor& weight = operand.producer ? draft[draft[operand.producer].inputs[0]] : operand;  // behind a Transpose
    weight.cast_to_fp8 = true;
  }
}

}  // namespace stagecut
