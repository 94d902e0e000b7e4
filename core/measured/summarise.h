#pragma once

#include "core/measured/recording.h"
#include "core/measured/run.h"

namespace stagecut {

/// Sets the ranks against each other, and finds what held the run back.
MeasuredRun summarise_recording(Recording recording);

/// The run with its unplaced ranks on the stages of a plan of these sizes, and its findings made again.
MeasuredRun with_ranks_placed(const MeasuredRun& run, int stages, int replicas, int world);

}  // namespace stagecut
