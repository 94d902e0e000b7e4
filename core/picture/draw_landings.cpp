#include "core/picture/draw_landings.h"

#include <cmath>

#include "core/base/error.h"
#include "core/base/lists.h"
#include "core/base/units.h"
#include "core/picture/scene/captions.h"

namespace stagecut {
namespace {

/// A card goes beside the boxes that a boundary may move: at their left, at their right, or else over the headers.
double card_left(const GraphShot& shot, int boundary, double width) {
  const PieceId above{boundary};
  const Rect moving = shot.camera.to_screen(shot.scene.band(above).rect.joined(shot.scene.band(above.next()).rect));
  if (moving.x > kGutterWidth + width + 12) return kGutterWidth + 8;
  if (moving.right() < shot.size.width - width - 12) return shot.size.width - width - 8;
  return std::max(moving.x, kGutterWidth) - width - 4;
}

Color landing_color(const Landing& landing, const Palette& palette) {
  if (!landing.fits) return palette.danger;
  return landing.step_change_s < 0 ? palette.good : palette.muted;
}

std::string landing_text(const DragStops& stops, int stop, const Landing& landing) {
  return stop == stops.origin() ? "as it was" : format_seconds_change(landing.step_change_s);
}

}  // namespace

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
  const auto y_of = [&](int stop) { return shot.camera.to_screen(Point{0, stops.position(stop)}).y; };
  const bool traffic_varies = std::ranges::any_of(landings, [&](const auto& entry) {
    return entry.second.crossing_bytes != landings.begin()->second.crossing_bytes;
  });
  const double width = traffic_varies ? 196 : 140;
  const double x = card_left(shot, stops.boundary(), width) + kLongestBar + 8;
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
  const auto is_current = [&](int stop) { return shot.dragged && shot.dragged->y == stops.position(stop); };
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
    const Color color = landing_color(landing, palette);
    const double bar = landing.step_change_s / largest * kLongestBar;
    drawing.box({x + std::min(bar, 0.0) - 4, y - 1.5, std::abs(bar) + 1, 3}, color);
    if (std::ranges::any_of(labelled, [&](double other) { return std::abs(other - y) < 12; })) continue;
    const Font font{kFont.size, stop == best};
    labelled.push_back(y);
    drawing.text({x + 88, y}, landing_text(stops, stop, landing), {color, font, Align::Right});
    if (traffic_varies)
      drawing.text({x + 145, y}, format_bytes(landing.crossing_bytes), {palette.muted, kFont, Align::Right});
  }
}

void draw_landing_strip(Drawing& drawing, const StageMap& map, const Rect& strip, const Palette& palette,
                        const DragStops& stops, int current, const std::map<int, Landing>& landings) {
  constexpr double kTitleWidth = 76;
  constexpr double kStopWidth = 96;
  constexpr Font kFont{11};
  drawing.box(strip, palette.paper);
  const double upper = strip.y + 13;
  const double lower = strip.y + 29;
  drawing.text({strip.x + 4, upper}, "Ends after", {palette.muted, kFont});
  drawing.text({strip.x + 4, lower}, "Step", {palette.muted, kFont});
  const int shown = std::clamp(static_cast<int>((strip.width - kTitleWidth) / kStopWidth), 1, stops.count());
  const int first = std::clamp(current - (shown / 2), 0, stops.count() - shown);
  for (int stop = first; stop < first + shown; ++stop) {
    const Rect card{strip.x + kTitleWidth + ((stop - first) * kStopWidth), strip.y + 4, kStopWidth - 4, 35};
    drawing.box(card, palette.panel, stop == current ? Pen{palette.accent, 1.5} : Pen{}, 5);
    const NodeId node = stops.node_before(stop);
    const std::string name = node ? map.outline->tiling[map.outline->tiling.of_node[node]].name : "nothing";
    drawing.text({card.centre().x, upper}, elided_left(name, kFont, card.width - 6),
                 {palette.ink, kFont, Align::Centre});
    const auto found = landings.find(stop);
    if (found == landings.end()) continue;
    const Landing& landing = found->second;
    drawing.text({card.centre().x, lower}, landing_text(stops, stop, landing) + (landing.fits ? "" : ", does not fit"),
                 {landing_color(landing, palette), {kFont.size, true}, Align::Centre});
  }
}

}  // namespace stagecut
