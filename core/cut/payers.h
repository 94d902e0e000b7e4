#pragma once

#include "core/cut/units.h"
#include "core/step/flow.h"

namespace stagecut {

/// For each node, the units that pay for it, ascending: a piece runs the node if it holds any of them. That is the
/// node's own unit or, for a node that runs wherever it is used, the units of all that use it.
using Payers = Table<NodeId, std::vector<int>>;

Payers payers_of(const Graph& graph, const Units& units);

/// The payers of any of these nodes, in no order and perhaps repeated.
std::vector<int> payers_of_all(const Payers& payers, std::span<const NodeId> nodes);
/// Those of the operation's node or, for a redistribution, of all its readers. They too may repeat.
std::vector<int> payers_of(const Payers& payers, const Operation& operation);

}  // namespace stagecut
