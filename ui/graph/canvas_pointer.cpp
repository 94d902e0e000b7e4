#include <QGesture>
#include <QMouseEvent>
#include <QToolTip>

#include <cmath>

#include "core/base/lists.h"
#include "core/picture/scene/captions.h"
#include "ui/document/edits.h"
#include "ui/graph/canvas.h"
#include "ui/widgets/paint.h"
#include "ui/widgets/text.h"

namespace stagecut::ui {
namespace {

constexpr double kGrabDistance = 5;
constexpr double kScrollStep = 60;

/// Where a box has its plus or minus.
bool is_on_sign(const Box& box, Point point) {
  const bool in_header = box.kind == BoxKind::Open && point.y < box.rect.y + kOpenHeader;
  return (in_header || box.kind == BoxKind::Closed || box.kind == BoxKind::Run) && point.x > box.rect.right() - 30;
}

}  // namespace

int Canvas::boundary_at(Point point) const {
  if (!keeper_.is_current()) return -1;
  const GraphShot now = shot();
  const PieceId piece = now.scene.band_at(camera_.to_scene(point).y);
  for (const int boundary : {piece.index, piece.index - 1}) {
    if (boundary < 0 || boundary + 1 >= now.scene.bands) continue;
    if (std::abs(now.boundary_y(boundary) - point.y) <= kGrabDistance || handle_rect(now, boundary).contains(point))
      return boundary;
  }
  return -1;
}

bool Canvas::is_on_lock(Point point, int boundary) const {
  const Rect handle = handle_rect(shot(), boundary);
  return handle.contains(point) && point.x > handle.right() - handle.height - 2;
}

BoxId Canvas::box_at(Point point) const {
  return keeper_.scene() && point.x >= kGutterWidth ? keeper_.scene()->box_at(camera_.to_scene(point)) : BoxId{};
}

/// The tensor of the edge near a point. There is none over the gutter or over any box but an open one, which hide
/// edges.
TensorId Canvas::edge_at(Point point) const {
  if (const BoxId box = box_at(point); point.x < kGutterWidth || (box && (*keeper_.scene())[box].kind != BoxKind::Open))
    return {};
  const Drawing drawing = draw_graph(shot());
  const Mark* edge = drawing.path_near(point, kGrabDistance);
  return edge != nullptr ? TensorId{edge->tag} : TensorId{};
}

void Canvas::hover(Point point) {
  const int boundary = boundary_at(point);
  if (std::exchange(hovered_boundary_, boundary) != boundary) update();
  if (boundary >= 0) {
    setCursor(is_on_lock(point, boundary) ? Qt::PointingHandCursor : Qt::SplitVCursor);
    return;
  }
  const BoxId box = box_at(point);
  setCursor(box && is_on_sign((*keeper_.scene())[box], camera_.to_scene(point)) ? Qt::PointingHandCursor
                                                                                : Qt::ArrowCursor);
}

void Canvas::mousePressEvent(QMouseEvent* event) {
  if (event->button() != Qt::LeftButton && event->button() != Qt::MiddleButton) return;
  drop();
  const Point at = to_view(event->position());
  press_ = {at, camera_, event->button() == Qt::LeftButton ? boundary_at(at) : -1};
}

void Canvas::mouseMoveEvent(QMouseEvent* event) {
  const Point at = to_view(event->position());
  if (!press_) {
    if (!tool_.is_active()) hover(at);
    return;
  }
  const Point travel = at - press_->at;
  if (!press_->moved) {
    if (std::hypot(travel.x, travel.y) < 3) return;
    press_->moved = true;
    if (press_->boundary >= 0 && keeper_.is_current()) {
      if (document_.selection().boundary >= 0) document_.select({.boundary = press_->boundary});
      tool_.begin({*keeper_.scene(), press_->boundary});
    }
  }
  if (press_->boundary < 0) {
    setCursor(Qt::ClosedHandCursor);
    set_camera({camera_.scale, press_->camera.offset + travel});
  } else if (tool_.is_active()) {
    // Past an edge, the view scrolls after the pointer.
    const double beyond = at.y - std::clamp(at.y, 8.0, view().height - 8);
    if (beyond != 0) set_camera({camera_.scale, camera_.offset - Point{0, std::clamp(beyond, -20.0, 20.0)}});
    const double grabbed =
        press_->camera.to_scene(press_->at).y - keeper_.scene()->band(PieceId{press_->boundary}).rect.bottom();
    tool_.move_near(camera_.to_scene(at).y - grabbed);
  }
}

void Canvas::mouseReleaseEvent(QMouseEvent* event) {
  const auto press = std::exchange(press_, std::nullopt);
  if (!press) return;
  if (!press->moved && event->button() == Qt::LeftButton) click(press->at, event->modifiers());
  drop();
  hover(to_view(event->position()));
}

void Canvas::drop() {
  const auto dragged = displacement();
  if (!dragged) return;
  const double y = shot().boundary_y(dragged->boundary);
  if (!tool_.drop()) return;
  dropped_ = dragged;
  anchor_ = {.boundary = dragged->boundary, .screen = {0, y}};
}

void Canvas::click(Point point, Qt::KeyboardModifiers modifiers) {
  if (!keeper_.is_current()) return;
  const Scene& scene = *keeper_.scene();
  if (const int boundary = boundary_at(point); boundary >= 0) {
    if (is_on_lock(point, boundary)) {
      toggle_lock(document_, boundary);
    } else {
      document_.select({.boundary = boundary});
    }
    return;
  }
  if (const TensorId tensor = edge_at(point)) return document_.select(selection_of(document_.graph(), tensor));
  const Point at = camera_.to_scene(point);
  const BoxId id = box_at(point);
  if (!id) {
    document_.select(point.x < kGutterWidth ? Selection{.piece = scene.band_at(at.y)} : Selection{});
    return;
  }
  Selection selection{.tensor = scene[id].tensor};
  append(selection.nodes, scene.nodes_of(id));
  if (modifiers.testAnyFlags(Qt::ControlModifier | Qt::ShiftModifier))
    selection.nodes = toggled_in_selection(document_, selection.nodes);
  document_.select(std::move(selection));
  if (is_on_sign(scene[id], at)) toggle(id);
}

void Canvas::mouseDoubleClickEvent(QMouseEvent* event) {
  if (!keeper_.is_current() || event->button() != Qt::LeftButton) return;
  const Point at = camera_.to_scene(to_view(event->position()));
  const BoxId id = box_at(to_view(event->position()));
  if (id && !is_on_sign((*keeper_.scene())[id], at)) toggle(id);
}

void Canvas::wheelEvent(QWheelEvent* event) {
  if (event->modifiers().testFlag(Qt::ControlModifier)) {
    zoom(std::pow(1.2, event->angleDelta().y() / 120.0), to_view(event->position()));
    return;
  }
  Point travel =
      event->pixelDelta().isNull() ? from_qt(event->angleDelta()) * (kScrollStep / 80) : from_qt(event->pixelDelta());
  if (event->modifiers().testFlag(Qt::ShiftModifier) && travel.x == 0) travel = {travel.y, 0};
  set_camera({camera_.scale, camera_.offset + travel});
}

void Canvas::contextMenuEvent(QContextMenuEvent* event) {
  if (!keeper_.is_current() || tool_.is_active()) return;
  const Scene& scene = *keeper_.scene();
  const BoxId id = box_at(to_view(event->pos()));
  const int boundary = boundary_at(to_view(event->pos()));
  if (event->reason() == QContextMenuEvent::Mouse && !(id && flagged(keeper_.emphasis().selected, id))) {
    document_.select(id ? Selection{{scene.nodes_of(id).begin(), scene.nodes_of(id).end()}}
                        : Selection{.boundary = boundary});
  }
  Q_EMIT menu_requested(event->globalPos());
}

std::string Canvas::tip_at(Point point) const {
  if (!keeper_.scene() || tool_.is_active()) return {};
  if (const int boundary = boundary_at(point); boundary >= 0)
    return boundary_tip(keeper_.solution(), boundary, is_on_lock(point, boundary));
  if (const TensorId tensor = edge_at(point)) return tensor_tip(keeper_.solution(), tensor);
  if (const BoxId id = box_at(point)) return box_tip(keeper_.solution(), *keeper_.scene(), id);
  return point.x < kGutterWidth ? band_tip(keeper_.solution(), *keeper_.scene()->outline,
                                           keeper_.scene()->band_at(camera_.to_scene(point).y))
                                : "";
}

bool Canvas::event(QEvent* event) {
  if (event->type() == QEvent::ToolTip) {
    const auto* help = static_cast<QHelpEvent*>(event);
    QToolTip::showText(help->globalPos(), as_tooltip(tip_at(to_view(help->pos()))), this);
    return true;
  }
  if (event->type() == QEvent::NativeGesture) {
    const auto* gesture = static_cast<QNativeGestureEvent*>(event);
    if (gesture->gestureType() == Qt::ZoomNativeGesture) zoom(1 + gesture->value(), to_view(gesture->position()));
    return true;
  }
  if (event->type() == QEvent::Gesture) {
    if (const auto* pinch =
            static_cast<QPinchGesture*>(static_cast<QGestureEvent*>(event)->gesture(Qt::PinchGesture))) {
      press_.reset();  // the first finger was taken for the mouse
      zoom(pinch->scaleFactor(), to_view(mapFromGlobal(pinch->centerPoint())));
    }
    return true;
  }
  if (event->type() == QEvent::FontChange) follow_size();
  if (event->type() == QEvent::Leave && std::exchange(hovered_boundary_, -1) >= 0) update();
  // What is on the screen is what a menu's Save or Export should get.
  if (event->type() == QEvent::FocusOut && !press_) drop();
  return QWidget::event(event);
}

}  // namespace stagecut::ui
