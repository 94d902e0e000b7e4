#pragma once

#include <span>

#include "core/accuracy/runs.h"
#include "core/picture/drawing.h"

namespace stagecut {

/// Predicted against measured, for step time and for peak memory, with a dot for each run.
Drawing draw_accuracy(std::span<const Replay> replays, const Palette& palette);

}  // namespace stagecut
