#include "ui/widgets/wrapping_row.h"

#include <QEvent>

namespace stagecut::ui {

WrappingRow::WrappingRow() {
  setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Fixed);
}

void WrappingRow::add(QWidget* widget) {
  widget->setParent(this);
  widget->show();
  widgets_.push_back(widget);
}

bool WrappingRow::event(QEvent* event) {
  if (event->type() == QEvent::Resize || event->type() == QEvent::LayoutRequest) arrange();
  return QWidget::event(event);
}

void WrappingRow::arrange() {
  constexpr QSize kGap(16, 3);
  int line_height = 0;
  for (const QWidget* widget : widgets_) line_height = std::max(line_height, widget->sizeHint().height());
  const QRect room = contentsRect();
  QPoint at = room.topLeft();
  for (QWidget* widget : widgets_) {
    if (widget->isHidden()) continue;
    const int needed = widget->sizeHint().width();
    if (at.x() > room.left() && at.x() + needed > room.right())
      at = {room.left(), at.y() + line_height + kGap.height()};
    widget->setGeometry({at, QSize(needed, line_height)});
    at.rx() += needed + kGap.width();
  }
  setFixedHeight(at.y() + line_height);
}

}  // namespace stagecut::ui
