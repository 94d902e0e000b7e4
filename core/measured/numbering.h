#pragma once

#include "core/measured/recording.h"

namespace stagecut {

/// Leaves out the steps that a rank has only in part, and gives every pass its piece and its micro-batch. Where the
/// files name no pieces, the chunks are those of the schedule that has forward and backward passes in the same order.
void number_passes(Recording& recording);

}  // namespace stagecut
