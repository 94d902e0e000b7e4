#pragma once

#include <span>

#include "core/cut/witnesses.h"

namespace stagecut {

/// What an arc's length under one witness costs, in additions.
inline constexpr int64_t kWorkOfALength = 12;

/// The stretches that a cut may still use. They are the arcs of a graph whose vertices are the boundaries at their
/// places, so that each cut is a path from the first vertex to the last, and a sum over its pieces is a path's length.
class Lattice {
 public:
  struct Arc {
    const Stretch* stretch = nullptr;
    int from = 0;
    int to = 0;
  };

  /// The stretches must outlive it.
  explicit Lattice(std::span<const Stretch> stretches);

  /// By piece, and then by the vertex that they leave. None if no cut is left.
  const std::vector<Arc>& arcs() const { return arcs_; }
  int vertices() const { return vertices_; }

  /// What each arc adds to a witness, as a share of `limit`.
  Values lengths(const Witness& witness, double limit) const;

  /// From each vertex, the least length to the end.
  Values distances_to_end(const Values& lengths) const;

  /// The arcs of a shortest path.
  std::vector<int> shortest_path(const Values& lengths) const;

  std::vector<Terms> terms_along(const std::vector<int>& path) const;

  /// Drops the arcs through which every path is at least 1 long.
  void keep_below_one(const Values& lengths);

  /// The most blocks that the marked `pieces` hold together on any path that is shorter than 1. -1 if there is no such
  /// path.
  int most_blocks(const Values& lengths, const std::vector<bool>& pieces) const;

 private:
  /// Drops the vertices that no arc touches, but for the first and the last.
  void renumber();

  std::vector<Arc> arcs_;
  int vertices_ = 0;
};

}  // namespace stagecut
