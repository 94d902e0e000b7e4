#include "core/write/svg.h"

#include <cmath>
#include <list>
#include <map>

#include "core/base/error.h"

namespace stagecut {
namespace {

/// Characters that XML forbids become U+FFFD.
std::string xml_text(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    const std::string_view rest = text;
    const char32_t code = take_code_point(text);
    if (code == '<') {
      result += "&lt;";
    } else if (code == '>') {
      result += "&gt;";
    } else if (code == '&') {
      result += "&amp;";
    } else if ((code < ' ' && code != '\n' && code != '\t') || (code >= 0xFFFD && code <= 0xFFFF)) {
      result += "\uFFFD";
    } else {
      result += rest.substr(0, rest.size() - text.size());
    }
  }
  return result;
}

/// Rounded to a tenth of a pixel, which prints short. Adding 0.0 turns a negative zero into "0".
double svg_number(double value) {
  return std::isfinite(value) ? (std::round(value * 10) / 10) + 0.0 : 0;
}

std::string svg_color(std::string_view attribute, Color color) {
  if (!color) return fmt::format(R"( {}="none")", attribute);
  std::string text = fmt::format(R"( {}="#{:02x}{:02x}{:02x}")", attribute, color.red, color.green, color.blue);
  if (color.alpha < 255) text += fmt::format(R"( {}-opacity="{:.2f}")", attribute, color.alpha / 255.0);
  return text;
}

std::string svg_paint(const Mark& mark) {
  std::string text = svg_color("fill", mark.fill);
  if (!mark.pen.color) return text;
  text += svg_color("stroke", mark.pen.color);
  if (mark.pen.width != 1) text += fmt::format(R"( stroke-width="{}")", svg_number(mark.pen.width));
  if (mark.pen.dashed)
    text += fmt::format(R"( stroke-dasharray="{} {}")", svg_number(4 * mark.pen.width), svg_number(2 * mark.pen.width));
  return text;
}

std::string svg_box(const Mark& mark) {
  const Rect& rect = mark.rect;
  if (!mark.fill && !mark.pen.color && mark.text.empty()) return {};
  std::string text =
      fmt::format(R"(<rect x="{}" y="{}" width="{}" height="{}")", svg_number(rect.x), svg_number(rect.y),
                  svg_number(std::max(rect.width, 0.0)), svg_number(std::max(rect.height, 0.0)));
  if (mark.radius > 0) text += fmt::format(R"( rx="{}")", svg_number(mark.radius));
  text += svg_paint(mark);
  if (mark.text.empty()) return text + "/>\n";
  return fmt::format("{}{}><title>{}</title></rect>\n", text, mark.fill ? "" : R"( pointer-events="all")",
                     xml_text(mark.text));
}

std::string svg_path(const Mark& mark) {
  if (mark.points.size() < 2) return {};
  std::string path = "M";
  for (size_t i = 0; i < mark.points.size(); ++i) {
    if (i > 0) path += i == 1 && mark.kind == MarkKind::Curve ? 'C' : ' ';
    path += fmt::format("{},{}", svg_number(mark.points[i].x), svg_number(mark.points[i].y));
  }
  return fmt::format("<path d=\"{}{}\"{}/>\n", path, mark.kind == MarkKind::Polygon ? "z" : "", svg_paint(mark));
}

std::string svg_text(const Mark& mark) {
  // Centred text labels a box, whose tooltip it should not hide.
  constexpr std::array<std::string_view, 3> kAnchors{"", R"( text-anchor="middle" pointer-events="none")",
                                                     R"( text-anchor="end")"};
  return fmt::format("<text x=\"{}\" y=\"{}\" font-size=\"{}\"{}{}{}{}>{}</text>\n", svg_number(mark.rect.x),
                     svg_number(mark.rect.y), svg_number(mark.font.size),
                     mark.font.bold ? R"( font-weight="bold")" : "", kAnchors[static_cast<int>(mark.align)],
                     svg_color("fill", mark.fill),
                     mark.text.find("  ") == std::string::npos ? "" : R"( xml:space="preserve")", xml_text(mark.text));
}

std::string svg_element(const Mark& mark) {
  switch (mark.kind) {
    case MarkKind::Box: return svg_box(mark);
    case MarkKind::Text: return svg_text(mark);
    default: return svg_path(mark);
  }
}

/// All that comes before the marks.
std::string svg_opening(Size size, std::string_view title, Color background, std::string_view plan) {
  const double width = std::ceil(size.width);
  const double height = std::ceil(size.height);
  // Browsers apply a media rule, while other renderers ignore it. So it holds what only browsers can take: a list of
  // font families, which Qt would read as one name, and the full size of a picture that is too large for librsvg.
  constexpr double kLargestSide = 32'000;
  const double shrink = std::min(1.0, kLargestSide / std::max({width, height, 1.0}));
  const std::string full_size =
      shrink < 1 ? fmt::format(":root[viewBox='0 0 {0} {1}']{{width:{0}px;height:{1}px}}", width, height) : "";
  std::string svg = fmt::format(
      "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
      "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{}\" height=\"{}\" viewBox=\"0 0 {} {}\" "
      "font-family=\"Arial\">\n"
      "<title>{}</title>\n"
      "<style>@media all{{svg{{font-family:Arial,'Liberation Sans',Helvetica,sans-serif}}{}}}</style>\n",
      std::ceil(width * shrink), std::ceil(height * shrink), width, height, xml_text(title), full_size);
  if (!plan.empty()) svg += fmt::format("<metadata id=\"stagecut-plan\">{}</metadata>\n", xml_text(plan));
  return svg + svg_box({.fill = background, .rect = {0, 0, width, height}});
}

/// An element of a film, and the frames in which it is seen.
struct Appearance {
  std::string element;
  int first = 0;
  int last = 0;
};

/// Stores each element once for as long as it stays from frame to frame. All frames share one list, which must keep
/// each frame's order from back to front. So an element of the last frame is reused only if it lay after the one that
/// was reused before it. Any other is inserted as a new one, right after the element that precedes it in this frame.
class Film {
 public:
  void add_frame(const Drawing& drawing) {
    std::map<std::string_view, Seen> now;
    auto next = appearances_.begin();
    int last_kept = -1;
    int place = 0;
    for (const Mark& mark : drawing.marks) {
      std::string element = svg_element(mark);
      const auto known = before_.find(element);
      const bool stays = known != before_.end() && known->second.place > last_kept;
      if (stays) last_kept = known->second.place;
      const auto entry = stays ? known->second.entry : appearances_.insert(next, {std::move(element), frames_});
      entry->last = frames_;
      now.try_emplace(entry->element, Seen{entry, place++});
      next = std::next(entry);
    }
    before_ = std::move(now);
    ++frames_;
  }

  /// Neighbours that come and go together share one animation.
  std::string elements(double seconds) const {
    std::string svg;
    for (auto entry = appearances_.begin(); entry != appearances_.end();) {
      const int first = entry->first;
      const int last = entry->last;
      std::string group;
      for (; entry != appearances_.end() && entry->first == first && entry->last == last; ++entry)
        group += entry->element;
      if (first == 0 && last == frames_ - 1) {
        svg += group;
        continue;
      }
      svg +=
          fmt::format(R"(<g{}><animate attributeName="display" values="none;inline;none" keyTimes="0;{:.4g};{:.4g}" )"
                      R"(calcMode="discrete" dur="{:g}s" repeatCount="indefinite"/>{}</g>)",
                      last == frames_ - 1 ? "" : R"( display="none")", 1.0 * first / frames_, (last + 1.0) / frames_,
                      seconds, group);
    }
    return svg;
  }

 private:
  struct Seen {
    std::list<Appearance>::iterator entry;
    int place = 0;  ///< in its frame
  };

  std::list<Appearance> appearances_;
  std::map<std::string_view, Seen> before_;  ///< the last frame's elements
  int frames_ = 0;
};

}  // namespace

std::string to_svg(const Drawing& drawing, std::string_view title, Color background, std::string_view plan) {
  std::string svg = svg_opening(drawing.size, title, background, plan);
  for (const Mark& mark : drawing.marks) svg += svg_element(mark);
  return svg + "</svg>\n";
}

std::string to_animated_svg(int count, const std::function<Drawing(int)>& frame, double seconds, std::string_view title,
                            Color background) {
  Film film;
  Size size;
  for (int number = 0; number < count; ++number) {
    const Drawing drawing = frame(number);
    film.add_frame(drawing);
    size = drawing.size;
  }
  return svg_opening(size, title, background, {}) + film.elements(seconds) + "</svg>\n";
}

}  // namespace stagecut
