#include <cmath>

#include "core/base/error.h"
#include "core/base/lists.h"
#include "core/graph/queries.h"
#include "core/picture/graph_layers.h"
#include "core/picture/scene/captions.h"
#include "core/solve/explain.h"

namespace stagecut {
namespace {

constexpr double kCornerRadius = 6;

class BoxPainter {
 public:
  BoxPainter(SceneLayers& layers, const GraphShot& shot)
      : layers_(layers),
        drawing_(layers.plain),
        shot_(shot),
        scene_(shot.scene),
        solution_(shot.solution),
        emphasis_(shot.emphasis),
        palette_(shot.palette),
        scale_(shot.detail()),
        view_(shot.view()) {}

  /// Goes breadth first from the bands in view into open boxes, so that a frame is painted before what it holds.
  void paint() {
    std::vector<BoxId> pending;
    for (PieceId piece = scene_.band_at(view_.y); piece <= scene_.band_at(view_.bottom()); piece = piece.next())
      pending.push_back(BoxId{piece.index});
    for (size_t next = 0; next < pending.size();) paint_children(scene_[pending[next++]], pending);
    paint_heat_labels();
  }

 private:
  Color color_of(NodeId node) const {
    return palette_.stage(solution_.plan.setup.stage_of(solution_.analysis->placement.home(node)));
  }
  void paint_children(const Box& parent, std::vector<BoxId>& pending) {
    draw_wires(layers_, shot_, parent);
    Point last_speck{-1e18, -1e18};
    for (int i = 0; i < parent.children; ++i) {
      const BoxId id = parent.child(i);
      const Box& box = scene_[id];
      if (!box.rect.meets(view_)) continue;
      if (box.is_leaf() && scale_ < kDetailScale && emphasis_.heat.most > 0 && emphasis_.heat.values[id] > 0)
        unlabelled_.push_back(id);
      if (box.kind == BoxKind::Port) {
        if (scale_ >= kWireScale) paint_port(id);
      } else if (box.rect.height * scale_ < (box.kind == BoxKind::Open ? 24 : 5) && scale_ < kTitleScale) {
        // A speck within two pixels of the last would not be seen, so it is skipped unless it is selected.
        const Point gap = (box.rect.corner() - last_speck) * scale_;
        if (std::abs(gap.x) < 2 && std::abs(gap.y) < 2 && !flagged(emphasis_.selected, id)) continue;
        last_speck = box.rect.corner();
        paint_speck(id);
      } else if (box.kind == BoxKind::Open) {
        paint_frame(id);
        pending.push_back(id);
      } else {
        paint_leaf(id);
      }
    }
  }

  /// Zoomed out, the heat figures keep their size on the screen and stand beside their boxes. Where two would collide,
  /// the larger figure stays.
  void paint_heat_labels() {
    constexpr int kMostLabels = 60;
    std::ranges::stable_sort(unlabelled_, std::greater<>(), [&](BoxId id) { return emphasis_.heat.values[id]; });
    const Font font{kDetailFont.size / scale_};
    std::vector<Rect> taken;
    for (const BoxId id : unlabelled_) {
      const Rect& rect = scene_[id].rect;
      const std::string text = detail_of(id);
      const Size size{text_width(text, font) + (8 / scale_), 14 / scale_};
      const Rect label{rect.right() + (3 / scale_), rect.centre().y - (size.height / 2), size.width, size.height};
      if (std::ranges::any_of(taken, [&](const Rect& other) { return other.meets(label); })) continue;
      layers_.badges.box(label, translucent(palette_.paper, 0.85));
      layers_.badges.text(label.centre(), text, {palette_.ink, font, Align::Centre});
      taken.push_back(label);
      if (length(taken) == kMostLabels) break;
    }
  }

  /// A box too small for any detail, as a plain bar that is never less than a few pixels in size.
  void paint_speck(BoxId id) {
    const Rect& rect = scene_[id].rect;
    const double width = std::max(rect.width, 6 / scale_);
    const Color color =
        flagged(emphasis_.selected, id) ? palette_.accent : fill_of(id, scene_.nodes[scene_[id].first], 0.6);
    drawing_.box({rect.centre().x - (width / 2), rect.y, width, std::max(rect.height, 2 / scale_)}, color);
  }

  void paint_port(BoxId id) {
    const Rect& rect = scene_[id].rect;
    drawing_.box(rect, palette_.panel, {palette_.rule}, rect.height / 2).text = tip_of(id);
    if (scale_ >= kTitleScale)
      drawing_.text(rect.centre(), elided(box_title(solution_, scene_, id), kDetailFont, rect.width - 12),
                    {palette_.muted, kDetailFont, Align::Centre});
  }

