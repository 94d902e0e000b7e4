#include "ui/graph/canvas.h"

#include <QPainter>
#include <QResizeEvent>

#include "core/base/lists.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/paint.h"
#include "ui/widgets/theme.h"

namespace stagecut::ui {
namespace {

constexpr double kLargestScale = 3;
constexpr double kReadableScale = 0.8;
constexpr double kLegibleScale = 0.55;         // names can still be made out
constexpr double kSmallestLessonScale = 0.25;  // a lesson would rather show every stage than every name

/// The box of `group` around a node, or else the innermost that shows the node.
BoxId box_around(const Scene& scene, NodeId node, GroupId group) {
  for (BoxId box = scene.leaves[node]; scene[box].parent; box = scene[box].parent) {
    if (scene[box].group == group) return box;
  }
  return scene.leaves[node];
}

Point top_of(const Rect& rect) {
  return {rect.centre().x, rect.y};
}

}  // namespace

Canvas::Canvas(Document& document) : document_(document), keeper_(document), tool_(document, [this] { update(); }) {
  named(this, tr("Graph"));
  keeper_.setParent(this);
  tool_.setParent(this);
  setFocusPolicy(Qt::StrongFocus);
  setMouseTracking(true);
  grabGesture(Qt::PinchGesture);
  setAttribute(Qt::WA_OpaquePaintEvent);
  setMinimumSize(300, 120);
  connect(&keeper_, &SceneKeeper::scene_changed, this, &Canvas::follow_scene);
  connect(&keeper_, &SceneKeeper::emphasis_changed, this, qOverload<>(&QWidget::update));
  connect(&document, &Document::figures_changed, this, qOverload<>(&QWidget::update));
  connect(&document, &Document::reveal_requested, this, &Canvas::reveal_selection);
  connect(&document, &Document::selection_changed, this, [this] { hovered_boundary_ = -1; });
  connect(&document, &Document::graph_changed, this, [this] { anchor_.reset(); });
}

std::optional<Displacement> Canvas::displacement() const {
  if (!tool_.is_active()) return std::nullopt;
  return Displacement{tool_.stops().boundary(), tool_.stops().position(tool_.stop())};
}

GraphShot Canvas::shot() const {
  const auto dragged = tool_.is_active() ? displacement() : dropped_;
  int active = hovered_boundary_ >= 0 ? hovered_boundary_ : document_.selection().boundary;
  if (dragged) active = dragged->boundary;
  return {*keeper_.scene(),
          keeper_.solution(),
          keeper_.emphasis(),
          palette_of(*this),
          camera_,
          {view().width, view().height},
          dragged,
          active,
          true,
          moment_s_};
}

void Canvas::set_moment(std::optional<double> moment_s) {
  moment_s_ = moment_s;
  update();
}

Picture Canvas::picture() const {
  if (!keeper_.scene()) return as_picture({});
  Emphasis emphasis = keeper_.emphasis();
  emphasis.selected = {};
  return [scene = keeper_.scene(), solution = keeper_.solution(), emphasis = std::move(emphasis)] {
    return draw_whole_graph(*scene, solution, emphasis, kLightPalette,
                            std::max(720.0, scene->bounds.width + kGutterWidth + 40));
  };
}

void Canvas::paintEvent(QPaintEvent* /*event*/) {
  QPainter painter(this);
  painter.fillRect(rect(), palette().base());
  if (!keeper_.scene()) return;
  const GraphShot now = shot();
  Drawing drawing = draw_graph(now);
  if (tool_.is_active()) draw_landings(drawing, now, tool_.stops(), tool_.landings());
  painter.scale(magnification_of(*this), magnification_of(*this));
  paint(painter, drawing);
}

Rect Canvas::view() const {
  return {0, 0, width() / magnification_of(*this), height() / magnification_of(*this)};
}

Rect Canvas::room() const {
  return {kGutterWidth + 12, 0, std::max(view().width - kGutterWidth - 24, 1.0), view().height};
}

Point Canvas::to_view(QPointF position) const {
  return from_qt(position / magnification_of(*this));
}

double Canvas::fitting_scale() const {
  const Rect& bounds = keeper_.scene()->bounds;
  return std::min(room().width / std::max(bounds.width, 1.0), room().height / bounds.height);
}

void Canvas::set_camera(Camera camera) {
  if (!keeper_.scene()) return;
  const Rect bounds = camera.to_screen(keeper_.scene()->bounds);
  // Keeping an anchor still may have left a gap above or below the scene. Panning may close it, but never widen it.
  const Rect was = camera_.to_screen(keeper_.scene()->bounds);
  const double spare = view().height - bounds.height;
  const bool panning = camera.scale == camera_.scale;
  camera.offset.y =
      std::clamp(bounds.y, std::min({spare, 0.0, panning ? was.y : 0}), std::max({spare, 0.0, panning ? was.y : 0}));
  camera.offset.x += std::clamp(bounds.x, room().x + 60 - bounds.width, view().width - 60) - bounds.x;
  camera_ = camera;
  framed_ = false;
  Q_EMIT camera_changed();
  update();
}

void Canvas::zoom(double factor, Point fixed) {
  if (!keeper_.scene()) return;
  const double scale =
      std::clamp(camera_.scale * factor, std::min({fitting_scale(), 0.5, camera_.scale}), kLargestScale);
  set_camera({scale, fixed - (camera_.to_scene(fixed) * scale)});
}

void Canvas::fit() {
  if (!keeper_.scene()) return;
  const double scale = std::min(fitting_scale(), 1.25);
  const Rect& bounds = keeper_.scene()->bounds;
  camera_ = {scale, {room().centre().x - (bounds.centre().x * scale), 0}};
  set_camera(camera_);
}

void Canvas::start_with_overview() {
  smallest_overview_ = kSmallestLessonScale;
  Q_EMIT overview_wanted();
}

/// The first view of a scene: all of it if it can then be read. Otherwise its top, scrolled down if the first boundary
/// would be out of sight.
void Canvas::frame_start() {
  const Rect& bounds = keeper_.scene()->bounds;
  const double across = room().width / std::max(bounds.width, 1.0);
  const bool fits_across = across >= smallest_overview_;
  const double readable = fits_across ? std::min(across, kReadableScale) : kReadableScale;
  const double scale = fitting_scale() >= smallest_overview_ ? std::min(fitting_scale(), 1.1) : readable;
  camera_ = {scale, {room().centre().x - (fits_across ? bounds.centre().x * scale : 0), 0}};
  if (const double boundary_y = keeper_.scene()->band(PieceId{0}).rect.bottom() * scale;
      keeper_.scene()->bands > 1 && boundary_y > view().height - 40)
    camera_.offset.y = (0.7 * view().height) - boundary_y;
  set_camera(camera_);
  framed_ = true;
}

void Canvas::resizeEvent(QResizeEvent* /*event*/) {
  follow_size();
}

void Canvas::follow_size() {
  const double growth = view().width - std::exchange(last_width_, view().width);
  if (keeper_.scene()) {
    if (framed_) {
      frame_start();
    } else {
      set_camera({camera_.scale, camera_.offset + Point{growth / 2, 0}});
    }
  }
}

void Canvas::anchor_box(BoxId id) {
  const Scene& scene = *keeper_.scene();
  if (scene[id].count > 0)
    anchor_ = {.node = scene.nodes[scene[id].first],
               .group = scene[id].group,
               .screen = camera_.to_screen(top_of(scene[id].rect))};
}

void Canvas::follow_scene(const Scene* before) {
  const Scene& scene = *keeper_.scene();
  tool_.cancel();
  dropped_.reset();
  hovered_boundary_ = -1;
  if (before == nullptr || (framed_ && !anchor_ && !wants_selection_)) {
    frame_start();
  } else if (anchor_ && anchor_->node) {
    const Rect& rect = scene[box_around(scene, anchor_->node, anchor_->group)].rect;
    camera_.offset = anchor_->screen - (top_of(rect) * camera_.scale);
    if (!camera_.to_screen(rect).meets(room())) bring_into_view(rect, false);
    camera_.offset.y = std::min(camera_.offset.y, 0.0);
    set_camera(camera_);
  } else if (anchor_) {
    camera_.offset.y = anchor_->screen.y - (scene.band(PieceId{anchor_->boundary}).rect.bottom() * camera_.scale);
    set_camera(camera_);
  } else {
    // The same share of the same band stays at the top.
    const double top = std::max(0.0, camera_.to_scene(Point{}).y);
    const PieceId piece = before->band_at(top);
    const double share = (top - before->band(piece).rect.y) / before->band(piece).rect.height;
    const double y = -(scene.band(piece).rect.y + (share * scene.band(piece).rect.height)) * camera_.scale;
    camera_.offset.y = std::max(y, std::min(0.0, view().height - (scene.bounds.height * camera_.scale)));
    if (camera_.scale < std::min(fitting_scale(), 0.5)) {
      fit();
    } else {
      set_camera(camera_);
    }
  }
  anchor_.reset();
  if (std::exchange(wants_selection_, false)) show_selection();
}

void Canvas::reveal_selection() {
  if (!document_.is_open()) return;
  const Selection& selection = document_.selection();
  const Outline& outline = *document_.outline();
  if (!selection.nodes.empty() && !selection.tensor) {
    const GroupId group = outline.around(selection.nodes);
    if (length(selection.nodes) >= outline[group].count) {
      keeper_.reveal(std::array{group});
    } else if (selection.nodes.size() <= 4) {
      keeper_.reveal(mapped(selection.nodes, [&](NodeId node) { return outline.leaves[node]; }));
    }
  }
  wants_selection_ = !keeper_.is_current();
  if (!wants_selection_) show_selection();
}

void Canvas::show_selection() {
  const Scene& scene = *keeper_.scene();
  const Selection& selection = document_.selection();
  std::optional<Rect> all;
  for (const BoxId box : scene.boxes.ids()) {
    if (flagged(keeper_.emphasis().selected, box)) all = all.value_or(scene[box].rect).joined(scene[box].rect);
  }
  if (selection.piece) all = scene.band(selection.piece).rect;
  if (selection.boundary >= 0) all = Rect{0, scene.band(PieceId{selection.boundary}).rect.bottom()};
  if (all) bring_into_view(*all, !selection.nodes.empty());
}

void Canvas::bring_into_view(const Rect& rect, bool readable) {
  const Rect now = camera_.to_screen(rect);
  const bool shows_all_legibly = framed_ && camera_.scale >= kLegibleScale && camera_.scale <= fitting_scale();
  if (shows_all_legibly) return;
  const double scale = readable && camera_.scale < kReadableScale ? kReadableScale + 0.1 : camera_.scale;
  const bool across = now.width == 0 || (now.x >= room().x && now.right() <= view().width);
  if (scale == camera_.scale && across && now.y >= 12 && now.bottom() <= view().height - 12) return;
  Camera camera{scale, room().centre() - (rect.centre() * scale)};
  if (across && scale == camera_.scale) camera.offset.x = camera_.offset.x;
  camera.offset.y = std::max(camera.offset.y, 16 - (rect.y * scale));
  set_camera(camera);
}

BoxId Canvas::selected_box() const {
  if (!keeper_.has_same_graph()) return {};
  for (const BoxId box : keeper_.scene()->boxes.ids()) {
    if (flagged(keeper_.emphasis().selected, box)) return box;
  }
  return {};
}

void Canvas::open_selection() {
  if (const BoxId box = selected_box(); box && (*keeper_.scene())[box].kind != BoxKind::Open) toggle(box);
}

void Canvas::fold_selection() {
  const BoxId box = selected_box();
  if (!box) return;
  const Box& chosen = (*keeper_.scene())[box];
  anchor_box(chosen.kind == BoxKind::Open || chosen.parent.index < keeper_.scene()->bands ? box : chosen.parent);
  keeper_.fold(box);
}

void Canvas::toggle(BoxId id) {
  const BoxKind kind = (*keeper_.scene())[id].kind;
  if (kind == BoxKind::Operator || kind == BoxKind::Port) return;
  anchor_box(id);
  if (kind == BoxKind::Open) {
    keeper_.fold(id);
  } else {
    keeper_.open(id);
  }
}

}  // namespace stagecut::ui
