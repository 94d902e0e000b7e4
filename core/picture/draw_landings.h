#pragma once

#include <map>

#include "core/picture/draw_graph.h"
#include "core/picture/scene/drag_stops.h"

namespace stagecut {

/// What a plan would be if a dragged boundary landed at some stop.
struct Landing {
  double step_change_s = 0;
  double crossing_bytes = 0;
  bool fits = true;
};

/// The landing at each of the `most` stops nearest the origin, by stop. It analyses each, so it belongs in a job.
std::map<int, Landing> weigh_landings(const DragStops& stops, const Solution& before, int most,
                                      const Progress& progress = {});

/// Draws a card beside the graph with a bar at each stop: to the left if the step gets shorter, and to the right if it
/// gets longer. Stops get figures where there is room, the best first.
void draw_landings(Drawing& drawing, const GraphShot& shot, const DragStops& stops,
                   const std::map<int, Landing>& landings);

/// The same for the map: a card for each stop around the `current` one.
void draw_landing_strip(Drawing& drawing, const StageMap& map, const Rect& strip, const Palette& palette,
                        const DragStops& stops, int current, const std::map<int, Landing>& landings);

}  // namespace stagecut
