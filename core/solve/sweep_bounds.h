#pragma once

#include "core/cost/costs.h"

/// Estimates of the least time and memory of a plan, for an even cut. They need no simulation, so that a sweep can skip
/// most plans.
namespace stagecut {

/// What the whole model costs one shard, if one stage held it all.
struct Totals {
  double forward_s = 0;
  std::array<double, kModes.size()> backward_s{};
  std::array<double, kModes.size()> saved_bytes{};
  double state_bytes = 0;
  double update_s = 0;  ///< that no computation can hide
  double cheapest_layer_s = 0;
  int layers = 0;
  int micro_batches = 0;
  double usable_bytes = 0;
};

/// `setup` is that of any request with the same shards.
Totals totals_of(const Graph& graph, const Request& request, Setup setup,
                 const std::shared_ptr<const Strategies>& strategies);

struct Bound {
  double step_s = 0;
  double bytes = 0;  ///< on the fullest device
  bool may_fit = false;
};

Bound bound_of(const Totals& totals, const Request& request);

}  // namespace stagecut
