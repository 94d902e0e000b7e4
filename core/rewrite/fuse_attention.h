#pragma once

#include "core/rewrite/draft.h"

// Attention in exported graphs. Both leave the nodes that are no longer needed to remove_dead_nodes.
namespace stagecut {

/// Makes one Attention of each product, softmax and product.
void fuse_spelt_out_attention(Draft& draft);

/// Gives each Attention what a flash kernel would be given: a flag in place of a causal mask, and keys and values that
/// are not repeated for each query head.
void simplify_attention(Draft& draft);

}  // namespace stagecut
