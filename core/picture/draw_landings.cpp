#include "core/picture/draw_landings.h"

#include <cmath>

#include "core/base/error.h"
#include "core/base/lists.h"
#include "core/base/units.h"
#include "core/picture/scene/captions.h"

namespace stagecut {

std::map<int, Landing> weigh_landings(const DragStops& stops, const Solution& before, int most,
                                      const Progress& progress) {
  std::map<int, Landing> landings;
  const int first = std::clamp(stops.origin() - (most / 2), 0, std::max(0, stops.count() - most));
  for (int stop = first; stop < std::min(first + most, stops.count()); ++stop) {
    progress.check();
    const auto analysis = stops.moved(before, stop).analysis;
    landings[stop] = {analysis->step_s - before.analysis->step_s, crossing_bytes(*analysis, stops.boundary()),
                      analysis->fits};
  }
  return landings;
}

void draw_landings(Drawing& drawing, const GraphShot& shot, const DragStops& stops,
                   const std::map<int, Landing>& landings) {
  if (landings.size() < 2) return;
  constexpr double kLongestBar = 36;

  constexpr Font kFont{10.5};
  const Palette& palette = shot.palette;
  const auto y_of = [&](int stop) { return shot.camera.to_screen(Point{0, stops.y(stop)}).y; };
  const bool traffic_varies = std::ranges::any_of(landings, [&](const auto& entry) {
    return entry.second.crossing_bytes != landings.begin()->second.crossing_bytes;
  });
  const double width = traffic_varies ? 196 : 140;
  // Beside the handle if that hides none of the graph.
  const bool room_at_left = shot.camera.to_screen(shot.scene.bounds).x > kGutterWidth + width + 12;
  const double x = (room_at_left ? kGutterWidth + 8 : shot.size.width - width - 8) + kLongestBar + 8;
  double largest = 1e-300;
  std::vector<int> best_first;
  for (const auto& [stop, landing] : landings) {
    largest = std::max(largest, std::abs(landing.step_change_s));
    best_first.push_back(stop);
  }
  std::ranges::stable_sort(
      best_first, {}, [&](int stop) { return std::pair(!landings.at(stop).fits, landings.at(stop).step_change_s); });
  const int best = best_first.front();
  // Where the boundary is now gets its label first.
  const auto is_current = [&](int stop) { return shot.dragged && shot.dragged->y == stops.y(stop); };
  std::ranges::stable_partition(best_first, is_current);
  const double top = std::max(y_of(landings.begin()->first) - 26, 2.0);
  const double bottom = std::min(y_of(landings.rbegin()->first) + 10, shot.size.height);
  drawing.box({x - kLongestBar - 8, top, width, bottom - top}, palette.paper, {palette.rule}, 6);
  if (std::ranges::any_of(landings, [](const auto& entry) { return !entry.second.fits; })) {
    drawing.text({x - kLongestBar - 2, top + 11}, "red: does not fit", {palette.danger, kFont});
  }
  drawing.text({x + 88, top + 11}, "step", {palette.muted, kFont, Align::Right});
  if (traffic_varies) drawing.text({x + 145, top + 11}, "across", {palette.muted, kFont, Align::Right});

  std::vector<double> labelled;
  for (const int stop : best_first) {
    const Landing& landing = landings.at(stop);
    const double y = y_of(stop);
    if (is_current(stop)) drawing.box({x - kLongestBar - 8, y - 1, 6, 2}, palette.accent);
    if (y < top + 22 || y > bottom) continue;
    const Color timely = landing.step_change_s < 0 ? palette.good : palette.muted;
    const Color color = landing.fits ? timely : palette.danger;
    const double bar = landing.step_change_s / largest * kLongestBar;
    drawing.box({x + std::min(bar, 0.0) - 4, y - 1.5, std::abs(bar) + 1, 3}, color);
    if (std::ranges::any_of(labelled, [&](double other) { return std::abs(other - y) < 12; })) continue;
    const Font font{kFont.size, stop == best};
    labelled.push_back(y);
    drawing.text({x + 88, y}, stop == stops.origin() ? "as it was" : format_seconds_change(landing.step_change_s),
                 {color, font, Align::Right});
    if (traffic_varies)
      drawing.text({x + 145, y}, format_bytes(landing.crossing_bytes), {palette.muted, kFont, Align::Right});
  }
}

}  // namespace stagecut
