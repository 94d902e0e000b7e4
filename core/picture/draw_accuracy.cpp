#include "core/picture/draw_accuracy.h"

#include <fmt/core.h>

#include <cmath>

#include "core/base/lists.h"

namespace stagecut {
namespace {

constexpr double kScatterSide = 340;
constexpr double kScatterMargin = 56;

struct ScatterDot {
  double measured = 0;
  double predicted = 0;
  Color color;
  bool round = true;
  std::string tip;
};

/// Both axes are logarithmic and alike, so equal relative errors lie on lines parallel to the diagonal. Errors within
/// the fraction `band` are shaded.
Drawing draw_scatter(const std::vector<ScatterDot>& dots, const std::string& title, double band,
                     const Palette& palette) {
  constexpr double kAxisSlack = 1.3;  // the factor by which the axes reach past the outermost dots
  double least = HUGE_VAL;
  double most = 0;
  for (const ScatterDot& dot : dots) {
    least = std::min({least, dot.measured / kAxisSlack, dot.predicted / kAxisSlack});
    most = std::max({most, dot.measured * kAxisSlack, dot.predicted * kAxisSlack});
  }
  const Rect plot{kScatterMargin, 40, kScatterSide, kScatterSide};
  const auto place = [&](double measured, double predicted) {
    const double scale = kScatterSide / std::log(most / least);
    return Point{plot.x + (scale * std::log(measured / least)), plot.bottom() - (scale * std::log(predicted / least))};
  };

  Drawing drawing;
  drawing.text({plot.x, 20}, fmt::format("{}; the band is ±{:.0f}%", title, 100 * band), {palette.ink, {13, true}});
  for (int power = static_cast<int>(std::floor(std::log10(least))); std::pow(10, power) < most; ++power) {
    for (const double tick : {std::pow(10, power), 2 * std::pow(10, power), 5 * std::pow(10, power)}) {
      if (tick < least || tick > most) continue;
      const Point at = place(tick, tick);
      drawing.box({plot.x, at.y, plot.width, 1}, palette.rule);
      drawing.box({at.x, plot.y, 1, plot.height}, palette.rule);
      drawing.text({plot.x - 6, at.y}, fmt::format("{:g}", tick), {palette.muted, {10.5}, Align::Right});
      drawing.text({at.x, plot.bottom() + 12}, fmt::format("{:g}", tick), {palette.muted, {10.5}, Align::Centre});
    }
  }
  drawing.polygon({place(least, least), place(least, least * (1 + band)), place(most / (1 + band), most),
                   place(most, most), place(most, most * (1 - band)), place(least / (1 - band), least)},
                  translucent(palette.wire, 0.25));
  drawing.line({place(least, least), place(most, most)}, {palette.muted, 1});
  drawing.text({plot.right() - 6, plot.bottom() - 12}, "measured", {palette.muted, {11.5}, Align::Right});
  drawing.text({plot.x + 6, plot.y + 12}, "predicted", {palette.muted, {11.5}});
  for (const ScatterDot& dot : dots) {
    const Point at = place(dot.measured, dot.predicted);
    drawing.box(Rect{at.x, at.y}.grown(3.5), dot.color, {palette.paper, 0.6}, dot.round ? 3.5 : 0).text = dot.tip;
  }
  return drawing;
}

}  // namespace

Drawing draw_accuracy(std::span<const Replay> replays, const Palette& palette) {
  Strings presets;
  std::vector<ScatterDot> times;
  std::vector<ScatterDot> peaks;
  for (const Replay& replay : replays) {
    const PublishedRun& run = replay.run;
    const Color color = palette.stage(StageId{intern(presets, run.request.hardware.name)});
    const std::string tip = fmt::format("{}: {}", run.source, run.model_name);
    times.push_back({run.step_s, replay.step_s, color, !run.has_experts(), tip});
    if (run.peak_bytes)
      peaks.push_back({*run.peak_bytes / 0x1p30, replay.peak_bytes / 0x1p30, color, !run.has_experts(), tip});
  }

  const double width = kScatterMargin + kScatterSide + 14;
  Drawing drawing{.size = {2 * width, kScatterSide + 96}};
  drawing.add(draw_scatter(times, "Step time in seconds", 0.2, palette), Point{});
  drawing.add(draw_scatter(peaks, "Peak memory in GiB", 0.1, palette), Point{width, 0});
  Point at{kScatterMargin, kScatterSide + 78};
  for (int i = 0; i < length(presets); ++i)
    at.x = drawing.legend(at, palette.stage(StageId{i}), presets[i], palette.ink);
  drawing.text(at, "Dots are dense models, and squares have experts.", {palette.muted, {11}});
  return drawing;
}

}  // namespace stagecut
