#pragma once

#include <string>

#include "core/picture/time_axis.h"
#include "core/picture/timeline_look.h"
#include "core/schedule/simulate.h"

namespace stagecut {

/// The height at which a timeline's rows read well.
double timeline_height(int stages);

/// A row for each stage, with its passes, its bubbles and then its update. Blocks too narrow to tell apart are merged.
/// With a `focus`, other micro-batches fade, and its path and what it waited for are drawn.
Drawing draw_timeline(const Timeline& timeline, const TimeAxis& axis, const Palette& palette,
                      const TimelineLook& look = {}, BlockRef focus = {});

/// The same for a file, in which the tooltips are part of the drawing: one for each block, or if they are many for each
/// row.
Drawing draw_timeline_with_tips(const Timeline& timeline, const TimeAxis& axis, const Palette& palette);

}  // namespace stagecut
