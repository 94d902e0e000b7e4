#pragma once

#include <span>
#include <string_view>

#include "core/graph/graph.h"
#include "core/ops/op.h"

namespace stagecut {

std::span<const OpDef> all_ops();

/// By any of its names, in any letter case. Null if there is none.
const OpDef* find_op(std::string_view name);

/// The definition that applies to a node. An opaque node gets one that keeps its operands and has no rule.
const OpDef& def_of(const Node& node);

Call call_of(const Graph& graph, NodeId id);

/// A node's sharding rule. Without one of its own, it can split only a leading batch dimension.
Rule rule_of(const Graph& graph, NodeId id);

/// The definition's `work`, or an empty one if it has none.
Work work_of(const OpDef& def, const Call& call);

/// The forward pass's FLOPs in matrix products, at two for each multiply-add and with no causal discount.
double matmul_flops(const Graph& graph);

}  // namespace stagecut
