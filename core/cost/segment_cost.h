#pragma once

#include "core/cost/lifetimes.h"
#include "core/cost/streams.h"

namespace stagecut {

/// What some operations cost one device for one micro-batch.
struct Amounts {
  double forward_s = 0;
  double backward_s = 0;
  double communication_s = 0;  ///< the part of both in which computation waits for traffic
  double saved_bytes = 0;      ///< kept from the forward pass for the backward pass
  double state_bytes = 0;      ///< weights, their gradients and the optimizer's state

  Amounts& operator+=(const Amounts& other);
};

/// The sums over a lowered segment's steps. A drag only adds these up again.
struct SegmentCost {
  PerPass<PassRun> passes;
  SegmentMemory memory;
  double resident_bytes = 0;            ///< what a profile says that its nodes hold
  double serial_s = 0;                  ///< of all its steps one after another, with nothing hidden
  PerPass<std::vector<double>> stalls;  ///< each operation's wait for the host, in seconds; none outside the layers
  std::vector<Amounts> operations;      ///< without ports and parameters, which they may share with other segments
};

/// Lowers and prices some operations of one segment, which must be ascending. If they are only part of it, pass the
/// cost of the `whole` segment. They then keep the stalls that they have there, so that the parts of a layer add up to
/// it.
SegmentCost price_segment(const Flow& flow, const Machine& machine, std::span<const OperationId> operations,
                          std::span<const Port> ports, Mode mode, const SegmentCost* whole = nullptr);

}  // namespace stagecut
