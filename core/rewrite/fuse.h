#pragma once

#include "core/rewrite/draft.h"

namespace stagecut {

/// Puts back together what exporters spell out: GELU, SiLU, LayerNorm, and Softmax with its guard against NaN.
/// Counted piece by piece they would seem to keep far more for the backward pass than the framework does.
void fuse_spelt_out_ops(Draft& draft);

/// The same for RMSNorm and rotary positions, as PyTorch models write them.
void fuse_torch_modules(Draft& draft);

}  // namespace stagecut
