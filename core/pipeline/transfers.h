#pragma once

#include <vector>

#include "core/cost/costs.h"
#include "core/pipeline/placement.h"

namespace stagecut {

/// One Send and its Receive. Each rank talks to the rank at the same position in the other stage.
struct Transfer {
  TensorId tensor;
  bool parameter = false;  ///< both stages hold it, and only sum its gradient, once a step
  PieceId from_piece;
  PieceId to_piece;  ///< less than `from_piece` on a backward edge
  int tag = 0;       ///< distinct among the transfers between one pair of stages
  Type slice;        ///< what one rank sends; the gradient that returns has the same type
  double bytes = 0;
  bool returns_gradient = false;
  double forward_s = 0;  ///< 0 between pieces of one stage
  double backward_s = 0;
  NodeId reader;  ///< the first on `to_piece`

  bool goes_back() const { return to_piece < from_piece; }
  bool skips() const { return !parameter && to_piece > from_piece.next(); }
  /// Whether it passes boundary `boundary`, which lies after the piece of that number.
  bool crosses(int boundary) const { return (from_piece.index <= boundary) != (to_piece.index <= boundary); }
};

/// One for each tensor and each piece that needs it from another, ordered by source, destination and tensor.
std::vector<Transfer> find_transfers(const Graph& graph, const Setup& setup, const Costs& costs,
                                     const Placement& placement);

/// The names of the communicators that carry a transfer and its gradient: "forward_0_2" and "backward_2_0".
std::string forward_group(const Setup& setup, const Transfer& transfer);
std::string backward_group(const Setup& setup, const Transfer& transfer);

}  // namespace stagecut
