#pragma once

#include <optional>
#include <span>

#include "core/schedule/piece_memory.h"
#include "core/schedule/simulate.h"

/// Searches an order of forward passes, input gradients and weight gradients for given times.
namespace stagecut {

/// What an order must stay within, and what follows it. An empty table sets no limit.
struct OrderLimits {
  std::optional<int> max_in_flight;
  Table<PieceId, PieceMemory> memory;
  Table<StageId, double> room_bytes;  ///< for activations and temporaries
  Table<StageId, double> update;      ///< the time that a stage needs after its last pass

  bool allows(StageId stage, std::span<const Action> order) const;
};

/// The fastest order within the limits that a local search finds. It starts from `rivals`, which must be at least one
/// and share a placement, and is no slower than any of them that is within the limits. Where no order is, it returns
/// one that holds a single micro-batch. Nothing is proved. Its work is counted, so results repeat.
Schedule search_order(const std::vector<Schedule>& rivals, const Workload& workload, const OrderLimits& limits);

/// Every built-in schedule for these sizes, grouped by where they place the pieces: in loops, and then in a V.
std::vector<std::vector<Schedule>> builtin_rivals(int stages, int chunks, int micro_batches);

}  // namespace stagecut