  std::string tip_of(BoxId id) const { return shot_.interactive ? "" : box_tip(solution_, scene_, id); }

  Pen outline_of(BoxId id, Color usual) const {
    if (flagged(emphasis_.selected, id)) return {palette_.accent, std::max(2.5, 2 / scale_)};
    if (flagged(emphasis_.faulty, id)) return {palette_.danger, 2};
    return {shot_.fades(id) ? palette_.rule : usual};
  }

  Color fill_of(BoxId id, NodeId node, double strength) const {
    if (shot_.fades(id)) return palette_.paper;
    return emphasis_.heat.kind == Heat::None ? palette_.tint(color_of(node), strength)
                                             : palette_.heat(emphasis_.heat.share(id));
  }

  /// The + on a box that can be opened, or the − on one that can be closed.
  void paint_sign(Point centre, bool plus) {
    if (!shot_.interactive || scale_ < kTitleScale) return;
    // Whole pixels, or the two strokes would differ in weight.
    const double pixel = 1 / scale_;
    const Point screen = shot_.camera.to_screen(centre);
    const Point at = shot_.camera.to_scene(Point{std::floor(screen.x), std::floor(screen.y)});
    const double arm = std::round(4 * scale_) * pixel;
    drawing_.box({at.x - arm, at.y, (2 * arm) + pixel, pixel}, palette_.ink);
    if (plus) drawing_.box({at.x, at.y - arm, pixel, (2 * arm) + pixel}, palette_.ink);
  }

  void paint_frame(BoxId id) {
    const Box& box = scene_[id];
    const Rect& rect = box.rect;
    // During a drag the frame has no fill, so that the bands' colours show through it.
    const Color fill = shot_.dragged ? Color{} : translucent(palette_.paper, 0.55);
    drawing_.box(rect, fill, outline_of(id, palette_.tint(color_of(scene_.nodes[box.first]), 0.5)),
                 scale_ < kTitleScale ? 0 : 8);
    if (scale_ < kTitleScale || rect.y + kOpenHeader < view_.y) return;
    const Point start{rect.x + 10, rect.y + (kOpenHeader / 2) + 1};
    const double used = drawing_.text(start, elided_left(box_title(solution_, scene_, id), kTitleFont, rect.width - 36),
                                      {palette_.ink, kTitleFont});
    drawing_.text(start + Point{used + 8, 0},
                  elided(box_detail(solution_, scene_, id), kDetailFont, rect.width - used - 40),
                  {palette_.muted, kDetailFont});
    paint_sign({rect.right() - 14, start.y}, false);
  }

  /// Marks off the layers of a run with notches. During a drag, those that have changed stage get that stage's colour.
  void paint_slats(BoxId id) {
    const Box& box = scene_[id];
    const Color usual = color_of(scene_.nodes[box.first]);
    const bool notched = box.rect.height / box.repeats * scale_ >= 2.5;
    for (int i = 1; i < box.repeats; ++i) {
      const Rect slat = scene_.slat(id, i);
      const NodeId node = scene_.nodes_of(id, i).front();
      if (color_of(node) != usual)
        drawing_.box({slat.x + 1, slat.y, slat.width - 2, slat.height - (i + 1 == box.repeats ? 1 : 0)},
                     fill_of(id, node, 0.26));
      if (!notched) continue;
      for (const double x : {slat.x, slat.right() - 8}) drawing_.line({{x, slat.y}, {x + 8, slat.y}}, {color_of(node)});
    }
  }

  void paint_leaf(BoxId id) {
    const Box& box = scene_[id];
    const Rect& rect = box.rect;
    const NodeId node = scene_.nodes[box.first];
    const bool single = box.kind == BoxKind::Operator;
    const bool glue = is_glue(solution_, scene_, id);
    const Color fill = fill_of(id, node, glue && scale_ >= kTitleScale ? 0.03 : 0.26);
    Pen pen = outline_of(id, palette_.tint(color_of(node), glue ? 0.5 : 1));
    pen.dashed = single && (*solution_.graph)[node].opaque && !(*solution_.graph)[node].notes.measured;
    drawing_.box(rect, fill, pen, scale_ < kTitleScale ? 0 : kCornerRadius).text = tip_of(id);
    if (box.kind == BoxKind::Run) paint_slats(id);
    if (scale_ < kTitleScale) return;

    const Color ink = shot_.fades(id) ? palette_.wire : ink_on(fill);
    if (glue) return paint_glue(id, node, ink);
    const Color soft = mix(ink, fill, 0.25);
    const double room = rect.width - (single ? 12 : 54);
    const bool detailed = scale_ >= kDetailScale;
    const bool sharded = single && detailed && solution_.plan.setup.shards > 1;

    const std::string name = box_title(solution_, scene_, id);
    const std::string detail = detailed ? detail_of(id) : "";
    // Zoomed out, the words are enlarged to stay legible, as far as their box has room.
    const double wanted = sharded ? 1 : std::min(0.95 / scale_, detailed ? 1.22 : 1.5);
    const auto grown = [&](const std::string& text, Font font) {
      return Font{font.size * std::max(1.0, std::min(wanted, (room - 1) / text_width(text, font))), font.bold};
    };
    const Font font = grown(name, kTitleFont);
    const double rise = detailed ? (font.size / 2) + 1 : 0;
    const Point title = rect.centre() - Point{0, sharded ? 22 : rise};
    drawing_.text(title, elided_left(name, font, room), {ink, font, Align::Centre});
    if (!single) paint_sign({rect.right() - 17, rect.centre().y}, true);
    if (!detailed) return;
    drawing_.text(title + Point{0, 2.5 + font.size}, elided(detail, kDetailFont, room),
                  {soft, grown(detail, kDetailFont), Align::Centre});
    if (sharded) paint_strategy(node, title + Point{0, 30}, room, ink);
    paint_tags(id, node);
  }

