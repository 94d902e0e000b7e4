#pragma once

#include "core/rewrite/draft.h"

// Gives nodes their KernelTraits.
namespace stagecut {

/// Whether it multiplies data by a weight that is a matrix, or a matrix for each expert.
bool is_linear(const Draft& draft, NodeId id);

/// Marks the experts' products, and the losses if they are not fused.
void mark_plain_kernels(Draft& draft, bool unfused_loss);

/// The fusions of stacks that train language models: QKV and the gate with the up projection as one product each, the
/// activation with its gate, and dropout with the residual.
void mark_fused_kernels(Draft& draft);

/// Marks those of these nodes that FP8 kernels can run, and their weights.
void mark_fp8_kernels(Draft& draft, const std::vector<NodeId>& products);

}  // namespace stagecut
