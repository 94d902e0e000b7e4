#pragma once

#include "core/picture/time_axis.h"
#include "core/picture/timeline_look.h"
#include "core/solve/solve.h"

/// Passes that are wide enough on a timeline open into their computation, above, and their traffic, below.
namespace stagecut {

/// Draws over a timeline of the solution on the same axis.
void draw_open_passes(Drawing& drawing, const Solution& solution, const TimeAxis& axis, const Palette& palette,
                      Colouring colouring);

/// What runs at a point of an open pass, or nothing.
std::string open_pass_tip(const Solution& solution, const TimeAxis& axis, Point point);

}  // namespace stagecut
