#pragma once

namespace stagecut {

/// How a training stack runs a node. None of it changes what the node computes.
struct KernelTraits {
  bool fp8 = false;           ///< a product whose operands are cast to FP8
  bool grouped = false;       ///< a product for each expert
  bool fused = false;         ///< it runs inside its only reader's kernel, so its result never reaches memory
  bool unfused_loss = false;  ///< each of its formula's steps is a kernel
  double share = 1;           ///< of the columns of one joint product, as the queries have of QKV

  bool operator==(const KernelTraits&) const = default;
};

}  // namespace stagecut
