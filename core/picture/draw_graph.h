#pragma once

#include <optional>

#include "core/picture/drawing.h"
#include "core/picture/scene/emphasis.h"

namespace stagecut {

/// A boundary that is being dragged, and its present y in the scene's coordinates.
struct Displacement {
  int boundary = 0;
  double y = 0;
};

/// Everything that one frame of the graph's picture depends on. During a drag the solution has another cut than the
/// scene was made for: the boxes stay where they are, while colours and figures follow the solution.
struct GraphShot {
  const Scene& scene;
  const Solution& solution;
  const Emphasis& emphasis;
  const Palette& palette;
  Camera camera;
  Size size;
  std::optional<Displacement> dragged;
  int active_boundary = -1;
  /// True in the window: handles get grips, boxes get fold signs, and tooltips are left for the window to ask for.
  bool interactive = false;
  std::optional<double> moment_s;  ///< in playback: each band shows the pass that it is running

  double boundary_y(int boundary) const;  ///< on the screen

  /// The part of the scene that is seen, with a margin.
  Rect view() const { return camera.to_scene(Rect{0, 0, size.width, size.height}).grown(10); }

  /// The scale that decides how much detail is drawn. A page can be enlarged by its reader, so it counts as full size.
  double detail() const { return interactive ? camera.scale : 1; }

  bool fades(BoxId id) const { return !emphasis.lit.empty() && scene[id].is_leaf() && !emphasis.lit[id]; }
};

/// Draws only what is in view, and only the detail that can be made out, so its cost follows the size of the view and
/// not of the graph. Each edge's `Mark::tag` is its tensor's index.
Drawing draw_graph(const GraphShot& shot);

/// The whole scene at its natural size, or smaller if it would be wider than `width`.
Drawing draw_whole_graph(const Scene& scene, const Solution& solution, const Emphasis& emphasis, const Palette& palette,
                         double width);

/// The column at the left that holds the bands' headers and the boundaries' handles. The graph slides under it.
inline constexpr double kGutterWidth = 204;

/// Where a boundary's handle is on the screen. It has no size if the bands are too thin for it. The square at its right
/// end holds the padlock.
Rect handle_rect(const GraphShot& shot, int boundary);

}  // namespace stagecut
