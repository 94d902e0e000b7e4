#pragma once

#include <vector>

#include "core/picture/scene/scene.h"

namespace stagecut {

/// The places at which one boundary can land while the scene stays as it is: between any two boxes of its two bands,
/// and at each notch of a run. Data flows down, so each is a legal cut, and none empties a piece.
class DragStops {
 public:
  /// Boundary i lies after piece i.
  DragStops(const Scene& scene, int boundary);

  int boundary() const { return boundary_; }
  int count() const { return static_cast<int>(stops_.size()); }
  int origin() const { return origin_; }  ///< the stop at which the boundary is now
  double y(int stop) const { return stops_[stop].y; }
  int nearest(double y) const;

  /// `before`, which the scene was made from, with the boundary at `stop`.
  Solution moved(const Solution& before, int stop) const;

 private:
  struct Stop {
    double y = 0;
    int nodes_above = 0;
  };
  void add_band(const Scene& scene, PieceId piece);

  int boundary_;
  int origin_ = 0;
  std::vector<NodeId> nodes_;  ///< from top to bottom
  std::vector<Stop> stops_;
};

}  // namespace stagecut
