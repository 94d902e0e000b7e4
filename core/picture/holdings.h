#pragma once

#include <vector>

#include "core/solve/solve.h"

namespace stagecut {

/// Some of one device's memory, and the operator that it is there for.
struct Holding {
  PieceId piece;
  NodeId node;
  TensorId weight;  ///< or a constant; none for what the node keeps for its backward pass
  double bytes = 0;
};

/// Breaks down the weights, gradients, optimizer state and activations of a stage's ledger at their peak. Buffers and
/// temporaries belong to no one operator, and are left out.
std::vector<Holding> holdings_of(const Solution& solution, StageId stage);

}  // namespace stagecut
