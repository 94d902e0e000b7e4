#pragma once

#include <vector>

#include "core/picture/scene/scene.h"
#include "core/picture/scene/stage_map.h"

namespace stagecut {

/// The places at which one boundary can land while the picture stays as it is. Both pictures are in running order, so
/// each place is a legal cut. Boundary i lies after piece i.
class DragStops {
 public:
  /// For the graph. There is a stop between any two boxes of the boundary's two bands, and at each notch of a run, but
  /// none that would empty a piece. A position is a y in the scene.
  DragStops(const Scene& scene, int boundary);

  /// For the map. There is a stop between any two cells of the boundary's two pieces. A piece may become empty if the
  /// trainer can run that. A position is how far the handle has gone to the right of where it started.
  DragStops(const StageMap& map, const Solution& solution, int boundary);

  int boundary() const { return boundary_; }
  int count() const { return static_cast<int>(stops_.size()); }
  int origin() const { return origin_; }  ///< the stop at which the boundary is now
  double position(int stop) const { return stops_[stop].position; }
  int nearest(double position) const;

  /// The last node before the boundary if it is at `stop`. None if its piece is then empty.
  NodeId node_before(int stop) const;

  /// `before`, which the picture was made from, with the boundary at `stop`.
  Solution moved(const Solution& before, int stop) const;

 private:
  struct Stop {
    double position = 0;
    int nodes_before = 0;
  };
  void add_band(const Scene& scene, PieceId piece);

  int boundary_;
  int origin_ = 0;
  std::vector<NodeId> nodes_;  ///< in running order
  std::vector<Stop> stops_;
};

}  // namespace stagecut
