#include "core/picture/draw_passes.h"

#include <map>
#include <set>

#include "core/base/lists.h"
#include "core/base/units.h"
#include "core/picture/timeline_blocks.h"
#include "core/program/pass_detail.h"
#include "core/program/stage_traffic.h"

namespace stagecut {
namespace {

constexpr double kNarrowestOpenPass = 150;
constexpr double kLowestOpenRow = 7;
constexpr double kComputationShare = 0.58;  // of a row's height
constexpr Font kSpanFont{9.5};

bool is_open(const Block& block, const TimeAxis& axis, const Rect& row) {
  return row.height >= kLowestOpenRow && axis.x_of(block.end) - axis.x_of(block.start) >= kNarrowestOpenPass;
}

Rect lane_of(const Rect& row, bool traffic) {
  const double upper = row.height * kComputationShare;
  return traffic ? Rect{row.x, row.y + upper, row.width, row.height - upper}
                 : Rect{row.x, row.y, row.width, upper - 0.5};
}

PassDetail detail_for(const Solution& solution, const Action& action) {
  return detail_of(solution.plan.setup, *solution.costs, *solution.analysis, action.piece, action.pass);
}

/// The kind of pass whose colour a phase is drawn in.
Pass pass_like(Phase phase) {
  switch (phase) {
    case Phase::Forward:
    case Phase::Recompute: return Pass::Forward;
    case Phase::InputGrad: return Pass::InputGrad;
    case Phase::WeightGrad: return Pass::WeightGrad;
    case Phase::Update: break;
  }
  return Pass::Backward;
}

double phase_strength(Phase phase) {
  return phase == Phase::Recompute ? 0.2 : strength_of(pass_like(phase));
}

class PassPainter {
 public:
  PassPainter(Drawing& drawing, const Solution& solution, const TimeAxis& axis, const Palette& palette,
              Colouring colouring)
      : drawing_(drawing), solution_(solution), axis_(axis), palette_(palette), colouring_(colouring) {}

  void paint_stage(StageId stage) {
    const Timeline& timeline = solution_.analysis->timeline;
    const std::vector<Block>& blocks = timeline.stages[stage].blocks;
    const Rect row = timeline_row(timeline, axis_, stage);
    auto block = std::ranges::lower_bound(blocks, axis_.from, {}, &Block::end);
    std::optional<std::vector<PassSpan>> outside;
    for (; block != blocks.end() && block->start <= axis_.to; ++block) {
      if (!is_open(*block, axis_, row)) continue;
      if (!outside) outside = traffic_outside_passes(*solution_.analysis, stage);
      paint_pass(*block, stage, row);
    }
    if (!outside) return;
    // Sends and the update's traffic run beside all that, in a thin lane at the foot.
    Rect lane = lane_of(row, true);
    lane = {lane.x, lane.bottom() - (lane.height / 3), lane.width, lane.height / 3};
    for (const PassSpan& span : *outside) {
      const Rect rect = across(lane, span.start, span.end);
      if (rect.width > 0) drawing_.box(rect, traffic_color(span));
    }
  }

  /// If any pass was opened, paints the key to phases and traffic over the timeline's own key.
  void paint_key() {
    if (details_.empty()) return;
    const Rect plot = axis_.plot();
    const Rect strip{plot.x, plot.bottom() + 2, plot.width, TimeAxis::kBottom - 2};
    drawing_.box(strip, palette_.paper);
    Point at{strip.x, strip.centre().y};
    constexpr std::array kPhaseNames = {"forward", "again", "input gradient", "weight gradient"};
    const Setup& setup = solution_.plan.setup;
    for (const Phase phase : phases_)
      at.x = draw_pass_key(drawing_, at, pass_like(phase), kPhaseNames[static_cast<int>(phase)], colouring_,
                           colouring_ == Colouring::Stage ? setup.stages : setup.micro_batches, palette_,
                           phase_strength(phase));
    for (const Parallelism kind : parallelisms_)
      at.x = drawing_.legend(at, palette_.traffic(kind), std::string(traffic_label(kind)), palette_.muted);
  }

 private:
  Rect across(const Rect& lane, double start, double end) const {
    const double left = std::max(axis_.x_of(start), lane.x);
    return {left, lane.y, std::min(axis_.x_of(end), lane.right()) - left, lane.height};
  }

