#pragma once

#include "core/analysis/analysis.h"
#include "core/picture/time_axis.h"

namespace stagecut {

/// The value of a memory curve at one moment.
double memory_at(const std::vector<MemoryPoint>& curve, double time_s);

/// A curve for each stage, against the device's limit. Of many, only a few are in colour. If `focus` is a stage, it is
/// one of them, and the others fade.
Drawing draw_memory_curves(const Analysis& analysis, const Setup& setup, const TimeAxis& axis, const Palette& palette,
                           StageId focus = {});

}  // namespace stagecut
