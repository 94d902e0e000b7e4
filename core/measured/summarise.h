#pragma once

#include "core/measured/recording.h"
#include "core/measured/run.h"

namespace stagecut {

/// Aligns the ranks, takes typical times, and finds what held the run back. Traces give the times if there are any, and
/// logs otherwise. Throws an Error if there is no whole step, or if the files contradict each other.
MeasuredRun summarise_recording(Recording recording);

/// For a log that did not state its parallel sizes: summarises it again with these, which come from a plan. Any other
/// run, or one with a rank beyond `world`, is returned as it is.
MeasuredRun with_ranks_placed(const MeasuredRun& run, int stages, int replicas, int world);

}  // namespace stagecut
