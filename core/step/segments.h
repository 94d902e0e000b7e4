#pragma once

#include "core/step/flow.h"

namespace stagecut {

/// The nodes of each segment, ascending, with the segments in an order in which they can run. A layer is one segment.
/// A node that is derived from weights and constants joins its first reader.
std::vector<std::vector<NodeId>> group_into_segments(const Graph& graph);

/// Gives each of the flow's segments its layer, its ports and its kind.
void describe_segments(Flow& flow);

}  // namespace stagecut
