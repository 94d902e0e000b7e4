#pragma once

#include <optional>

#include "core/picture/drawing.h"
#include "core/picture/scene/emphasis.h"

namespace stagecut {

/// A boundary that is away from its place in the scene.
struct Displacement {
  int boundary = 0;
  double y = 0;
};

/// One look at a scene. The solution may have another cut than the scene was made for: colours and figures follow it.
struct GraphShot {
  const Scene& scene;
  const Solution& solution;
  const Emphasis& emphasis;
  const Palette& palette;
  Camera camera;
  Size size;
  std::optional<Displacement> dragged;
  int active_boundary = -1;
  bool interactive = false;  ///< with grips and fold signs, and without the boxes' tooltips, which the window asks for
  std::optional<double> moment_s;  ///< in playback: each band shows the pass that it is running

  double boundary_y(int boundary) const;  ///< on the screen

  /// The part of the scene that is seen, with a margin.
  Rect view() const { return camera.to_scene(Rect{0, 0, size.width, size.height}).grown(10); }

  /// The scale that decides the detail. A page can be enlarged, so it gets all of it.
  double detail() const { return interactive ? camera.scale : 1; }

  bool fades(BoxId id) const { return !emphasis.lit.empty() && scene[id].is_leaf() && !emphasis.lit[id]; }
};

/// Only what is in view, and only the detail that can be made out. Its cost follows the size of the view, not of the
/// graph. Each edge is tagged with its tensor.
Drawing draw_graph(const GraphShot& shot);

/// The whole scene at its natural size, or smaller if it would be wider than `width`.
Drawing draw_whole_graph(const Scene& scene, const Solution& solution, const Emphasis& emphasis, const Palette& palette,
                         double width);

/// The column at the left that holds the bands' headers and the boundaries' handles. The graph slides under it.
inline constexpr double kGutterWidth = 204;

/// Where a boundary's handle is on the screen; it has no size if the bands are too thin for it. Its last `height`
/// pixels hold the lock.
Rect handle_rect(const GraphShot& shot, int boundary);

}  // namespace stagecut
