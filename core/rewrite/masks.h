#pragma once

#include "core/rewrite/draft.h"

namespace stagecut {

/// Notes what the results of a node are, from its operands. It must see every node, since masks are constants that fold
/// away.
///
/// A mask is causal if it comes from a triangle, or from comparing the positions of keys with those of queries.
void trace_masks(Draft& draft, const Node& node);

/// What `trace_masks` noted. Of any other tensor it is known only whether it is a parameter.
MaskFacts mask_facts(const Draft& draft, TensorId tensor);

}  // namespace stagecut
