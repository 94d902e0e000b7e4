#include "ui/panels/time_view.h"

#include <QMenu>
#include <QMouseEvent>
#include <QToolTip>

#include <cmath>

#include "ui/widgets/paint.h"
#include "ui/widgets/text.h"

namespace stagecut::ui {

void TimeRange::set(double from, double span) {
  span_ = std::clamp(span, 1e-5, 1.0);
  from_ = std::clamp(from, 0.0, 1 - span_);
  Q_EMIT changed();
}

void TimeRange::set_moment(std::optional<double> moment) {
  if (std::exchange(moment_, moment) != moment) Q_EMIT moment_changed();
}

void TimeRange::set_look(const TimelineLook& look) {
  if (std::exchange(look_, look) != look) Q_EMIT changed();
}

TimeView::TimeView(const QString& name, TimeRange& range, Source source)
    : DrawingView(name, Height::Given, [this](Size, const Palette& palette) { return draw(palette); }),
      range_(range),
      source_(std::move(source)) {
  setMouseTracking(true);
  setFocusPolicy(Qt::StrongFocus);
  setAttribute(Qt::WA_OpaquePaintEvent);
  setMinimumHeight(90);
  connect(&range, &TimeRange::changed, this, &DrawingView::refresh);
  connect(&range, &TimeRange::moment_changed, this, &DrawingView::refresh);
}

Drawing TimeView::draw(const Palette& palette) const {
  Drawing drawing = source_.draw(axis(), palette, pointer_);
  if (const auto moment = range_.moment_of(source_.length())) axis().draw_cursor(drawing, palette, *moment);
  return drawing;
}

TimeAxis TimeView::axis() const {
  const double length = source_.length();
  return {natural_size(), range_.from() * length, (range_.from() + range_.span()) * length, source_.seconds};
}

void TimeView::zoom(double factor, double fixed) {
  const double span = std::clamp(range_.span() / factor, 1e-5, 1.0);
  range_.set(range_.from() + ((range_.span() - span) * fixed), span);
}

void TimeView::wheelEvent(QWheelEvent* event) {
  const Rect plot = axis().plot();
  range_.set(range_.from() - (event->angleDelta().x() / plot.width * range_.span()), range_.span());
  zoom(std::pow(1.3, event->angleDelta().y() / 120.0),
       std::clamp((to_drawing(event->position()).x - plot.x) / plot.width, 0.0, 1.0));
}

void TimeView::mousePressEvent(QMouseEvent* event) {
  grabbed_x_ = to_drawing(event->position()).x;
}

void TimeView::mouseMoveEvent(QMouseEvent* event) {
  const Point at = to_drawing(event->position());
  if (event->buttons().testFlag(Qt::LeftButton)) {
    pointer_.reset();
    range_.set(range_.from() - ((at.x - std::exchange(grabbed_x_, at.x)) / axis().plot().width * range_.span()),
               range_.span());
    return;
  }
  pointer_ = at;
  QToolTip::showText(event->globalPosition().toPoint(), as_tooltip(source_.tip(axis(), at)), this);
  refresh();
}

void TimeView::mouseDoubleClickEvent(QMouseEvent* /*event*/) {
  range_.set(0, 1);
}

void TimeView::forget_pointer() {
  pointer_.reset();
  refresh();
}

void TimeView::keyPressEvent(QKeyEvent* event) {
  switch (event->key()) {
    case Qt::Key_Left: range_.set(range_.from() - (range_.span() / 8), range_.span()); break;
    case Qt::Key_Right: range_.set(range_.from() + (range_.span() / 8), range_.span()); break;
    case Qt::Key_Up: zoom(1.5, 0.5); break;
    case Qt::Key_Down: zoom(1 / 1.5, 0.5); break;
    case Qt::Key_Home: range_.set(0, 1); break;
    default: DrawingView::keyPressEvent(event);
  }
}

void TimeView::fill_menu(QMenu& menu) {
  menu.addAction(tr("Show the whole step"), this, [this] { range_.set(0, 1); });
  add_picture_actions(menu, this, objectName().toLower().toStdString(), [this] { return picture(); });
}

void TimeView::contextMenuEvent(QContextMenuEvent* event) {
  QMenu menu(this);
  fill_menu(menu);
  menu.exec(event->globalPos());
}

}  // namespace stagecut::ui