  /// A glue operator (see is_glue) shows only its name and its strategy. Its result's shape is on the edge from it.
  void paint_glue(BoxId id, NodeId node, Color ink) {
    if (scale_ < kDetailScale) return;
    const Rect& rect = scene_[id].rect;
    const bool sharded = solution_.plan.setup.shards > 1;
    const Point title = rect.centre() - Point{0, sharded ? 6.5 : 0};
    const TextStyle style{ink, kDetailFont, Align::Centre};
    drawing_.text(title, elided_left(box_title(solution_, scene_, id), style.font, rect.width - 8), style);
    if (sharded) {
      const std::string tuples = tuples_text(view_strategy(solution_, node).notation.tuples);
      drawing_.text(title + Point{0, 13}, elided(tuples, kBadgeFont, rect.width - 8), {ink, kBadgeFont, Align::Centre});
    }
    if (emphasis_.heat.kind != Heat::None && emphasis_.heat.values[id] > 0)
      layers_.badges.text({rect.right() + 5, rect.centre().y}, detail_of(id), {palette_.ink, kDetailFont});
    paint_tags(id, node);
  }

  void paint_strategy(NodeId node, Point at, double room, Color ink) {
    const StrategyView view = view_strategy(solution_, node);
    const Font font{10.5};
    drawing_.text(at, elided(tuples_text(view.notation.tuples), font, room), {ink, font, Align::Centre});
    if (view.output_slices.empty()) return;
    drawing_.text(at + Point{0, 14}, elided("slice " + shape_text({view.output_slices.front()}), font, room),
                  {ink, font, Align::Centre});
  }

  void paint_tags(BoxId id, NodeId node) {
    Strings tags;
    if (flagged(emphasis_.moved, id)) tags.emplace_back("moved");
    if (flagged(emphasis_.combined, id)) tags.emplace_back("combined");
    if (solution_.plan.setup.training && is_frozen(*solution_.graph, scene_.nodes_of(id))) tags.emplace_back("frozen");
    if (scene_[id].kind == BoxKind::Operator) {
      const auto pieces = solution_.analysis->placement.pieces_of(node);
      if (pieces.size() > 1)
        tags.push_back(elided("also on " + as_ranges(indices_of(pieces.subspan(1))), kBadgeFont, 80));
      if (solution_.plan.strategies->sources[node] == Source::Pinned) tags.emplace_back("pinned");
    }
    double x = scene_[id].rect.right() + 4;
    for (const std::string& tag : tags) {
      const double width = text_width(tag, kBadgeFont) + 15;
      layers_.badges.pill({x - (width / 2), scene_[id].rect.y - 2}, tag, {palette_.paper, kBadgeFont}, palette_.muted,
                          {});
      x -= width + 2;
    }
  }

  std::string detail_of(BoxId id) const {
    const HeatMap& heat = emphasis_.heat;
    if (heat.kind == Heat::None) return box_detail(solution_, scene_, id);
    const std::string figure = heat.text(heat.values[id]);
    return scene_[id].kind == BoxKind::Run ? fmt::format("× {} · {} each", scene_[id].repeats, figure) : figure;
  }

  SceneLayers& layers_;
  Drawing& drawing_;
  const GraphShot& shot_;
  const Scene& scene_;
  const Solution& solution_;
  const Emphasis& emphasis_;
  const Palette& palette_;
  double scale_;
  Rect view_;
  std::vector<BoxId> unlabelled_;  ///< too small on the screen for their heat figures
};

}  // namespace

void draw_boxes(SceneLayers& layers, const GraphShot& shot) {
  BoxPainter(layers, shot).paint();
}

}  // namespace stagecut
