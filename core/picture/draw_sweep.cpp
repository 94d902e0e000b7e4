#include "core/picture/draw_sweep.h"

#include <cmath>

#include "core/base/error.h"
#include "core/base/lists.h"
#include "core/base/units.h"

namespace stagecut {

Drawing draw_sweep(const Sweep& sweep, const Solution& current, Size size, const Palette& palette, int selected) {
  Drawing drawing{.size = size};
  if (sweep.plans.empty()) {
    drawing.paragraph(
        {12, 8}, size.width - 24,
        "Rank plans tries stages, chunks, replicas, every kind of shard, micro-batch sizes, schedules, recomputation "
        "and ZeRO, each with its own cut.",
        {palette.muted, {12}});
    return drawing;
  }
  const Rect plot{58, 20, std::max(size.width - 76, 1.0), std::max(size.height - 42, 1.0)};
  const double limit = current.analysis->usable_bytes;
  double fastest = current.analysis->step_s;
  double slowest = fastest;
  double fullest = std::max(limit, current.analysis->peak_bytes);
  for (const SweptPlan& plan : sweep.plans) {
    fastest = std::min(fastest, plan.step_s);
    slowest = std::max(slowest, plan.step_s);
    fullest = std::max(fullest, plan.peak_bytes);
  }
  fastest *= 0.95;
  slowest *= 1.05;
  fullest *= 1.08;
  const auto place = [&](double bytes, double step_s) {
    return Point{
        plot.x + (std::min(bytes / fullest, 1.0) * plot.width),
        plot.bottom() - (std::clamp((step_s - fastest) / std::max(slowest - fastest, 1e-300), 0.0, 1.0) * plot.height)};
  };

  const TextStyle tick{palette.muted, {10.5}, Align::Right};
  drawing.text({12, 8}, "Step against peak memory; the ring is this plan", {palette.muted, {11}});
  const double time_step = tick_step(slowest - fastest, std::max(3.0, plot.height / 30));
  for (int i = static_cast<int>(std::ceil(fastest / time_step)); i * time_step <= slowest; ++i) {
    drawing.box({plot.x, place(0, i * time_step).y, plot.width, 1}, palette.rule);
    drawing.text({plot.x - 6, place(0, i * time_step).y}, format_seconds(i * time_step), tick);
  }
  const double unit = std::pow(1024, std::floor(std::log2(std::max(fullest, 1.0)) / 10));
  const double byte_step = tick_step(fullest / unit, plot.width / 60) * unit;
  for (int i = 0; i * byte_step <= fullest; ++i)
    drawing.text({place(i * byte_step, 0).x + 14, plot.bottom() + 12}, format_bytes(i * byte_step), tick);
  drawing.line({place(limit, fastest), place(limit, slowest)}, {palette.danger, 1.2, true});
  const auto dot = [](Point centre, double radius) { return Rect{centre.x, centre.y}.grown(radius); };
  for (int i = length(sweep.plans) - 1; i >= 0; --i) {
    const SweptPlan& plan = sweep.plans[i];
    Mark& mark = drawing.box(dot(place(plan.peak_bytes, plan.step_s), 4),
                             palette.tint(plan.fits ? palette.accent : palette.wire, i == selected ? 1 : 0.55),
                             {i == selected ? palette.ink : palette.paper}, 4);
    mark.tag = i;
    mark.text = fmt::format("{}\n{}, {}{}", plan.title, format_seconds(plan.step_s), format_bytes(plan.peak_bytes),
                            plan.trails.empty() ? "" : "; " + plan.trails);
  }
  drawing.box(dot(place(current.analysis->peak_bytes, current.analysis->step_s), 7), {}, {palette.ink, 1.5}, 7);
  return drawing;
}

}  // namespace stagecut
