#include "core/picture/draw_graph.h"

#include "core/picture/graph_layers.h"

namespace stagecut {
namespace {

void draw_heat_key(Drawing& drawing, const GraphShot& shot) {
  constexpr std::array kMeanings{"", "Compute per micro-batch", "Collectives per micro-batch",
                                 "State and one micro-batch kept"};
  constexpr int kSteps = 10;
  const HeatMap& heat = shot.emphasis.heat;
  const Rect card{shot.size.width - 182, shot.size.height - 58, 174, 50};
  const TextStyle style{shot.palette.ink, {10.5}};
  const double step = (card.width - 16) / kSteps;
  drawing.box(card, shot.palette.paper, {shot.palette.rule}, 6);
  drawing.text({card.x + 8, card.y + 11}, kMeanings[static_cast<int>(heat.kind)], style);
  for (int i = 0; i < kSteps; ++i)
    drawing.box({card.x + 8 + (i * step), card.y + 21, step, 9}, shot.palette.heat(i / (kSteps - 1.0)));
  drawing.text({card.x + 8, card.y + 40}, "0", style);
  drawing.text({card.right() - 8, card.y + 40}, heat.text(heat.most), {style.color, style.font, Align::Right});
}

}  // namespace

double GraphShot::boundary_y(int boundary) const {
  if (boundary < 0) return camera.offset.y;
  const double y = dragged && dragged->boundary == boundary ? dragged->y : scene.band(PieceId{boundary}).rect.bottom();
  return camera.to_screen(Point{0, y}).y;
}

Drawing draw_graph(const GraphShot& shot) {
  SceneLayers layers;
  for (const Route& route : shot.scene.routes) draw_route(layers, shot, route);
  draw_boxes(layers, shot);

  Drawing drawing{.size = shot.size};
  draw_bands(drawing, shot);
  for (Drawing* layer : {&layers.plain, &layers.selected_edges, &layers.badges})
    drawing.add(std::move(*layer), shot.camera);
  if (shot.moment_s) draw_travellers(drawing, shot);
  draw_gutter(drawing, shot);
  if (shot.emphasis.heat.kind != Heat::None) draw_heat_key(drawing, shot);
  return drawing;
}

Drawing draw_whole_graph(const Scene& scene, const Solution& solution, const Emphasis& emphasis, const Palette& palette,
                         double width) {
  const Rect room{kGutterWidth + 14, 0, width - kGutterWidth - 28};
  const double scale = std::min(1.0, room.width / std::max(scene.bounds.width, 1.0));
  const Camera camera{scale, {room.centre().x - (scene.bounds.centre().x * scale), 0}};
  return draw_graph({scene, solution, emphasis, palette, camera, {width, scene.bounds.height * scale}});
}

}  // namespace stagecut
