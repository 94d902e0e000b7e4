#pragma once

#include "core/cut/units.h"
#include "core/step/flow.h"

namespace stagecut {

/// The units that make each node run, ascending. A node that runs wherever it is used may have several.
using Payers = Table<NodeId, std::vector<int>>;

Payers payers_of(const Graph& graph, const Units& units);

/// These are in no order, and may repeat.
std::vector<int> payers_of_all(const Payers& payers, std::span<const NodeId> nodes);
std::vector<int> payers_of(const Payers& payers, const Operation& operation);

}  // namespace stagecut
