#pragma once

#include "core/schedule/simulate.h"

/// What a person can do to a schedule by hand. An edit keeps all the work, but its result may hang.
namespace stagecut {

/// None if the schedule does not list it.
BlockRef place_of(const Schedule& schedule, const Action& action);

/// The pass at `from` takes this position in its stage's order, and the others close up.
Schedule with_pass_moved(Schedule schedule, BlockRef from, int position);

/// The backward pass of this piece and micro-batch becomes its two halves, one after the other. If it is split already,
/// it becomes whole again, where its input gradient was.
Schedule with_split_toggled(Schedule schedule, PieceId piece, int micro_batch);

/// The same for every backward pass that is not yet as `split` says.
Schedule with_all_split(Schedule schedule, bool split);

/// The same passes, with their pieces on other stages. The result hangs only if `schedule` does.
Schedule with_placement(const Schedule& schedule, const Table<PieceId, StageId>& stage_of_piece);

/// For showing a schedule that hangs: the passes that never ran follow those that did, so that each can be picked up.
Timeline with_stuck_passes(Timeline timeline, const Schedule& schedule, const Workload& workload);

}  // namespace stagecut
