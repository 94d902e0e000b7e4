#pragma once

#include <set>

#include "core/solve/solve.h"

namespace stagecut {

/// A collective, or the same one in many layers.
struct Collective {
  double time_s = 0;  ///< of each, for one micro-batch, forward and backward
  NodeId node;        ///< the first
  TensorId tensor;
  std::string steps;
  bool before = false;  ///< it prepares the node's input, and does not resolve its result
  int count = 0;
  std::set<StageId> stages;
};

/// What is exchanged inside the stages, dearest first.
std::vector<Collective> collectives_of(const Solution& solution);

}  // namespace stagecut
