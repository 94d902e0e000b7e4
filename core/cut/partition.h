#pragma once

#include "core/base/progress.h"
#include "core/cut/partitioning.h"

/// Solves a Partitioning.
namespace stagecut {

struct Partition {
  std::vector<int> piece_of;  ///< for each unit; empty if no cut was found
  double bottleneck = std::numeric_limits<double>::infinity();
  double lower_bound = 0;
  bool is_proved = false;  ///< no cut is narrower; or, if none was found, none exists

  explicit operator bool() const { return !piece_of.empty(); }
};

/// The best cut along the units' order, with no piece empty or over capacity. Among equals, it takes an even one.
Partition partition_in_order(const Partitioning& problem, const Progress& progress = {});

/// The same, with boundaries at only a few hundred places, which is quicker on a large graph.
Partition partition_roughly(const Partitioning& problem, const Progress& progress = {});
/// Whether partition_roughly would find a cut. This is quick enough to ask many times.
bool has_rough_partition(const Partitioning& problem, const Progress& progress = {});

/// The best of all legal cuts, by the dynamic programme over ideals of Tarnawski et al. (NeurIPS 2020), seeded and
/// pruned by the cut along the order. Work is limited by counts, so results repeat; at the limit, `lower_bound` is
/// below `bottleneck`.
Partition partition_exactly(const Partitioning& problem, const Progress& progress = {});

}  // namespace stagecut
