#pragma once

#include <vector>

#include "core/ops/op.h"

// The kernels with which an operator runs forward and backward, as they follow from its OpDef.
namespace stagecut {

/// What one launch asks of a device. The default one asks nothing, like a view.
struct Kernel {
  Product product;
  DType dtype = DType::Float32;  ///< of the product's operands
  bool streamed = false;         ///< flash attention
  bool grouped = false;          ///< the product's batches are experts
  bool routes = false;           ///< the host works out first which tokens go to which experts
  double bytes = 0;              ///< read and written
  double times = 1;  ///< the share of the product and of those bytes that is this step's, if several share a kernel
  double calls = 0;  ///< that the host makes for it
  double side_bytes = 0;       ///< moved before or after the rest: casts, and gradients that it adds to
  double scratch_bytes = 0;    ///< needed only while it runs
  double host_link_bytes = 0;  ///< copied to the host and back
  double host_bytes = 0;       ///< read and written there

  bool is_free() const { return bytes == 0 && side_bytes == 0 && product.flops() == 0; }
};

/// One kernel of an operator's backward pass.
struct BackwardPart {
  std::vector<int> operands;  ///< those whose gradients it gives
  std::vector<bool> reads;    ///< for each operand, whether it needs its value
  bool reads_result = false;
  Kernel kernel;
};

/// `work` is `work_of(def, call)` with the node's traits. An operator that is fused into its reader gets a free kernel.
Kernel forward_kernel(const OpDef& def, const Call& call, const Work& work);

/// The kernels that give the gradients of the operands for which `learns` holds. A product has one for each of its two
/// factors, so that a weight's can wait. Any other operator has one in all.
std::vector<BackwardPart> backward_parts(const OpDef& def, const Call& call, const Work& work,
                                         const std::vector<bool>& learns);

/// For each operand, whether the backward pass needs its value, given which operands get a gradient.
std::vector<bool> operands_read_back(const OpDef& def, const std::vector<bool>& learns);
/// Whether the backward pass needs the operator's own first result.
bool result_is_read_back(const OpDef& def);

}  // namespace stagecut
