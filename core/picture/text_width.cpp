#include "core/picture/text_width.h"

#include <algorithm>
#include <array>
#include <vector>

namespace stagecut {
namespace {

// The advances of the printable ASCII characters, in thousandths of the font's size.
constexpr std::array<int16_t, 95> kRegularAdvances{
    278, 278, 355, 556, 556, 889, 667, 191, 333, 333, 389, 584, 278, 333,  278, 278, 556, 556, 556,
    556, 556, 556, 556, 556, 556, 556, 278, 278, 584, 584, 584, 556, 1015, 667, 667, 722, 722, 667,
    611, 778, 722, 278, 500, 667, 556, 833, 722, 778, 667, 778, 722, 667,  611, 722, 667, 944, 667,
    667, 611, 278, 278, 278, 469, 556, 333, 556, 556, 500, 556, 556, 278,  556, 556, 222, 222, 500,
    222, 833, 556, 556, 556, 556, 333, 500, 278, 556, 500, 722, 500, 500,  500, 334, 260, 334, 584};
constexpr std::array<int16_t, 95> kBoldAdvances{
    278, 333, 474, 556, 556, 889, 722, 238, 333, 333, 389, 584, 278, 333, 278, 278, 556, 556, 556,
    556, 556, 556, 556, 556, 556, 556, 333, 333, 584, 584, 584, 611, 975, 722, 722, 722, 722, 667,
    611, 778, 722, 278, 556, 722, 611, 833, 722, 778, 667, 778, 722, 667, 611, 722, 667, 944, 667,
    667, 611, 333, 278, 333, 584, 556, 333, 556, 611, 556, 611, 556, 333, 611, 611, 278, 278, 556,
    278, 889, 611, 611, 611, 611, 389, 556, 333, 611, 556, 778, 556, 556, 500, 389, 280, 389, 584};

/// Outside ASCII it errs on the wide side.
double advance_of(char32_t code, Font font) {
  int advance = code < 0x2000 ? 720 : 1000;
  if (code >= ' ' && code <= '~') advance = (font.bold ? kBoldAdvances : kRegularAdvances)[code - ' '];
  if (code == U'·') advance = 333;
  if (code == U'×') advance = 584;
  return advance * font.size / 1000;
}

/// The length in bytes of the longest start of the text that fits.
size_t fitting_bytes(std::string_view text, Font font, double width) {
  std::string_view rest = text;
  for (size_t taken = 0; !rest.empty(); taken = text.size() - rest.size()) {
    width -= advance_of(take_code_point(rest), font);
    if (width < 0) return taken;
  }
  return text.size();
}

/// The last space up to `end` at which a line may break, or 0.
size_t last_break(std::string_view text, size_t end) {
  for (size_t at = end; at > 0; --at) {
    if (text[at] == ' ' && !(is_digit(text[at - 1]) && starts_with_unit(text.substr(at + 1)))) return at;
  }
  return 0;
}

}  // namespace

double text_width(std::string_view text, Font font) {
  double width = 0;
  while (!text.empty()) width += advance_of(take_code_point(text), font);
  return width;
}

std::string elided(std::string_view text, Font font, double width) {
  if (text_width(text, font) <= width) return std::string(text);
  if (width < font.size) return {};
  return std::string(text.substr(0, fitting_bytes(text, font, width - font.size))) + "…";
}

std::string elided_left(std::string_view text, Font font, double width) {
  double excess = text_width(text, font) - width;
  if (excess <= 0) return std::string(text);
  if (width < font.size) return {};
  for (excess += font.size; excess > 0 && !text.empty();) excess -= advance_of(take_code_point(text), font);
  return "…" + std::string(text);
}

bool starts_with_unit(std::string_view text) {
  constexpr std::array<std::string_view, 9> kUnits{"B", "KiB", "MiB", "GiB", "TiB", "s", "ms", "µs", "ns"};
  return std::ranges::count(kUnits, text.substr(0, text.find_first_of(" .,:;)"))) > 0;
}

Strings wrapped(std::string_view text, Font font, double width, int most_lines) {
  Strings lines;
  for (; !text.empty(); --most_lines) {
    if (most_lines <= 1) {
      lines.push_back(elided(text, font, width));
      break;
    }
    size_t end = fitting_bytes(text, font, std::max(width, 1.1 * font.size));
    if (end < text.size()) {
      const size_t mark = text.substr(0, end).find_last_of("./,_");
      if (const size_t space = last_break(text, end); space > 0) {
        end = space;
      } else if (mark != std::string_view::npos && mark > end / 3) {
        end = mark + 1;
      }
    }
    lines.emplace_back(text.substr(0, end));
    text = trim(text.substr(end));
  }
  return lines;
}

}  // namespace stagecut
