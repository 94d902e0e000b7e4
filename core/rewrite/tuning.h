#pragma once

#include "core/rewrite/draft.h"

// Rewrites for fine-tuning.
namespace stagecut {

/// Stops training every parameter that one of these nodes reads, as it is or through what is made of weights alone.
void freeze_parameters(Draft& draft, const std::vector<NodeId>& nodes);

/// LoRA (Hu et al., arXiv:2106.09685): freezes all parameters, and turns each of these products x W into
/// x W + x A B, where A has `rank` columns. The new nodes lie in the product's scope.
void add_adapters(Draft& draft, const std::vector<NodeId>& products, int64_t rank);

}  // namespace stagecut
