#pragma once

#include <array>
#include <memory>
#include <vector>

#include "core/cost/segment_cost.h"
#include "core/cost/update_cost.h"

namespace stagecut {

/// What a flow's segments and parameters cost on one kind of device.
struct DeviceCosts {
  std::vector<std::array<std::shared_ptr<const SegmentCost>, kModes.size()>> segments;  ///< by price kind and mode
  std::vector<UpdateCost> updates;                                                      ///< by update kind
};

/// A graph under a plan's strategies, lowered and priced. None of it depends on the cut, so a drag reuses it.
struct Costs {
  Flow flow;
  Table<DeviceKind, DeviceCosts> devices;
  Table<TensorId, int> update_kinds;  ///< equal for tensors that cost the same; -1 for what no rank stores
  std::vector<Problem> problems;
  double search_cost = 0;  ///< the strategies' value under the request's cost model
  int measured_nodes = 0;  ///< those whose times come from a profile
  Calibration calibration;
  Table<SegmentId, PassScale> scales;  ///< the calibration's factors for each segment's times
  Table<SegmentId, int> price_kinds;   ///< equal for segments of one kind and scale
  double least_step_s = 0;             ///< the stages' mean work under any cut, which bounds the step

  const std::shared_ptr<const SegmentCost>& segment(SegmentId id, Mode mode, DeviceKind device = {0}) const {
    return devices[device].segments[price_kinds[id]][static_cast<int>(mode)];
  }

  /// Null for what no rank stores.
  const UpdateCost* update(TensorId id, DeviceKind device = {0}) const {
    return update_kinds[id] < 0 ? nullptr : &devices[device].updates[update_kinds[id]];
  }

  /// What one operation adds to the cost of its segment, when no cut goes through that segment.
  const Amounts& amounts(OperationId id, Mode mode = Mode::Stored, DeviceKind device = {0}) const;
  const Amounts& amounts(NodeId node) const { return amounts(flow.operation_of[node]); }
};

/// Lowers the graph under `strategies`, and prices each kind of segment and of parameter once for each kind of device.
/// The result refers to the graph, which must outlive it.
Costs price(const Graph& graph, const Request& request, const Setup& setup,
            std::shared_ptr<const Strategies> strategies);

/// What some nodes cost together, without recomputation. That includes the redistributions that they are the first to
/// read, their parameters and what they keep for the backward pass. What several of them share counts once.
Amounts amounts_of(const Costs& costs, std::span<const NodeId> nodes);

/// What sending a result to another stage costs.
struct SendCost {
  double bytes = 0;         ///< of one slice
  double buffer_bytes = 0;  ///< at each end, for it and its gradient
  double one_way_s = 0;
  bool returns_gradient = false;

  double both_ways_s() const { return (returns_gradient ? 2 : 1) * one_way_s; }
};

/// Of one micro-batch's slice of `tensor`. A time from a profile replaces the estimate, and then no bytes of buffers
/// count.
SendCost price_send(const Flow& flow, const Setup& setup, TensorId tensor, StageId from, StageId to);

/// The same over the pipeline's slowest link. A piece's load is counted with this price, so that it does not depend on
/// which stages the piece's neighbours are on.
SendCost price_slowest_send(const Flow& flow, const Setup& setup, TensorId tensor);

}  // namespace stagecut
