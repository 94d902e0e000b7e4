#pragma once

#include <map>
#include <memory>
#include <vector>

#include "core/cost/costs.h"
#include "core/pipeline/placement.h"

/// Deals a flow's segments out to the pieces of a cut.
namespace stagecut {

/// Those operations of a segment that are on one piece, where others are not.
struct Fragment {
  std::vector<OperationId> operations;
  std::vector<Port> ports;
};

/// A segment on a piece, or as much of it as is there.
struct Portion {
  SegmentId segment;
  Mode mode = Mode::Stored;
  std::shared_ptr<const SegmentCost> cost;
  std::shared_ptr<const Fragment> fragment;  ///< null if it is whole

  std::vector<OperationId> operations(const Flow& flow) const;
  std::span<const Port> ports(const Flow& flow) const;
  /// The node that its operation at this place serves.
  NodeId node(const Flow& flow, int place) const;
};

/// The fragments that have been lowered under one set of costs. A search keeps it from one cut to the next.
using FragmentCache = std::map<std::tuple<DeviceKind, Mode, std::vector<OperationId>>, Portion>;

/// What a piece runs.
struct PieceContents {
  int nodes = 0;                  ///< not counting those that only copy derived weights
  std::vector<int> layers;        ///< indices into Graph::layers, of all that have a node here
  int recomputed_layers = 0;      ///< how many of those are recomputed, from the first on
  std::vector<Portion> portions;  ///< in running order
};

/// What each piece runs. A segment that lies wholly on one piece reuses its price. One that a boundary goes through is
/// lowered and priced again in fragments, which `cache` keeps.
Table<PieceId, PieceContents> deal_segments(const Plan& plan, const Costs& costs, const Placement& placement,
                                            FragmentCache& cache);

/// The portion that is made of these operations, which must be ascending, of one segment, and at least one.
Portion portion_of(const Setup& setup, const Costs& costs, DeviceKind device, Mode mode,
                   std::vector<OperationId> operations, FragmentCache& cache);

/// How many of a piece's layers the plan recomputes, if it has as many.
int wanted_recomputed_layers(const Plan& plan, PieceId piece);

/// How a segment runs on a piece that recomputes these layers, which must be ascending.
Mode mode_of(const Plan& plan, const Segment& segment, std::span<const int> recomputed_layers);

/// The Mode of what is not in a layer picked for recomputation.
Mode usual_mode(const Plan& plan);

}  // namespace stagecut
