#pragma once

#include "core/step/forms.h"

namespace stagecut {

/// The nodes that selective recomputation repeats: attention operators, and spelt-out attention from the product that
/// gives its scores to the one that applies them.
Table<NodeId, bool> find_attention_cores(const Graph& graph, const Forms& forms);

}  // namespace stagecut
