#include "core/ops/registry.h"

#include <unordered_map>

#include "core/base/lists.h"
#include "core/ops/families/families.h"

namespace stagecut {
namespace {

Rule batch_rule(const Graph& graph, const Node& node, const Call& call) {
  Rule rule = Rule::blank(call.inputs, call.outputs);
  const auto leads_with = [](const Type& type, int64_t extent) { return type.rank() > 0 && type.shape[0] == extent; };
  if (call.outputs.empty() || call.outputs[0].rank() == 0) return rule;
  const int64_t batch = call.result_shape()[0];
  if (!std::ranges::all_of(call.outputs, [&](const Type& type) { return leads_with(type, batch); })) return rule;
  for (int i = 0; i < length(call.inputs); ++i) {
    if (!graph[node.inputs[i]].from_data || !leads_with(call.inputs[i], batch)) continue;
    if (rule.factors.empty()) rule.add(batch, "batch");
    rule.inputs[i][0] = {0};
    for (TensorFactors& output : rule.outputs) output[0] = {0};
  }
  return rule;
}

}  // namespace

std::span<const OpDef> all_ops() {
  static const std::vector<OpDef> ops = [] {
    std::vector<OpDef> all;
    for (const auto family : {arithmetic_ops, attention_ops, conv_ops, creation_ops, einsum_ops, elementwise_ops,
                              expert_ops, gather_ops, join_ops, loss_ops, matmul_ops, norm_ops, recurrent_ops,
                              reduce_ops, resample_ops, reshape_ops, scan_ops, slice_ops}) {
      append(all, family());
    }
    return all;
  }();
  return ops;
}

const OpDef* find_op(std::string_view name) {
  static const auto by_name = [] {
    std::unordered_map<std::string, const OpDef*> index;
    for (const OpDef& def : all_ops()) {
      index.emplace(def.name, &def);
      index.emplace(lower(def.name), &def);
      for (const std::string_view alias : split(def.aliases, ' ')) {
        if (!alias.empty()) index.emplace(lower(alias), &def);
      }
    }
    return index;
  }();
  auto found = by_name.find(std::string(name));
  if (found == by_name.end()) found = by_name.find(lower(name));
  return found == by_name.end() ? nullptr : found->second;
}

const OpDef& def_of(const Node& node) {
  static const OpDef opaque{.keep = Keep::Inputs};
  return node.opaque ? opaque : *find_op(node.op);
}

Call call_of(const Graph& graph, NodeId id) {
  const Node& node = graph[id];
  const auto type = [&](TensorId tensor) { return graph[tensor].type; };
  return {node.op, node.attrs, mapped(node.inputs, type), mapped(node.outputs, type), length(node.outputs)};
}

Rule rule_of(const Graph& graph, NodeId id) {
  const Node& node = graph[id];
  const Call call = call_of(graph, id);
  if (node.opaque) return batch_rule(graph, node, call);
  Rule rule = def_of(node).rule(call);
  // An operand of which the rule says nothing, like axes that are also an attribute, is read whole.
  for (int i = length(rule.inputs); i < length(call.inputs); ++i) rule.inputs.emplace_back(call.inputs[i].rank());
  return rule;
}

Work work_of(const OpDef& def, const Call& call) {
  return def.work != nullptr ? def.work(call) : Work{};
}

double matmul_flops(const Graph& graph) {
  double flops = 0;
  for (const NodeId id : graph.nodes.ids()) {
    const OpDef& def = def_of(graph[id]);
    if (def.work != nullptr) flops += def.work(call_of(graph, id)).product.flops();
  }
  return flops;
}

}  // namespace stagecut
