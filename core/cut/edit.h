#pragma once

#include <span>
#include <vector>

#include "core/graph/graph.h"
#include "core/plan/plan.h"

namespace stagecut {

/// `cut` with `nodes` on `piece`. Whatever must come along for edges to go forward and groups to stay whole comes
/// along. Nodes that run wherever they are used stay so. The boundaries that `nodes` themselves cross become locked.
Cut move_to_piece(const Graph& graph, Cut cut, std::span<const NodeId> nodes, PieceId piece);

}  // namespace stagecut
