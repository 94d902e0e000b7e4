#include "ui/widgets/paint.h"

#include <QBuffer>
#include <QPainter>
#include <QPainterPath>
#include <QPdfWriter>

#include <cmath>

#include "core/picture/page.h"
#include "ui/widgets/text.h"

namespace stagecut::ui {
namespace {

class MarkPainter {
 public:
  explicit MarkPainter(QPainter& painter) : painter_(painter), font_({"Liberation Sans", "Arial", "Helvetica"}) {
    // The core measures text without horizontal hinting or kerning, so it must be drawn without them.
    font_.setHintingPreference(QFont::PreferVerticalHinting);
    font_.setKerning(false);
    font_.setStyleStrategy(QFont::NoSubpixelAntialias);
  }

  void paint(const Mark& mark) {
    switch (mark.kind) {
      case MarkKind::Box: paint_box(mark); break;
      case MarkKind::Text: paint_text(mark); break;
      default: paint_path(mark);
    }
  }

 private:
  void set_tools(const Mark& mark, bool smooth) {
    QPen pen(to_qt(mark.pen.color), mark.pen.width, mark.pen.dashed ? Qt::DashLine : Qt::SolidLine, Qt::FlatCap,
             Qt::MiterJoin);
    painter_.setPen(mark.pen.color ? pen : QPen(Qt::NoPen));
    painter_.setBrush(mark.fill ? QBrush(to_qt(mark.fill)) : QBrush());
    painter_.setRenderHint(QPainter::Antialiasing, smooth);
  }

  void paint_box(const Mark& mark) {
    // An open layer can be millions of pixels tall, and rasterising takes time in proportion, so it is clipped first.
    const QRectF whole(mark.rect.x, mark.rect.y, mark.rect.width, mark.rect.height);
    const QRectF rect =
        whole.height() > 2000
            ? whole & QRectF(painter_.worldTransform().inverted().mapRect(painter_.window())).adjusted(-40, -40, 40, 40)
            : whole;
    if (!mark.pen.color && mark.radius < 1) {
      painter_.setRenderHint(QPainter::Antialiasing, false);
      if (mark.fill) painter_.fillRect(rect, to_qt(mark.fill));
      return;
    }
    set_tools(mark, mark.radius >= 1);
    if (mark.radius < 1) {
      painter_.drawRect(rect);
      return;
    }
    // A thin outline is sharp only in the middle of a row of pixels.
    const double inset = mark.pen.color && mark.pen.width < 1.5 ? 0.5 : 0;
    const QRectF snapped(QPointF(std::round(rect.left()) + inset, std::round(rect.top()) + inset),
                         QPointF(std::round(rect.right()) - inset, std::round(rect.bottom()) - inset));
    painter_.drawRoundedRect(snapped, mark.radius, mark.radius);
  }

  void paint_path(const Mark& mark) {
    const std::vector<Point>& points = mark.points;
    if (points.size() < 2) return;
    QPainterPath path(to_qt(points[0]));
    if (mark.kind == MarkKind::Curve) {
      for (size_t i = 1; i + 2 < points.size(); i += 3)
        path.cubicTo(to_qt(points[i]), to_qt(points[i + 1]), to_qt(points[i + 2]));
    } else {
      for (size_t i = 1; i < points.size(); ++i) path.lineTo(to_qt(points[i]));
    }
    const auto slanted = [](Point a, Point b) { return a.x != b.x && a.y != b.y; };
    set_tools(mark, mark.kind != MarkKind::Line || std::ranges::adjacent_find(points, slanted) != points.end());
    painter_.drawPath(path);
  }

  void paint_text(const Mark& mark) {
    // Qt's fonts come in whole pixels, so the painter makes up the rest, in steps that let glyphs be cached.
    constexpr int kPixels = 16;
    const double scale = std::max(1.0, std::floor(mark.font.size * 4)) / (4 * kPixels);
    if (font_.pixelSize() != kPixels || font_.bold() != mark.font.bold) {
      font_.setPixelSize(kPixels);
      font_.setBold(mark.font.bold);
      painter_.setFont(font_);
    }
    const double shift = mark.align == Align::Left ? 0
                                                   : text_width(mark.text, {kPixels * scale, mark.font.bold}) /
                                                         (mark.align == Align::Centre ? 2 : 1);
    const QTransform outer = painter_.worldTransform();
    painter_.setWorldTransform(QTransform(scale, 0, 0, scale, mark.rect.x - shift, std::round(mark.rect.y)), true);
    painter_.setPen(to_qt(mark.fill));
    painter_.drawText(QPointF(), qt(mark.text));
    painter_.setWorldTransform(outer);
  }

  QPainter& painter_;
  QFont font_;
};

std::pair<double, double> heights_of(const Mark& mark) {
  if (mark.points.empty())
    return {mark.rect.y - (0.8 * mark.font.size * (mark.kind == MarkKind::Text ? 1 : 0)), mark.rect.bottom()};
  const auto [top, bottom] = std::ranges::minmax(mark.points, {}, &Point::y);
  return {top.y, bottom.y};
}

}  // namespace

void paint(QPainter& painter, const Drawing& drawing) {
  painter.save();
  MarkPainter marks(painter);
  for (const Mark& mark : drawing.marks) marks.paint(mark);
  painter.restore();
}

QImage to_image(const Drawing& drawing, Color background) {
  const double scale = std::min(2.0, 30'000 / std::max({drawing.size.width, drawing.size.height, 1.0}));
  QImage image(std::max(1, qRound(drawing.size.width * scale)), std::max(1, qRound(drawing.size.height * scale)),
               QImage::Format_RGB32);
  image.fill(to_qt(background));
  QPainter painter(&image);
  painter.scale(scale, scale);
  paint(painter, drawing);
  return image;
}

QByteArray to_pdf(const Drawing& drawing, const QString& title) {
  constexpr double kMargin = 24;  // points, above and below
  const bool paged = drawing.size.height > 1.5 * drawing.size.width;
  const QSizeF paper =
      paged ? QPageSize::size(QPageSize::A4, QPageSize::Point) : QSizeF(drawing.size.width, drawing.size.height) * 0.75;
  const double scale = paper.width() / std::max(drawing.size.width, 1.0);
  std::vector<double> tops = paged ? sheet_tops(drawing, (paper.height() - (2 * kMargin)) / scale) : std::vector{0.0};
  tops.push_back(drawing.size.height);

  QBuffer buffer;
  buffer.open(QIODevice::WriteOnly);
  QPdfWriter writer(&buffer);
  writer.setTitle(title);
  writer.setResolution(72);
  writer.setPageSize(QPageSize(paper, QPageSize::Point, {}, QPageSize::ExactMatch));
  writer.setPageMargins({});
  QPainter painter(&writer);
  for (size_t page = 0; page + 1 < tops.size(); ++page) {
    if (page > 0) writer.newPage();
    const QRectF shown(0, tops[page], drawing.size.width, tops[page + 1] - tops[page]);
    painter.setWorldTransform(QTransform(scale, 0, 0, scale, 0, (paged ? kMargin : 0) - (shown.top() * scale)));
    painter.setClipRect(shown);
    MarkPainter marks(painter);
    for (const Mark& mark : drawing.marks) {
      const auto [top, bottom] = heights_of(mark);
      if (bottom >= shown.top() && top <= shown.bottom()) marks.paint(mark);
    }
  }
  painter.end();
  return buffer.data();
}

}  // namespace stagecut::ui