  void paint_pass(const Block& block, StageId stage, const Rect& row) {
    const auto [entry, is_new] = details_.try_emplace({block.action.piece, block.action.pass});
    if (is_new) entry->second = detail_for(solution_, block.action);
    const Rect whole = across(row, block.start, block.end);
    drawing_.box(whole, palette_.paper, {hue_of(block.action, stage, colouring_, palette_), 1});
    const std::string name = to_string(block.action);
    // The pass's own name takes the place of the labels at its start.
    const double named_until = whole.x + text_width(name, {10, true}) + 8;
    for (const bool traffic : {false, true}) {
      double painted_until = 0;
      for (const PassSpan& span : traffic ? entry->second.traffic : entry->second.computation) {
        const Rect rect = across(lane_of(row, traffic), block.start + span.start, block.start + span.end);
        if (rect.width <= 0 || rect.right() < painted_until + 1) continue;  // no more than one for each pixel
        painted_until = rect.right();
        paint_span(span, rect, traffic ? traffic_color(span) : computation_color(span, block.action, stage),
                   traffic ? 0 : named_until);
      }
    }
    if (const Rect lane = lane_of(row, false); lane.height >= 9 && named_until < whole.right()) {
      drawing_.box({whole.x, lane.y, named_until - whole.x, lane.height}, translucent(palette_.paper, 0.8));
      drawing_.text({whole.x + 4, lane.centre().y}, name, {palette_.ink, {10, true}});
    }
  }

  Color traffic_color(const PassSpan& span) {
    parallelisms_.insert(span.parallelism);
    return palette_.traffic(span.parallelism);
  }

  Color computation_color(const PassSpan& span, Action action, StageId stage) {
    phases_.insert(span.phase);
    action.pass = pass_like(span.phase);
    return palette_.tint(hue_of(action, stage, colouring_, palette_), phase_strength(span.phase));
  }

  void paint_span(const PassSpan& span, Rect rect, Color fill, double free_from) {
    if (rect.width > 4) rect.width -= 0.7;
    drawing_.box(rect, fill);
    if (rect.height < 8 || rect.width < 24) return;
    const std::string title = span_title(*solution_.graph, span);
    const double width = text_width(title, kSpanFont);
    if (width + 4 <= rect.width && rect.centre().x - (width / 2) >= free_from)
      drawing_.text(rect.centre(), title, {ink_on(fill), kSpanFont, Align::Centre});
  }

  Drawing& drawing_;
  const Solution& solution_;
  const TimeAxis& axis_;
  const Palette& palette_;
  Colouring colouring_;
  std::map<std::pair<PieceId, Pass>, PassDetail> details_;
  std::set<Phase> phases_;  ///< those that were painted
  std::set<Parallelism> parallelisms_;
};

}  // namespace

void draw_open_passes(Drawing& drawing, const Solution& solution, const TimeAxis& axis, const Palette& palette,
                      Colouring colouring) {
  PassPainter painter(drawing, solution, axis, palette, colouring);
  for (const StageId stage : axis.stages_in_view(solution.plan.setup.stages)) painter.paint_stage(stage);
  painter.paint_key();
}

std::string open_pass_tip(const Solution& solution, const TimeAxis& axis, Point point) {
  const Timeline& timeline = solution.analysis->timeline;
  const BlockRef ref = block_at(timeline, axis, point);
  if (!ref) return "";
  const Block& block = timeline.stages[ref.stage].blocks[ref.position];
  const Rect row = timeline_row(timeline, axis, ref.stage);
  if (!is_open(block, axis, row)) return "";
  const bool traffic = point.y >= lane_of(row, true).y;
  const double time = axis.time_at(point.x) - block.start;
  const PassDetail detail = detail_for(solution, block.action);
  for (const PassSpan& span : traffic ? detail.traffic : detail.computation) {
    if (time < span.start || time > span.end) continue;
    const std::string tip =
        fmt::format("{}: {}", span_title(*solution.graph, span), format_seconds(span.end - span.start));
    return traffic ? fmt::format("{} for {} ({})", tip, format_bytes(span.bytes), name_of(span.parallelism)) : tip;
  }
  return traffic ? "" : "Waiting for traffic";
}

}  // namespace stagecut
