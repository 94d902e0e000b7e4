#pragma once

#include <QColor>
#include <QImage>
#include <QPointF>

#include "core/picture/drawing.h"

class QPainter;

namespace stagecut::ui {

inline QColor to_qt(Color color) {
  return {color.red, color.green, color.blue, color.alpha};
}
inline QPointF to_qt(Point point) {
  return {point.x, point.y};
}
inline Point from_qt(QPointF point) {
  return {point.x(), point.y()};
}

void paint(QPainter& painter, const Drawing& drawing);

/// At twice the size, or as large as an image can sensibly be.
QImage to_image(const Drawing& drawing, Color background);

/// One page of the drawing's size, or if it is tall as many A4 pages as it takes.
QByteArray to_pdf(const Drawing& drawing, const QString& title);

}  // namespace stagecut::ui
