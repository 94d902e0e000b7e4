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
  std::vector<UpdateCost> updates;                                                      ///< by kind
};

/// A graph under a plan's strategies, lowered and priced. None of it depends on the cut, so a drag reuses it.
struct Costs {
  Flow flow;
  Table<DeviceKind, DeviceCosts> devices;
  Table<TensorId, int> update_kinds;  ///< -1 for what no rank stores
  std::vector<Problem> problems;
  double search_cost = 0;  ///< the strategies' value under the request's cost model
  int measured_nodes = 0;  ///< those whose times come from a profile
  Calibration calibration;
  Table<SegmentId, PassScale> scales;  ///< which it gives the segments
  Table<SegmentId, int> price_kinds;   ///< equal for segments of one kind and scale
  double least_step_s = 0;             ///< the stages' mean work under any cut, which bounds the step

  const std::shared_ptr<const SegmentCost>& segment(SegmentId id, Mode mode, DeviceKind device = {0}) const {
    return devices[device].segments[price_kinds[id]][static_cast<int>(mode)];
  }

  /// Null for what no rank stores.
  const UpdateCost* update(TensorId id, DeviceKind device = {0}) const {
    return update_kinds[id] < 0 ? nullptr : &devices[device].updates[update_kinds[id]];
  }

  /// An operation's share of its segment, when that is whole.
  const Amounts& amounts(OperationId id, Mode mode = Mode::Stored, DeviceKind device = {0}) const;
  const Amounts& amounts(NodeId node) const { return amounts(flow.operation_of[node]); }
};

Costs price(const Graph& graph, const Request& request, const Setup& setup,
            std::shared_ptr<const Strategies> strategies);

/// What some nodes cost without recomputation, with the redistributions that they are the first to read, their
/// parameters and what they keep, each once.
Amounts amounts_of(const Costs& costs, std::span<const NodeId> nodes);

/// What sending a result to another stage costs.
struct SendCost {
  double bytes = 0;         ///< of one slice
  double buffer_bytes = 0;  ///< at each end, for it and its gradient
  double one_way_s = 0;
  bool returns_gradient = false;

  double both_ways_s() const { return (returns_gradient ? 2 : 1) * one_way_s; }
};

SendCost price_send(const Flow& flow, const Setup& setup, TensorId tensor, StageId from, StageId to);

/// The same over the pipeline's slowest link, which is what loads count, so that they do not depend on the placement.
SendCost price_slowest_send(const Flow& flow, const Setup& setup, TensorId tensor);

}  // namespace stagecut
