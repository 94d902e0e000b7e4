#pragma once

#include <algorithm>

#include "core/schedule/actions.h"

namespace stagecut {

/// What one micro-batch takes on one piece.
struct PieceMemory {
  double saved_bytes = 0;      ///< from its forward pass to its backward pass
  double deferred_bytes = 0;   ///< from the input half of a split backward pass to the weight half
  PerPass<double> rise_bytes;  ///< how far each pass goes above the level at which it starts

  /// The most that a forward or a whole backward pass needs beyond what is saved.
  double temporary_bytes() const {
    return std::max(rise_bytes[Pass::Backward], rise_bytes[Pass::Forward] - saved_bytes);
  }

  /// What a pass adds to the level for good.
  double change_bytes(Pass pass) const {
    switch (pass) {
      case Pass::Forward: return saved_bytes;
      case Pass::Backward: return -saved_bytes;
      case Pass::InputGrad: return deferred_bytes - saved_bytes;
      case Pass::WeightGrad: return -deferred_bytes;
    }
    return 0;
  }
};

}  // namespace stagecut
