#include "ui/graph/minimap.h"

#include <QMouseEvent>
#include <QPainter>

#include "ui/widgets/controls.h"
#include "ui/widgets/paint.h"

namespace stagecut::ui {

Minimap::Minimap(Canvas& canvas) : canvas_(canvas) {
  named(this, tr("Minimap"));
  setFixedWidth(26);
  connect(&canvas, &Canvas::camera_changed, this, qOverload<>(&QWidget::update));
  connect(&canvas.keeper(), &SceneKeeper::emphasis_changed, this, qOverload<>(&QWidget::update));
}

void Minimap::paintEvent(QPaintEvent* /*event*/) {
  if (!canvas_.keeper().scene()) return;
  const GraphShot shot = canvas_.shot();
  const Palette& colors = shot.palette;
  const double scale = height() / shot.scene.bounds.height;
  const double across = width();
  Drawing drawing;
  for (const PieceId piece : ids<PieceId>(shot.scene.bands)) {
    const Rect& band = shot.scene.band(piece).rect;
    const Rect strip{0, band.y * scale, across, band.height * scale};
    const StageId stage = shot.solution.plan.setup.stage_of(piece);
    drawing.box(strip, colors.tint(colors.stage(stage), 0.4));
    if (strip.height >= 12)
      drawing.text(strip.centre(), std::to_string(stage.index), {colors.ink, {10}, Align::Centre});
  }
  double last = -10;
  for (const BoxId id : shot.scene.boxes.ids()) {
    if (!flagged(shot.emphasis.selected, id) || std::abs((shot.scene[id].rect.y * scale) - last) < 1) continue;
    last = shot.scene[id].rect.y * scale;
    drawing.box({0, last, 4, std::max(3.0, shot.scene[id].rect.height * scale)}, colors.accent);
  }
  const Rect seen = shot.camera.to_scene(Rect{0, 0, shot.size.width, shot.size.height});
  const double top = std::clamp(seen.y * scale, 1.0, height() - 7.0);
  drawing.box({1, top, across - 2, std::max(6.0, std::min(seen.bottom() * scale, height() - 1.0) - top)},
              translucent(colors.paper, 0.25), {colors.muted, 1.5}, 3);
  QPainter painter(this);
  paint(painter, drawing);
}

void Minimap::mouseMoveEvent(QMouseEvent* event) {
  if (!canvas_.keeper().scene()) return;
  Camera camera = canvas_.camera();
  camera.offset.y = (canvas_.shot().size.height / 2) -
                    (event->position().y() / height() * canvas_.keeper().scene()->bounds.height * camera.scale);
  canvas_.set_camera(camera);
}

}  // namespace stagecut::ui
