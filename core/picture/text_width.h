#pragma once

#include <string>
#include <string_view>

#include "core/base/text.h"

/// Text is measured from a table, so that pictures need no display and are the same on every machine.
namespace stagecut {

/// Liberation Sans, Arial and Helvetica all have the same widths.
struct Font {
  double size = 12;
  bool bold = false;
};

double text_width(std::string_view text, Font font);

/// The text, with an ellipsis for its end if it is too wide.
std::string elided(std::string_view text, Font font, double width);

/// The same with the ellipsis at the start, for a path, whose end says most.
std::string elided_left(std::string_view text, Font font, double width);

/// Whether the text's first word is a unit of size or time.
bool starts_with_unit(std::string_view text);

/// The text as lines of at most `width`. It breaks at spaces, but not between a number and its unit. A word longer than
/// a line breaks at its punctuation, or else anywhere. What does not fit in `most_lines` is elided.
Strings wrapped(std::string_view text, Font font, double width, int most_lines = 1000);

}  // namespace stagecut
