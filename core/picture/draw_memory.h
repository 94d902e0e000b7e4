#pragma once

#include "core/analysis/analysis.h"
#include "core/picture/time_axis.h"

namespace stagecut {

/// The value of a memory curve at one moment.
double memory_at(const std::vector<MemoryPoint>& curve, double time_s);

/// A curve of memory over time for each stage, against the device's limit. If there are more stages than colours, most
/// are grey. A `focus` stage is always in colour, and the others fade.
Drawing draw_memory_curves(const Analysis& analysis, const Setup& setup, const TimeAxis& axis, const Palette& palette,
                           StageId focus = {});

}  // namespace stagecut
