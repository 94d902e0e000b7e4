#pragma once

#include <optional>
#include <string_view>

#include "core/schedule/actions.h"

namespace stagecut {

enum class ScheduleKind : uint8_t {
  GPipe,
  OneFOneB,
  Interleaved,
  LoopedBfs,
  ZbH1,
  ZbH2,
  InterleavedZb,
  ZbV,
  DualPipeV,
  VHalf,
  VMin,
  Auto,  ///< an order that is searched for the real times
};

/// All but Auto, with 1F1B first.
std::vector<ScheduleKind> fixed_schedules();

/// The round sizes that are worth trying for an interleaved schedule: the first few multiples of the stages. None
/// without chunks.
std::vector<int> other_round_sizes(int stages, int chunks, int micro_batches);

/// The chunks that a schedule has when the user does not say: 2 for those that need more than one.
int default_chunks(ScheduleKind kind);

/// Whether the schedule is defined for this many chunks.
bool allows_chunks(ScheduleKind kind, int chunks);

/// Pieces go down the stages, back up, down again and so on. With two chunks that is a V.
Table<PieceId, StageId> zigzag_placement(int stages, int chunks);

/// Lists the actions. Any number of micro-batches from 1 up works, and the result never deadlocks.
/// Throws an Error if the schedule does not allow that many chunks.
/// In the interleaved schedule, `round_size` micro-batches go through all the chunks before the next do. It must be at
/// least `stages`, and a last round that would be smaller than that joins the one before.
Schedule make_schedule(ScheduleKind kind, int stages, int chunks, int micro_batches,
                       std::optional<int> round_size = std::nullopt);

/// For inference: the same placement and order, with only the forward passes.
Schedule forward_only(Schedule schedule);

}  // namespace stagecut
