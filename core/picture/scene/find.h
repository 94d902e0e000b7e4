#pragma once

#include <string_view>
#include <vector>

#include "core/solve/solve.h"

namespace stagecut {

/// The nodes that match every word of `query`, in any letter case. A word matches part of a name, a scope, an operator
/// or a tensor's name or shape. `op:`, `shape:`, `stage:` and `piece:` narrow it to one of them, and `*` stands for
/// anything.
std::vector<NodeId> find_nodes(const Solution& solution, std::string_view query, const Progress& progress = {});

}  // namespace stagecut
