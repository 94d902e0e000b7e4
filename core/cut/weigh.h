#pragma once

#include "core/cost/costs.h"
#include "core/cut/partitioning.h"
#include "core/cut/units.h"

namespace stagecut {

/// What the analysis finds for a piece, as sums over its units.
struct TimeWeights {
  /// No piece takes less time or memory than this says. Loads are exact unless a cut parts traffic from the computation
  /// that hid it. Memory leaves out temporaries, and what a stage's other pieces hold.
  Partitioning bounds;
  bool loads_are_bounds = true;  ///< on unequal devices they are only estimates
  Values temporary_bytes;        ///< for each unit
  /// The loads are those on the kind of device that is fastest over the whole graph. On no kind does any operation take
  /// less than this share of its time there.
  double least_share = 1;
};

TimeWeights weigh_by_time(const Plan& plan, const Costs& costs, const Units& units);

/// The same loads with a likely figure for memory, in which each piece has an equal share of its stage.
Partitioning estimated_problem(const TimeWeights& weights, const Setup& setup);

/// Loads are layer counts, or operator counts if the units are operators. There is no memory limit.
Partitioning weigh_by_count(const Graph& graph, const Units& units, int pieces);

/// Loads are the bytes of parameters. There is no memory limit.
Partitioning weigh_by_parameters(const Costs& costs, const Units& units, int pieces);

}  // namespace stagecut
