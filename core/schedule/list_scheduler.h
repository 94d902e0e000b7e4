#pragma once

#include "core/schedule/order_search.h"

namespace stagecut {

/// How a stage chooses among the passes that it could start.
struct Policy {
  enum class First : uint8_t { InTurn, Gradient, Forward };

  First first = First::InTurn;
  double patience = 1;  ///< a weight gradient fills a gap that is at least this share of its length
  double courtesy = 0;  ///< a forward pass waits for a gradient that arrives within this share of its length
};

/// Plays the step through in time. Whenever a stage is free, its policy picks one of the passes whose inputs are there
/// and for which it has room. It never hangs, since the oldest micro-batch always has room.
Schedule list_schedule(const Schedule& placement, const Workload& workload, const OrderLimits& limits,
                       const Table<StageId, Policy>& policies);

}  // namespace stagecut
