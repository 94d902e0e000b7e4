#include "core/ops/backward.h"

#include "core/base/lists.h"

namespace stagecut {
namespace {

/// Flash attention does two products going forward: the scores, and their product with the values. Going back it does
/// two for each of those, and a fifth to work out the scores again.
constexpr double kStreamedBackward = 5.0 / 2;

/// Unfused, cross entropy makes a pass over the float32 logits for each step of its formula, which is twice as many.
constexpr double kUnfusedLossPasses = 2;

/// A cast to FP8 moves 4 bytes for each element: it reads 2, and writes 1 twice, since the backward pass needs the
/// transpose too. Under delayed scaling it finds the next scale on the way, at no cost.
double cast_bytes(const Type& type) {
  return 4 * static_cast<double>(type.elements());
}

bool copies_nothing(const OpDef& def) {
  return def.traffic == Traffic::Alias || def.traffic == Traffic::None;
}

Kernel own_kernel(const OpDef& def, const Call& call, const Work& work) {
  if (copies_nothing(def)) return {};
  const KernelTraits& traits = work.traits;
  Kernel kernel{.product = work.product,
                .dtype = call.inputs.empty() ? DType::Float32 : call.inputs[0].dtype,
                .streamed = work.streamed,
                .grouped = traits.grouped,
                .routes = def.family == Family::Routing,
                .bytes = work.extra_bytes,
                .times = traits.share,
                .calls = traits.share,
                .scratch_bytes = work.scratch_bytes};
  kernel.product.batches *= work.useful_share;
  for (const Types* types : {&call.inputs, &call.outputs}) {
    for (const Type& type : *types) kernel.bytes += type.bytes();
  }
  // Projections that run as one product are as efficient as that wide product. So the kernel describes the whole of it,
  // and `times` takes this node's share.
  kernel.product.n /= traits.share;
  kernel.bytes /= traits.share;
  if (traits.unfused_loss) kernel.bytes *= kUnfusedLossPasses;
  if (traits.fp8) {
    kernel.dtype = DType::Float8;
    kernel.side_bytes = traits.share * cast_bytes(call.inputs[0]);
  }
  return kernel;
}

BackwardPart part_for(const OpDef& def, std::vector<int> operands, int count) {
  std::vector<bool> learns(count);
  for (const int operand : operands) learns[operand] = true;
  return {std::move(operands), operands_read_back(def, learns), result_is_read_back(def)};
}

/// For C = A B, the gradient of A is dC B', and that of B is A' dC. A bias's gradient comes with the last of them.
std::vector<BackwardPart> product_parts(const OpDef& def, const Call& call, const Kernel& forward,
                                        const std::vector<int>& wanted) {
  const int count = length(call.inputs);
  const auto [batches, m, n, k] = forward.product;
  std::vector<BackwardPart> parts;
  for (const int operand : wanted) {
    if (operand >= 2) {
      parts.back().operands.push_back(operand);
      continue;
    }
    BackwardPart& part = parts.emplace_back(part_for(def, {operand}, count));
    part.kernel = forward;
    part.kernel.product = operand == 0 ? Product{batches, m, k, n} : Product{batches, k, n, m};
    // Both parts read the gradient of C, which the first casts.
    part.kernel.side_bytes = forward.side_bytes > 0 && parts.size() == 1 ? cast_bytes(call.outputs[0]) : 0;
  }
  return parts;
}

}  // namespace

Kernel forward_kernel(const OpDef& def, const Call& call, const Work& work) {
  return work.traits.fused ? Kernel{} : own_kernel(def, call, work);
}

std::vector<BackwardPart> backward_parts(const OpDef& def, const Call& call, const Work& work,
                                         const std::vector<bool>& learns) {
  std::vector<int> wanted = indices(length(learns));
  std::erase_if(wanted, [&](int operand) { return !learns[operand]; });
  const Kernel forward = own_kernel(def, call, work);
  const bool multiplies = forward.product.flops() > 0 && !wanted.empty() && wanted.front() < 2;
  if (multiplies && !forward.streamed) return product_parts(def, call, forward, wanted);

  BackwardPart part = part_for(def, wanted, length(learns));
  // A gate's kernel also goes back through the activation that is fused with it.
  if (work.traits.fused && def.family == Family::Unary) return {part};
  if (forward.streamed) {
    part.kernel = forward;
    part.kernel.product.batches *= kStreamedBackward;
    part.kernel.bytes *= kStreamedBackward;
  } else if (!copies_nothing(def) && def.traffic != Traffic::PassBack) {
    part.kernel.calls = 1;
    // It moves a gradient for each tensor that the forward pass moved, and reads what was kept.
    part.kernel.bytes = forward.bytes + (part.reads_result ? call.outputs[0].bytes() : 0);
    for (const int operand : wanted) part.kernel.bytes += part.reads[operand] ? call.inputs[operand].bytes() : 0;
  }
  return {part};
}

std::vector<bool> operands_read_back(const OpDef& def, const std::vector<bool>& learns) {
  const auto is_read = [&](int operand) -> bool {
    switch (def.keep) {
      case Keep::Inputs: return true;
      case Keep::First: return operand == 0;
      case Keep::Rest: return operand > 0;
      case Keep::Opposite:
        if (operand > 1 || learns.size() < 2) return false;
        return learns[1 - operand] || (operand == 1 && def.name == "Div");  // either gradient needs the divisor
      case Keep::Output:
      case Keep::Nothing: break;
    }
    return false;
  };
  return mapped(indices(length(learns)), is_read);
}

bool result_is_read_back(const OpDef& def) {
  return def.keep == Keep::Output || def.family == Family::Attention;
}

}  // namespace stagecut
