#include "core/picture/draw_slide.h"

#include <cmath>

#include "core/base/lists.h"
#include "core/base/units.h"
#include "core/picture/draw_timeline.h"
#include "core/picture/summary.h"
#include "core/picture/timeline_blocks.h"

namespace stagecut {
namespace {

constexpr double kSlideWidth = 960;
constexpr double kSlideMargin = 16;
constexpr double kMemoryColumn = 76;
constexpr int kFilmFrames = 240;

void draw_memory_column(Drawing& drawing, const Slide::Lane& lane, const TimeAxis& axis, const Palette& palette) {
  const double x = axis.size.width + kMemoryColumn;
  for (const StageId stage : lane.memory.ids()) {
    const Rect row = timeline_row(lane.timeline, axis, stage);
    if (row.height < 6) return;
    if (stage.index == 0) drawing.text({x, axis.plot().y - 12}, "Peak memory", {palette.muted, {10.5}, Align::Right});
    drawing.text({x, row.centre().y}, lane.memory[stage],
                 {palette.ink, {std::min(12.0, row.height + 1)}, Align::Right});
  }
}

}  // namespace

double Slide::length() const {
  double longest = 0;
  for (const Lane& lane : lanes) longest = std::max(longest, lane.timeline.length);
  return longest;
}

Slide::Lane lane_of(const Solution& solution, std::string name) {
  const Analysis& analysis = *solution.analysis;
  Slide::Lane lane{.name = std::move(name),
                   .figures = fmt::format("{}, bubble {}; {}", outcome_text(solution),
                                          format_percent(analysis.bubble_fraction), setup_text(solution)),
                   .timeline = analysis.timeline,
                   .devices = devices_of(solution)};
  for (const StageFigures& stage : analysis.stages) lane.memory.add(format_bytes(stage.memory.peak()));
  return lane;
}

Drawing draw_slide(const Slide& slide, const Palette& palette, std::optional<double> moment) {
  const double width = kSlideWidth - (2 * kSlideMargin);
  Drawing drawing;
  double y = kSlideMargin;
  const auto add = [&](Drawing part) {
    const double height = part.size.height;
    drawing.add(std::move(part), Point{kSlideMargin, y});
    y += height;
  };
  y += drawing.paragraph({kSlideMargin, y}, width, slide.title, {palette.muted, {13}});
  for (const Slide::Lane& lane : slide.lanes) {
    const double indent = drawing.text({kSlideMargin, y + 20}, lane.name, {palette.ink, {17, true}}) + 14;
    drawing.text({kSlideMargin + indent, y + 21}, elided(lane.figures, {14}, width - indent), {palette.ink, {14}});
    y += 36;
    if (slide.look.machine && lane.devices)
      add(draw_devices(*lane.devices, lane.timeline, {width, devices_height(*lane.devices)}, palette, moment));
    const TimeAxis axis{
        {width - kMemoryColumn, timeline_height(lane.timeline.stages.size())}, 0, slide.length(), slide.seconds};
    Drawing chart = draw_timeline(lane.timeline, axis, palette, slide.look);
    draw_memory_column(chart, lane, axis, palette);
    if (moment) axis.draw_cursor(chart, palette, *moment);
    add(std::move(chart));
  }
  drawing.size = {kSlideWidth, y + kSlideMargin};
  return drawing;
}

std::vector<double> film_moments(const Slide& slide) {
  return mapped(indices(kFilmFrames), [&](int frame) { return slide.length() * frame / (kFilmFrames - 1); });
}

std::vector<double> frame_moments(const Slide& slide) {
  std::vector<double> changes;
  for (const Slide::Lane& lane : slide.lanes) {
    for (const StageTimeline& row : lane.timeline.stages) {
      for (const Block& block : row.blocks) append(changes, std::array{block.start, block.end});
    }
  }
  sort_unique(changes);
  std::vector<double> moments;
  for (int i = 1; i < length(changes); ++i) {
    // The moment is late in its stretch, when what a pass sends is already shown on its way.
    if (changes[i] - changes[i - 1] > 1e-9 * slide.length())
      moments.push_back(std::lerp(changes[i - 1], changes[i], 0.8));
  }
  moments.push_back(slide.length());
  return length(moments) <= kFilmFrames ? moments : film_moments(slide);
}

double playing_seconds(const Timeline& timeline) {
  return std::clamp(0.75 * length(timeline.stages.front().blocks), 8.0, 30.0);
}

}  // namespace stagecut
