#pragma once

#include <string>
#include <vector>

#include "core/picture/geometry.h"
#include "core/picture/palette.h"
#include "core/picture/text_width.h"

namespace stagecut {

struct Pen {
  Color color;
  double width = 1;
  bool dashed = false;
};

enum class Align : uint8_t { Left, Centre, Right };

struct TextStyle {
  Color color;
  Font font;
  Align align = Align::Left;
};

enum class MarkKind : uint8_t { Box, Line, Curve, Polygon, Text };

/// One shape of a drawing.
struct Mark {
  MarkKind kind = MarkKind::Box;
  Align align = Align::Left;
  Color fill;
  int tag = -1;  ///< what a click on it stands for
  Pen pen;
  Rect rect;  ///< a text has only the corner: its anchor, on the baseline
  double radius = 0;
  Font font;
  std::vector<Point> points;  ///< for a curve, its start and then three for each cubic segment
  std::string text;           ///< for a box, its tooltip
};

/// Shapes from back to front. The window and the SVG writer both render these, so a report shows what the screen
/// showed.
struct Drawing {
  Size size;
  std::vector<Mark> marks;

  Mark& box(const Rect& rect, Color fill, const Pen& pen = {}, double radius = 0);
  Mark& line(std::vector<Point> points, const Pen& pen);
  Mark& curve(std::vector<Point> points, const Pen& pen);
  void polygon(std::vector<Point> points, Color fill);

  /// `at.y` is the middle of the line. Returns the text's width.
  double text(Point at, std::string content, const TextStyle& style);

  /// Lines of text from `corner` down. Returns their height.
  double paragraph(Point corner, double width, std::string_view content, const TextStyle& style);

  /// A triangle that ends at `tip`, pointing away from `from`.
  void arrowhead(Point from, Point tip, Color color, double length = 6);

  void padlock(Point centre, Color color);

  /// Text in a rounded frame.
  Mark& pill(Point centre, const std::string& content, const TextStyle& style, Color fill, const Pen& pen);

  /// A swatch and its meaning. Returns the x at which the next may start.
  double legend(Point at, Color color, const std::string& meaning, Color ink);

  /// Puts another drawing's marks on top, moved and scaled. It leaves `size` as it is.
  void add(Drawing other, const Camera& camera);
  void add(Drawing other, Point offset) { add(std::move(other), Camera{.offset = offset}); }

  /// The frontmost box there that has a tooltip or a tag, or null.
  const Mark* mark_at(Point point) const;

  /// The nearest line or curve within `reach` that has a tag, or null.
  const Mark* path_near(Point point, double reach) const;
};

Size pill_size(std::string_view content, Font font);

/// The point at `share` of a curve, from 0 to 1. Each cubic segment takes an equal share, whatever its length.
Point point_on_curve(const std::vector<Point>& curve, double share);

/// The step between about `count` round ticks over `span`: 1, 2 or 5 times a power of ten.
double tick_step(double span, double count);

}  // namespace stagecut
