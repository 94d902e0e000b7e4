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

Rect timeline_row(const Timeline& timeline, const TimeAxis& axis, StageId stage);

const Block& block_of(const Timeline& timeline, BlockRef ref);
/// The part of it that is in the stretch of time in view.
Rect block_rect(const Timeline& timeline, const TimeAxis& axis, BlockRef ref);
/// None if the timeline does not have it.
BlockRef find_block(const Timeline& timeline, const Action& action);

/// For the pass, the bubble or the part of the update at a point, if there is one.
std::string timeline_tip(const Timeline& timeline, const TimeAxis& axis, Point point);

BlockRef block_at(const Timeline& timeline, const TimeAxis& axis, Point point);

/// What a block is, when it runs and what it waited for, as lines of plain text.
std::string block_tip(const Timeline& timeline, const TimeAxis& axis, BlockRef ref);

}  // namespace stagecut
