#pragma once

#include <vector>

#include "core/trainers/trainer.h"

namespace stagecut {

/// The figures that every trainer asks for.
struct LaunchSizes {
  int tensor_parallel = 1;
  int context_parallel = 1;
  int expert_parallel = 1;
  int64_t expert_tensor_parallel = 1;  ///< the parts into which one expert's weights are split
  bool sequence_parallel = false;
  int64_t micro_batch = 1;
  int64_t global_batch = 1;
  int zero = 0;  ///< 0 if no two ranks hold the same weights
  DType precision = DType::Float32;
  std::vector<int> recomputed;  ///< the number of layers on each piece
  bool recomputes_all = false;
};
LaunchSizes launch_sizes(const PlanView& view);

/// The type of the first floating-point weight, or float32 if there is none.
DType weight_type(const Graph& graph);

/// For each piece, the paths of the layers that it recomputes, which are its first ones.
std::vector<Strings> recomputed_layers(const PlanView& view);

}  // namespace stagecut
