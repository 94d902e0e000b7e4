#include "core/picture/draw_memory.h"

#include <cmath>

#include "core/base/error.h"
#include "core/base/lists.h"
#include "core/base/units.h"

namespace stagecut {
namespace {

/// A staircase with at most one step for each two pixels, which keeps the highest value among them.
std::vector<Point> staircase(const std::vector<MemoryPoint>& curve, const TimeAxis& axis, double top_bytes) {
  const Rect plot = axis.plot();
  std::vector<Point> points;
  for (int i = 0; i < length(curve);) {
    const double x = std::clamp(axis.x_of(curve[i].time_s), plot.x, plot.right());
    double bytes = curve[i].bytes;
    for (++i; i < length(curve) && axis.x_of(curve[i].time_s) < x + 2; ++i) {
      bytes = curve[i].time_s <= axis.from ? curve[i].bytes : std::max(bytes, curve[i].bytes);
    }
    const double y = plot.bottom() - (bytes / top_bytes * plot.height);
    const double next = i < length(curve) ? std::min(axis.x_of(curve[i].time_s), plot.right()) : plot.right();
    if (points.empty() || points.back().y != y) {
      append(points, std::array{Point{x, y}, Point{next, y}});
    } else {
      points.back().x = next;
    }
    if (next >= plot.right()) break;
  }
  return points;
}

/// The stage's number on its curve, so that colour is not the only key.
void label_curve(Drawing& drawing, const std::vector<Point>& points, StageId stage, double x, Color color,
                 const Palette& palette) {
  const auto on = std::ranges::lower_bound(points, x, {}, &Point::x);
  if (on == points.end()) return;
  drawing.pill({x, on->y}, std::to_string(stage.index), {palette.ink, {9}}, palette.paper, {color}).text =
      fmt::format("Stage {}", stage);
}

/// The stages whose curves are in colour: all, if there are enough colours. Otherwise the first, the last, the fullest,
/// the emptiest and the one in focus.
std::vector<StageId> prominent_stages(const Analysis& analysis, StageId focus, const Palette& palette) {
  const auto all = analysis.stages.ids();
  if (all.size() <= palette.stages.size()) return {all.begin(), all.end()};
  const StageId emptiest =
      std::ranges::min(all, {}, [&](StageId stage) { return analysis.stages[stage].memory.peak(); });
  std::vector stages{all.front(), all.back(), analysis.fullest_stage, emptiest};
  if (focus) stages.push_back(focus);
  sort_unique(stages);
  return stages;
}

void draw_byte_ticks(Drawing& drawing, const Rect& plot, double top_bytes, const Palette& palette) {
  const int power = std::clamp(static_cast<int>(std::log2(top_bytes) / 10), 0, 4);
  const double unit = std::pow(1024, power);
  const double step = tick_step(top_bytes / unit, plot.height / 32);
  for (int i = 0; i * step * unit <= top_bytes; ++i) {
    const double y = plot.bottom() - (i * step * unit / top_bytes * plot.height);
    drawing.box({plot.x, y, plot.width, 1}, palette.tint(palette.rule, 0.7));
    drawing.text({plot.x - 8, y}, fmt::format("{:g} {}", i * step, std::array{"B", "KiB", "MiB", "GiB", "TiB"}[power]),
                 {palette.muted, {10.5}, Align::Right});
  }
}

}  // namespace

double memory_at(const std::vector<MemoryPoint>& curve, double time_s) {
  const auto after = std::ranges::upper_bound(curve, time_s, {}, &MemoryPoint::time_s);
  return after == curve.begin() ? 0 : std::prev(after)->bytes;
}

Drawing draw_memory_curves(const Analysis& analysis, const Setup& setup, const TimeAxis& axis, const Palette& palette,
                           StageId focus) {
  Drawing drawing{.size = axis.size};
  const Rect plot = axis.plot();
  const StageId limited = focus ? focus : analysis.fullest_stage;
  const StageDevice& device = setup.cluster.stages[limited];
  // A limit far above the curves would flatten them.
  const bool limit_in_view = device.usable_bytes < 4 * analysis.peak_bytes;
  const double top_bytes =
      1.12 * std::max({analysis.highest_peak_bytes(), limit_in_view ? device.usable_bytes : 0, 1.0});
  axis.draw(drawing, palette);
  draw_byte_ticks(drawing, plot, top_bytes, palette);

  const std::string limit =
      fmt::format("{}limit {} of {}", setup.cluster.is_uniform() ? "" : fmt::format("stage {}'s ", limited),
                  format_bytes(device.usable_bytes), format_bytes(device.memory_bytes));
  const std::vector<StageId> prominent = prominent_stages(analysis, focus, palette);
  const Color grey = palette.tint(palette.wire, 0.35);
  for (const StageId stage : analysis.stages.ids()) {
    if (!contains(prominent, stage)) drawing.line(staircase(memory_curve(analysis, stage), axis, top_bytes), {grey, 1});
  }
  const bool has_others = length(prominent) < analysis.stages.size();
  Drawing labels;
  Drawing legend;
  Point at{plot.x, plot.bottom() + (TimeAxis::kBottom / 2) + 2};
  for (int i = 0; i < length(prominent); ++i) {
    const StageId stage = prominent[i];
    const Color color = palette.stages[i];  // two prominent stages may have the same colour of their own
    const std::vector<Point> points = staircase(memory_curve(analysis, stage), axis, top_bytes);
    label_curve(labels, points, stage, plot.x + (plot.width * (0.17 + (0.66 * (i + 0.5) / length(prominent)))), color,
                palette);
    drawing.line(points, {palette.tint(color, focus && stage != focus ? 0.45 : 1), stage == focus ? 2.0 : 1.5});
    const bool is_fullest = has_others && stage == analysis.fullest_stage;
    at.x = legend.legend(at, color, fmt::format("Stage {}{}", stage, is_fullest ? ", the fullest" : ""), palette.muted);
  }
  if (has_others)
    at.x = legend.legend(at, grey, counted(analysis.stages.size() - length(prominent), "other"), palette.muted);
  if (at.x < plot.right() - text_width(limit, {11})) {
    drawing.add(std::move(legend), Point{});
  } else {
    drawing.text({plot.x, at.y}, "Curves are numbered by stage.", {palette.muted, {11}});
  }
  if (limit_in_view) {
    const double y = plot.bottom() - (device.usable_bytes / top_bytes * plot.height);
    drawing.line({{plot.x, y}, {plot.right(), y}}, {palette.danger, 1.2, true});
  }
  drawing.add(std::move(labels), Point{});
  drawing.text({plot.right(), at.y}, limit, {limit_in_view ? palette.danger : palette.muted, {11}, Align::Right});
  return drawing;
}

}  // namespace stagecut
