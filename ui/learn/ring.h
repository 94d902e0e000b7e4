#pragma once

#include <QWidget>

#include "core/learn/lesson.h"

namespace stagecut::ui {

/// Draws the eye to a control or a view, and lets the mouse through.
class Ring : public QWidget {
 public:
  explicit Ring(QWidget& target);

 protected:
  bool eventFilter(QObject* watched, QEvent* event) override;
  void paintEvent(QPaintEvent* event) override;
};

/// What shows this sight in a window just now, or null.
QWidget* find_sight(const QWidget& window, Sight sight);

}  // namespace stagecut::ui
