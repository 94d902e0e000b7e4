#pragma once

#include "core/picture/draw_graph.h"

/// The parts of draw_graph.
namespace stagecut {

// The least GraphShot::detail at which each is drawn: wires, boxes' titles, their second lines, and shapes on edges.
inline constexpr double kWireScale = 0.12;
inline constexpr double kTitleScale = 0.36;
inline constexpr double kDetailScale = 0.5;
inline constexpr double kShapeScale = 0.88;

// These draw in screen coordinates, from back to front. The scene's layers go between the first two.
void draw_bands(Drawing& drawing, const GraphShot& shot);
void draw_travellers(Drawing& drawing, const GraphShot& shot);
void draw_gutter(Drawing& drawing, const GraphShot& shot);

/// In the scene's coordinates, from back to front.
struct SceneLayers {
  Drawing plain;
  Drawing selected_edges;
  Drawing badges;
};

/// Every box in view, and the edges inside them.
void draw_boxes(SceneLayers& layers, const GraphShot& shot);

/// The edges between a box's children.
void draw_wires(SceneLayers& layers, const GraphShot& shot, const Box& parent);
void draw_route(SceneLayers& layers, const GraphShot& shot, const Route& route);

Pen pen_of(RouteKind kind, const Palette& palette);

}  // namespace stagecut
