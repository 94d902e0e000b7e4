#pragma once

#include "core/measured/recording.h"
#include "core/measured/run.h"

namespace stagecut {

/// Sets the ranks against each other, and finds what held the run back.
MeasuredRun summarise_recording(Recording recording);

}  // namespace stagecut
