#include "core/picture/drawing.h"

#include <cmath>

namespace stagecut {
namespace {

double distance_to_segment(Point point, Point from, Point to) {
  const Point along = to - from;
  const Point offset = point - from;
  const double square = (along.x * along.x) + (along.y * along.y);
  const double share = square > 0 ? ((offset.x * along.x) + (offset.y * along.y)) / square : 0;
  const Point gap = offset - (along * std::clamp(share, 0.0, 1.0));
  return std::hypot(gap.x, gap.y);
}

/// A line's own points, or enough of a curve's to stand for it.
std::vector<Point> corners_of(const Mark& path) {
  if (path.kind != MarkKind::Curve) return path.points;
  const size_t steps = 4 * path.points.size();
  std::vector<Point> corners;
  for (size_t i = 0; i <= steps; ++i)
    corners.push_back(point_on_curve(path.points, static_cast<double>(i) / static_cast<double>(steps)));
  return corners;
}

}  // namespace

Mark& Drawing::box(const Rect& rect, Color fill, const Pen& pen, double radius) {
  return marks.emplace_back(Mark{.fill = fill, .pen = pen, .rect = rect, .radius = radius});
}

Mark& Drawing::line(std::vector<Point> points, const Pen& pen) {
  return marks.emplace_back(Mark{.kind = MarkKind::Line, .pen = pen, .points = std::move(points)});
}

Mark& Drawing::curve(std::vector<Point> points, const Pen& pen) {
  return marks.emplace_back(Mark{.kind = MarkKind::Curve, .pen = pen, .points = std::move(points)});
}

void Drawing::polygon(std::vector<Point> points, Color fill) {
  marks.push_back({.kind = MarkKind::Polygon, .fill = fill, .points = std::move(points)});
}

double Drawing::text(Point at, std::string content, const TextStyle& style) {
  if (content.empty()) return 0;
  constexpr double kMiddleToBaseline = 0.35;  // of the font's size
  const double width = text_width(content, style.font);
  marks.push_back({.kind = MarkKind::Text,
                   .align = style.align,
                   .fill = style.color,
                   .rect = {at.x, at.y + (kMiddleToBaseline * style.font.size)},
                   .font = style.font,
                   .text = std::move(content)});
  return width;
}

double Drawing::paragraph(Point corner, double width, std::string_view content, const TextStyle& style) {
  const double leading = std::round(style.font.size * 1.4);
  double height = 0;
  for (std::string& row : wrapped(content, style.font, width)) {
    text({corner.x, corner.y + height + (leading / 2)}, std::move(row), style);
    height += leading;
  }
  return height;
}

void Drawing::arrowhead(Point from, Point tip, Color color, double length) {
  const Point along = tip - from;
  const double distance = std::hypot(along.x, along.y);
  const Point back = distance > 0 ? along * (length / distance) : Point{0, length};
  const Point side{back.y * 0.5, -back.x * 0.5};
  polygon({tip, tip - back + side, tip - back - side}, color);
}

void Drawing::padlock(Point centre, Color color) {
  box({centre.x - 2.5, centre.y - 5.5, 5, 8}, {}, {color, 1.4}, 2.5);
  box({centre.x - 4.5, centre.y - 1.5, 9, 7}, color, {}, 1.5);
}

Mark& Drawing::pill(Point centre, const std::string& content, const TextStyle& style, Color fill, const Pen& pen) {
  const auto [width, height] = pill_size(content, style.font);
  const size_t frame = marks.size();
  box({centre.x - (width / 2), centre.y - (height / 2), width, height}, fill, pen, height / 2);
  text(centre, content, {style.color, style.font, Align::Centre});
  return marks[frame];
}

double Drawing::legend(Point at, Color color, const std::string& meaning, Color ink) {
  box({at.x, at.y - 4.5, 9, 9}, color, {}, 2);
  return at.x + 25 + text({at.x + 13, at.y}, meaning, {ink, {11}});
}

void Drawing::add(Drawing other, const Camera& camera) {
  for (Mark& mark : other.marks) {
    mark.rect = camera.to_screen(mark.rect);
    for (Point& point : mark.points) point = camera.to_screen(point);
    mark.radius *= camera.scale;
    mark.font.size *= camera.scale;
    // Shrinking never thins a line below one pixel, or below its own width if that is less.
    mark.pen.width = std::max(mark.pen.width * camera.scale, std::min(mark.pen.width, 1.0));
    marks.push_back(std::move(mark));
  }
}

const Mark* Drawing::mark_at(Point point) const {
  const auto found = std::find_if(marks.rbegin(), marks.rend(), [&](const Mark& mark) {
    return mark.kind == MarkKind::Box && (mark.tag >= 0 || !mark.text.empty()) && mark.rect.contains(point);
  });
  return found == marks.rend() ? nullptr : &*found;
}

const Mark* Drawing::path_near(Point point, double reach) const {
  const Mark* nearest = nullptr;
  for (const Mark& mark : marks) {
    if (mark.tag < 0 || mark.points.empty()) continue;
    const std::vector<Point> corners = corners_of(mark);
    for (size_t i = 1; i < corners.size(); ++i) {
      if (const double distance = distance_to_segment(point, corners[i - 1], corners[i]); distance <= reach) {
        reach = distance;
        nearest = &mark;
      }
    }
  }
  return nearest;
}

Size pill_size(std::string_view content, Font font) {
  const double height = font.size + 5;
  return {text_width(content, font) + height, height};
}

Point point_on_curve(const std::vector<Point>& curve, double share) {
  const size_t segments = curve.size() / 3;
  const double along = share * static_cast<double>(segments);
  const size_t segment = std::min(static_cast<size_t>(along), segments - 1);
  const double t = along - static_cast<double>(segment);
  const double u = 1 - t;
  const Point* p = &curve[3 * segment];
  return (p[0] * (u * u * u)) + (p[1] * (3 * u * u * t)) + (p[2] * (3 * u * t * t)) + (p[3] * (t * t * t));
}

double tick_step(double span, double count) {
  const double rough = span / std::max(count, 1.0);
  if (!std::isnormal(rough) || rough < 0) return 1;
  const double power = std::pow(10, std::floor(std::log10(rough)));
  for (const double multiple : {1, 2, 5}) {
    if (multiple * power >= rough) return multiple * power;
  }
  return 10 * power;
}

}  // namespace stagecut
