#pragma once

#include "core/schedule/order_search.h"

namespace stagecut {

/// How a stage chooses among the passes that it could start.
struct Policy {
  enum class First : uint8_t { InTurn, Gradient, Forward };

  First first = First::InTurn;  ///< which goes first when a forward pass and an input gradient are both ready
  double patience = 1;          ///< a weight gradient is run in a gap of at least this share of its own time
  double courtesy = 0;          ///< a forward pass waits for a gradient that is due within this share of its own time
};

/// Makes an order of forward passes and split backward passes by playing the step through in time. Whenever a stage is
/// free, its policy picks one of the passes whose inputs are there and for which it has room. It never hangs, since the
/// oldest micro-batch always has room. Of `placement`, only the pieces' stages and the number of micro-batches count.
Schedule list_schedule(const Schedule& placement, const Workload& workload, const OrderLimits& limits,
                       const Table<StageId, Policy>& policies);

}  // namespace stagecut
