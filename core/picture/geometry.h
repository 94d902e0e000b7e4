#pragma once

#include <algorithm>
#include <compare>

namespace stagecut {

/// y grows downwards.
struct Point {
  double x = 0;
  double y = 0;

  Point operator+(Point other) const { return {x + other.x, y + other.y}; }
  Point operator-(Point other) const { return {x - other.x, y - other.y}; }
  Point operator*(double factor) const { return {x * factor, y * factor}; }
  bool operator==(const Point&) const = default;
};

struct Size {
  double width = 0;
  double height = 0;

  auto operator<=>(const Size&) const = default;
};

struct Rect {
  double x = 0;
  double y = 0;
  double width = 0;
  double height = 0;

  double right() const { return x + width; }
  double bottom() const { return y + height; }
  Point corner() const { return {x, y}; }
  Point centre() const { return {x + (width / 2), y + (height / 2)}; }
  Rect grown(double by) const { return {x - by, y - by, width + (2 * by), height + (2 * by)}; }
  bool contains(Point point) const { return point.x >= x && point.x <= right() && point.y >= y && point.y <= bottom(); }
  bool meets(const Rect& other) const {
    return other.x <= right() && x <= other.right() && other.y <= bottom() && y <= other.bottom();
  }
  /// The area that both cover.
  double overlap(const Rect& other) const {
    return std::max(0.0, std::min(right(), other.right()) - std::max(x, other.x)) *
           std::max(0.0, std::min(bottom(), other.bottom()) - std::max(y, other.y));
  }
  Rect joined(const Rect& other) const {
    const Point least{std::min(x, other.x), std::min(y, other.y)};
    return {least.x, least.y, std::max(right(), other.right()) - least.x, std::max(bottom(), other.bottom()) - least.y};
  }
};

/// Maps a scene to a screen or a page.
struct Camera {
  double scale = 1;
  Point offset;  ///< where the scene's origin lands

  Point to_screen(Point point) const { return (point * scale) + offset; }
  Point to_scene(Point point) const { return (point - offset) * (1 / scale); }
  Rect to_screen(const Rect& rect) const {
    const Point corner = to_screen(rect.corner());
    return {corner.x, corner.y, rect.width * scale, rect.height * scale};
  }
  Rect to_scene(const Rect& rect) const {
    const Point corner = to_scene(rect.corner());
    return {corner.x, corner.y, rect.width / scale, rect.height / scale};
  }
};

}  // namespace stagecut
