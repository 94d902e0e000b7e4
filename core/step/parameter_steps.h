#pragma once

#include "core/graph/graph.h"
#include "core/step/writer.h"

/// How a rank stores a parameter, fetches it, sums its gradient and updates it, at each level of ZeRO.
namespace stagecut {

// The level from which ZeRO deals out each part of a parameter's state.
inline constexpr int kDealsOptimizer = 1;
inline constexpr int kDealsGradients = 2;
inline constexpr int kDealsWeights = 3;

/// What a rank stores for a parameter or a constant from step to step.
struct StateBytes {
  double weights = 0;
  double gradients = 0;
  double optimizer = 0;
  double updating = 0;  ///< held besides, only while the optimizer runs

  double total() const { return weights + gradients + optimizer; }
  StateBytes& operator+=(const StateBytes& other) {
    weights += other.weights;
    gradients += other.gradients;
    optimizer += other.optimizer;
    updating += other.updating;
    return *this;
  }
};

/// A rank's slice of a parameter or a constant. ZeRO flattens the slice and deals it out to its mirrors: the
/// optimizer's state from level 1, the gradient from level 2, and the weight itself at level 3.
class StoredTensor {
 public:
  /// `layout.partial` holds the shards over which its gradient is summed. The replicas are added here.
  StoredTensor(const StepRules& rules, const Tensor& tensor, const Layout& layout, VersionId version = {});

  const Type& slice() const { return slice_; }
  const Axes& mirrors() const { return mirrors_; }
  bool trains() const { return trains_; }
  /// Whether what ZeRO deals out from this level on is dealt out here: kDealsOptimizer, kDealsGradients or
  /// kDealsWeights.
  bool is_dealt_from(int level) const { return dealt_ && rules_.zero >= level; }
  /// How the flattened slice is dealt out, and its length with the padding that makes the shares equal.
  Layout share_layout() const;
  int64_t padded_length() const;

  StateBytes state() const;

  /// The slice for a routine to read, gathered if need be. Its gradient ends in the rank's own.
  BufferId write_use(RoutineWriter& writer) const;

  /// The steps at the end of a training step. If several stages hold it, they are `tied`, and sum their gradients.
  Routine update(const std::vector<StageId>& tied = {}) const;

 private:
  Type share_of(const Type& type) const;
  Buffer own_buffer(Content content) const;
  double updated_elements() const;
  double fp8_copy_bytes() const;
  Kernel optimizer_kernel() const;
  /// A collective of the flattened slice among its mirrors.
  Step mirror_step(Motion motion, DType dtype, Phase phase, BufferId input, BufferId output) const;
  BufferId write_gradient_sum(RoutineWriter& writer, const std::vector<StageId>& tied) const;

  const StepRules& rules_;
  Type slice_;
  Type gradient_;
  Axes mirrors_;
  VersionId version_;
  bool trains_;
  bool cast_to_fp8_;
  bool dealt_;  ///< it is a parameter with more than one mirror
};

/// The type in which a parameter's gradient is added up.
Type gradient_type(const StepRules& rules, Type parameter);

}  // namespace stagecut
