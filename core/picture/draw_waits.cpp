#include "core/picture/draw_waits.h"

#include <cmath>

#include "core/base/lists.h"
#include "core/picture/timeline_blocks.h"
#include "core/schedule/causes.h"

namespace stagecut {
namespace {

void outline_block(Drawing& drawing, const Timeline& timeline, const TimeAxis& axis, BlockRef ref, const Pen& pen) {
  if (const Rect rect = block_rect(timeline, axis, ref); axis.shows(ref.stage) && rect.width > 0)
    drawing.box(rect, {}, pen);
}

/// Each arrow bows to its own left, so that two between the same rows do not lie on each other.
void draw_wait_arrow(Drawing& drawing, const Rect& from, const Rect& to, const Palette& palette) {
  const Point along = to.centre() - from.centre();
  const double distance = std::max(1.0, std::hypot(along.x, along.y));
  const Point left = Point{along.y, -along.x} * (1 / distance);
  const Point inset = left * (std::min(from.height, from.width) * 0.3);
  const Point start = from.centre() + inset + (along * (8 / distance));
  const Point end = to.centre() + inset - (along * (8 / distance));
  const Point bow = left * std::min(distance / 4, 20.0);
  const std::vector curve{start, start + (along * 0.25) + bow, end - (along * 0.25) + bow, end};
  drawing.curve(curve, {translucent(palette.paper, 0.8), 4.5});
  drawing.curve(curve, {palette.danger, 2});
  drawing.arrowhead(curve[2], end, palette.danger, 9);
}

/// Passes that the timeline does not have are left out.
template <class RectOf>
void draw_cycle(Drawing& drawing, const std::vector<Action>& cycle, const Palette& palette, const RectOf& rect_of) {
  const std::vector<std::optional<Rect>> rects = mapped(cycle, rect_of);
  for (const std::optional<Rect>& rect : rects) {
    if (rect) drawing.box(*rect, {}, {palette.danger, 2});
  }
  for (int i = 0; i < length(rects); ++i) {
    const std::optional<Rect>& next = rects[(i + 1) % length(rects)];
    if (rects[i] && next) draw_wait_arrow(drawing, *rects[i], *next, palette);
  }
}

std::optional<Rect> rect_in_view(const Timeline& timeline, const TimeAxis& axis, const Action& action) {
  const BlockRef ref = find_block(timeline, action);
  return ref && axis.shows(ref.stage) ? std::optional(block_rect(timeline, axis, ref)) : std::nullopt;
}

}  // namespace

void draw_micro_batch_path(Drawing& drawing, const Timeline& timeline, const TimeAxis& axis, const Palette& palette,
                           BlockRef block) {
  const Block& chosen = block_of(timeline, block);
  std::vector<Point> visits;
  for (const StageId stage : timeline.stages.ids()) {
    for (const Block& each : timeline.stages[stage].blocks) {
      if (each.action.micro_batch == chosen.action.micro_batch && each.action.pass != Pass::WeightGrad)
        visits.push_back({axis.x_of((each.start + each.end) / 2), timeline_row(timeline, axis, stage).centre().y});
    }
  }
  std::ranges::stable_sort(visits, {}, &Point::x);
  for (int i = 1; i < length(visits); ++i) {
    if (axis.plot().contains(visits[i - 1]) && axis.plot().contains(visits[i]))
      drawing.line({visits[i - 1], visits[i]}, {translucent(palette.ink, 0.45), 1.2});
  }
  outline_block(drawing, timeline, axis, block, {palette.ink, 2});
  if (chosen.waited_for) outline_block(drawing, timeline, axis, chosen.waited_for, {palette.danger, 2, true});
}

std::vector<BlockRef> step_critical_path(const Timeline& timeline) {
  const auto has_waits = [](const StageTimeline& row) {
    return std::ranges::any_of(row.blocks, [](const Block& block) { return static_cast<bool>(block.waited_for); });
  };
  if (!timeline.wait_cycle.empty() || std::ranges::none_of(timeline.stages, has_waits)) return {};
  const auto end_of = [&](StageId stage) { return timeline.stages[stage].step_end(); };
  return critical_path(timeline, std::ranges::max(timeline.stages.ids(), {}, end_of));
}

// Neighbours on one stage get one frame, so that a path of thousands of passes stays a few shapes.
void draw_critical_path(Drawing& drawing, const Timeline& timeline, const TimeAxis& axis, const Palette& palette,
                        std::span<const BlockRef> path) {
  std::optional<Rect> later;
  for (auto ref = path.begin(); ref != path.end();) {
    const StageId stage = ref->stage;
    Rect stretch = block_rect(timeline, axis, *ref);
    for (; ref != path.end() && ref->stage == stage; ++ref) stretch = stretch.joined(block_rect(timeline, axis, *ref));
    if (!axis.shows(stage) || stretch.width <= 0) {
      later.reset();
      continue;
    }
    drawing.box(stretch, {}, {palette.ink, stretch.height > 8 ? 2.0 : 1.0});
    if (later) drawing.line({{stretch.right(), stretch.centre().y}, {later->x, later->centre().y}}, {palette.ink, 1.5});
    later = stretch;
  }
}

void draw_pass_in_hand(Drawing& drawing, const Timeline& timeline, const TimeAxis& axis, const Palette& palette,
                       const PassInHand& hand) {
  std::optional<Rect> rect = rect_in_view(timeline, axis, hand.action);
  if (!rect) return;
  drawing.box(*rect, hand.x ? translucent(palette.paper, 0.7) : Color{}, {palette.accent, 2.5, hand.x.has_value()});
  if (!hand.x) return;
  // It is carried above a pointer to its place, small enough not to hide its new neighbours.
  const Color fill = hand.wait_cycle.empty() ? palette.accent : palette.danger;
  drawing.box({*hand.x - 1.25, rect->y, 2.5, rect->height}, fill);
  rect = drawing.pill({*hand.x, rect->y - 6}, short_name(hand.action), {ink_on(fill), {12, true}}, fill, {}).rect;
  draw_cycle(drawing, hand.wait_cycle, palette,
             [&](const Action& action) { return action == hand.action ? rect : rect_in_view(timeline, axis, action); });
}

void draw_wait_cycle(Drawing& drawing, const Timeline& timeline, const TimeAxis& axis, const Palette& palette) {
  draw_cycle(drawing, timeline.wait_cycle, palette,
             [&](const Action& action) { return rect_in_view(timeline, axis, action); });
}

}  // namespace stagecut
