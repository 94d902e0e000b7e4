#include <QKeyEvent>

#include <cmath>

#include "ui/graph/canvas.h"

namespace stagecut::ui {

void Canvas::nudge_boundary(int steps) {
  if (!keeper_.is_current()) return;
  if (!tool_.is_active()) tool_.begin({*keeper_.scene(), document_.selection().boundary});
  tool_.move_by(steps);
  bring_into_view({0, displacement()->y}, false);
}

/// Selects the nearest box in a direction: from the selected one, or else from the edge of the view.
void Canvas::walk(Point direction) {
  if (!keeper_.has_same_graph()) return;
  const Scene& scene = *keeper_.scene();
  Point start =
      camera_.to_scene(room().centre() - Point{direction.x * room().width / 2, direction.y * room().height / 2});
  if (const BoxId from = selected_box()) {
    const Rect& rect = scene[from].rect;
    start = scene[from].is_leaf() ? rect.centre() : Point{rect.centre().x, rect.y};
  }
  BoxId best;
  double least = 0;
  for (const BoxId id : scene.boxes.ids()) {
    const Point gap = scene[id].rect.centre() - start;
    const double ahead = (gap.x * direction.x) + (gap.y * direction.y);
    // Being off to the side counts little when going up or down, and much when going left or right, which keeps to a
    // row.
    const double distance = ahead + (std::abs(gap.x * direction.y) / 2) + (4 * std::abs(gap.y * direction.x));
    if (!scene[id].is_leaf() || ahead < 8 || (best && distance >= least)) continue;
    best = id;
    least = distance;
  }
  if (!best) return;
  document_.select({{scene.nodes_of(best).begin(), scene.nodes_of(best).end()}});
  bring_into_view(scene[best].rect, false);
}

void Canvas::keyPressEvent(QKeyEvent* event) {
  const bool on_boundary = document_.selection().boundary >= 0;
  const int sign =
      event->key() == Qt::Key_Up || event->key() == Qt::Key_Left || event->key() == Qt::Key_PageUp ? -1 : 1;
  switch (event->key()) {
    case Qt::Key_Up:
    case Qt::Key_Down:
      if (on_boundary) {
        nudge_boundary(sign);
      } else {
        walk({0, 1.0 * sign});
      }
      break;
    case Qt::Key_Left:
    case Qt::Key_Right: walk({1.0 * sign, 0}); break;
    case Qt::Key_PageUp:
    case Qt::Key_PageDown: set_camera({camera_.scale, camera_.offset - Point{0, sign * 0.8 * view().height}}); break;
    case Qt::Key_Escape:
      if (tool_.is_active()) {
        tool_.cancel();
      } else {
        document_.select({});
      }
      break;
    case Qt::Key_Enter:
    case Qt::Key_Return:
      if (const BoxId box = selected_box(); box && !tool_.is_active()) toggle(box);
      drop();
      break;
    default: QWidget::keyPressEvent(event);
  }
}

}  // namespace stagecut::ui
