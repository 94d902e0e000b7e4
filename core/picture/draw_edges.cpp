#include "core/base/lists.h"
#include "core/picture/graph_layers.h"
#include "core/picture/scene/captions.h"

namespace stagecut {
namespace {

/// The edges of the selected tensor, or without one those that enter or leave the selected boxes.
bool is_selected_edge(const Emphasis& emphasis, BoxId from, BoxId to, TensorId tensor) {
  return emphasis.tensor ? tensor == emphasis.tensor
                         : flagged(emphasis.selected, from) != flagged(emphasis.selected, to);
}

bool is_inside(const Scene& scene, NodeId node, BoxId outer) {
  BoxId box = scene.leaves[node];
  // A parent's id is below its children's, so the climb can stop at `outer`'s id.
  while (box > outer) box = scene[box].parent;
  return box == outer;
}

/// What a badge says of the collectives that a tensor goes through on its way along a wire.
struct WireMoves {
  Moves moves;
  int readers = 1;  ///< that share them
};

WireMoves moves_on(const GraphShot& shot, const Wire& wire) {
  const Scene& scene = shot.scene;
  const Graph& graph = *shot.solution.graph;
  const Placement& placement = shot.solution.analysis->placement;
  WireMoves found;
  // What several wires share is drawn on the one to its first reader.
  const auto is_first_of = [&](std::span<const NodeId> readers) {
    return !readers.empty() && is_inside(scene, readers.front(), wire.to);
  };
  if (const NodeId producer = graph[wire.tensor].producer;
      producer && is_inside(scene, producer, wire.from) && is_first_of(graph[wire.tensor].consumers))
    found.moves =
        shot.solution.costs->flow.sharding(producer).resolution[index_of(graph[producer].outputs, wire.tensor)];
  // If the target is an open box with ports, the badge goes on the edges from those ports instead.
  if (scene[wire.to].children > 0 && scene[scene[wire.to].first_child].kind == BoxKind::Port) return found;
  for (const Redistribution* change : shot.emphasis.redistributions_of(*shot.solution.costs, wire.tensor)) {
    const auto here =
        std::ranges::find_if(change->readers, [&](NodeId reader) { return is_inside(scene, reader, wire.to); });
    if (here == change->readers.end()) continue;
    std::vector<NodeId> sharing = change->readers;  // each piece redistributes for itself
    std::erase_if(sharing, [&](NodeId reader) { return placement.home(reader) != placement.home(*here); });
    if (!is_first_of(sharing)) continue;
    append(found.moves, change->moves);
    found.readers = std::max(found.readers, length(sharing));
  }
  return found;
}

/// The boxes and the badges that a label on an edge to `target` might cover.
std::vector<Rect> obstacles_near(const Scene& scene, const Drawing& badges, BoxId target) {
  constexpr int kNeighbours = 24;
  const Box& parent = scene[scene[target].parent];
  const int place = target.index - parent.first_child.index;
  std::vector<Rect> taken;
  for (int i = std::max(0, place - kNeighbours); i < std::min(parent.children, place + kNeighbours); ++i)
    taken.push_back(scene[parent.child(i)].rect);
  for (const Mark& mark : std::span(badges.marks).last(std::min(length(badges.marks), kNeighbours))) {
    if (mark.kind == MarkKind::Box) taken.push_back(mark.rect);
  }
  return taken;
}

/// The place nearest to the middle of a curve at which a badge covers neither a box nor another badge.
Point place_for_badge(const Scene& scene, const Drawing& badges, BoxId target, const std::vector<Point>& curve,
                      Size size) {
  const std::vector<Rect> taken = obstacles_near(scene, badges, target);
  const auto covered = [&](Point centre) {
    const Rect badge{centre.x - (size.width / 2), centre.y - (size.height / 2), size.width, size.height};
    double area = 0;
    for (const Rect& rect : taken) area += rect.grown(2).overlap(badge);
    return area;
  };
  constexpr std::array kShares{0.5, 0.44, 0.58, 0.36, 0.66, 0.28, 0.74, 0.2, 0.82};
  return std::ranges::min(mapped(kShares, [&](double share) { return point_on_curve(curve, share); }), {}, covered);
}

/// Writes the tensor's shape beside the middle of the curve, unless it would cover a box or another label.
void draw_edge_shape(Drawing& badges, const GraphShot& shot, const Wire& wire, const std::vector<Point>& curve) {
  // A port says its own shape, and between bands the boundary's line is in the way.
  const Box& from = shot.scene[wire.from];
  if (from.kind == BoxKind::Port || from.parent != shot.scene[wire.to].parent) return;
  if (shot.fades(wire.from) || shot.fades(wire.to)) return;
  const std::string text = shape_text((*shot.solution.graph)[wire.tensor].type);
  const Point middle = point_on_curve(curve, 0.5);
  const Rect label{middle.x + 4, middle.y - 6, text_width(text, kBadgeFont) + 4, 12};
  const auto is_hit = [&](const Rect& rect) { return rect.meets(label); };
  if (std::ranges::any_of(obstacles_near(shot.scene, badges, wire.to), is_hit)) return;
  badges.box(label, {});
  badges.text({label.x + 2, middle.y}, text, {shot.palette.muted, kBadgeFont});
}

/// Labels a wire with its collectives. One without any gets its tensor's shape, if the view is zoomed in enough.
void draw_wire_label(Drawing& badges, const GraphShot& shot, const Wire& wire, const std::vector<Point>& curve) {
  const auto [moves, readers] = moves_on(shot, wire);
  if (moves.empty() && shot.detail() >= kShapeScale) draw_edge_shape(badges, shot, wire, curve);
  if (moves.empty()) return;
  const bool free = std::ranges::all_of(moves, [](const Move& move) { return move.motion == Motion::Slice; });
  const Color color = free ? shot.palette.muted : shot.palette.warning;
  const std::string text = moves_text(moves) + (readers > 1 ? fmt::format(", for {}", readers) : "");
  badges.pill(place_for_badge(shot.scene, badges, wire.to, curve, pill_size(text, kBadgeFont)), text,
              {color, kBadgeFont}, shot.palette.tint(color, 0.08), {color, 0.8});
}

void draw_wire(SceneLayers& layers, const GraphShot& shot, const Wire& wire, std::vector<Point> curve) {
  const bool selected = is_selected_edge(shot.emphasis, wire.from, wire.to, wire.tensor);
  const Color usual = shot.fades(wire.from) || shot.fades(wire.to) ? shot.palette.rule : shot.palette.wire;
  const Pen pen = selected ? Pen{shot.palette.accent, 2} : Pen{usual, 1.1};
  Drawing& layer = selected ? layers.selected_edges : layers.plain;
  if (shot.detail() >= kDetailScale) draw_wire_label(layers.badges, shot, wire, curve);
  if (shot.detail() >= kTitleScale) layer.arrowhead(curve[curve.size() - 2], curve.back(), pen.color, selected ? 8 : 6);
  layer.curve(std::move(curve), pen).tag = wire.tensor.index;
}

/// The line between a box and a rail, from the box outwards. It is straight if no sibling is in the way, and otherwise
/// passes below them (`leaving`) or above them.
std::vector<Point> tap_of(const Scene& scene, BoxId id, int lane, bool leaving) {
  const Rect& rect = scene[id].rect;
  const double x = scene.rails_x + (lane * kLaneGap);
  const double inset = std::min(7 + (5.0 * (lane % 3)), rect.height / 2);
  const double straight = leaving ? rect.bottom() - inset : rect.y + inset;
  const Box& band = scene[scene[id].parent];
  const int place = id.index - band.first_child.index;
  std::optional<Rect> row;
  for (int i = std::max(0, place - 16); i < std::min(band.children, place + 16); ++i) {
    const Rect& other = scene[band.child(i)].rect;
    if (other.meets({rect.right() + 1, straight, x - rect.right(), 0})) row = row.value_or(rect).joined(other);
  }
  if (!row) return {{rect.right(), straight}, {x, straight}};
  const double y = leaving ? row->bottom() + inset - 2 : row->y - inset - 3;
  const double foot = rect.right() - 4 - inset;
  return {{foot, leaving ? rect.bottom() : rect.y}, {foot, y}, {x, y}};
}

void draw_rail(SceneLayers& layers, const GraphShot& shot, const Route& route) {
  const Scene& scene = shot.scene;
  const Rect view = shot.view();
  const bool selected = std::ranges::any_of(
      route.to, [&](BoxId to) { return is_selected_edge(shot.emphasis, route.from, to, route.tensor); });
  Pen pen = pen_of(route.kind, shot.palette);
  if (selected) pen = {route.kind == RouteKind::Backward ? pen.color : shot.palette.accent, 2.4, pen.dashed};
  Drawing& layer = selected ? layers.selected_edges : layers.plain;
  double top = 0;
  double bottom = 0;
  const auto add_tap = [&](BoxId id, bool leaving) {
    const Rect& rect = scene[id].rect;
    const bool seen = shot.detail() >= kWireScale && rect.grown(kRowGap).meets({rect.x, view.y, 0, view.height});
    const std::vector<Point> points = seen ? tap_of(scene, id, route.lane, leaving) : std::vector{rect.centre()};
    top = leaving ? points.back().y : std::min(top, points.back().y);
    bottom = leaving ? points.back().y : std::max(bottom, points.back().y);
    if (seen) layer.line(points, pen).tag = route.tensor.index;
    if (seen && !leaving) layer.arrowhead(points[1], points[0], pen.color, 7);
  };
  add_tap(route.from, true);
  for (const BoxId to : route.to) add_tap(to, false);
  top = std::max(top, view.y);
  bottom = std::min(bottom, view.bottom());
  if (top > bottom) return;
  const double x = scene.rails_x + (route.lane * kLaneGap);
  layer.line({{x, top}, {x, bottom}}, pen).tag = route.tensor.index;
  if (!shot.interactive) layer.box({x - 4, top, 8, bottom - top}, {}).text = tensor_tip(shot.solution, route.tensor);
}

bool passes_view(const GraphShot& shot, BoxId from, BoxId to) {
  return shot.scene[from].rect.bottom() <= shot.view().bottom() && shot.scene[to].rect.y >= shot.view().y;
}

}  // namespace

Pen pen_of(RouteKind kind, const Palette& palette) {
  switch (kind) {
    case RouteKind::Backward: return {palette.danger, 2.6};
    case RouteKind::Skip: return {palette.warning, 1.9};
    case RouteKind::Weight: return {palette.tied, 1.9, true};
    default: return {palette.wire, 1.1};
  }
}

void draw_wires(SceneLayers& layers, const GraphShot& shot, const Box& parent) {
  for (int i = 0; i < length(parent.wires) && shot.detail() >= kWireScale; ++i) {
    const Wire& wire = parent.wires[i];
    if (passes_view(shot, wire.from, wire.to))
      draw_wire(layers, shot, wire,
                mapped(parent.arrangement->curves[i], [&](Point point) { return point + parent.origin; }));
  }
}

void draw_route(SceneLayers& layers, const GraphShot& shot, const Route& route) {
  if (route.kind != RouteKind::Direct) return draw_rail(layers, shot, route);
  if (shot.detail() < kWireScale || !passes_view(shot, route.from, route.to.front())) return;
  const Rect& source = shot.scene[route.from].rect;
  const Rect& target = shot.scene[route.to.front()].rect;
  draw_wire(layers, shot, {route.from, route.to.front(), route.tensor},
            falling_curve({source.centre().x, source.bottom()}, {target.centre().x, target.y}));
}

}  // namespace stagecut
