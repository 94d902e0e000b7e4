#pragma once

#include <span>
#include <vector>

#include "core/graph/graph.h"
#include "core/plan/layer_split.h"
#include "core/plan/plan.h"

/// Cuts that the user states, as labels or as layer counts.
namespace stagecut {

inline constexpr int kUnlabelled = -1;

/// Each node's label, the innermost winning, or kUnlabelled. `with_the_files` adds the labels in the model's own file,
/// which any of `labels` overrides. Throws an Error if a label matches nothing.
Table<NodeId, int> resolve_labels(const Graph& graph, std::span<const Label> labels, bool with_the_files);

/// Spreads labels along the edges: an unlabelled node takes the highest piece of its producers, and with no labelled
/// ancestor it runs wherever it is used.
Cut colour(const Graph& graph, const Table<NodeId, int>& labels);

/// What precedes the layers goes to the first piece, and what follows them to the last. Throws an Error with the
/// numbers if the split has fewer or more layers than the model.
Cut cut_by_layers(const Graph& graph, const LayerSplit& split);

}  // namespace stagecut
