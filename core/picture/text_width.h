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

/// The same for a path, whose end says most.
std::string elided_left(std::string_view text, Font font, double width);

/// Whether the text's first word is a unit of size or time.
bool starts_with_unit(std::string_view text);

/// Broken at spaces, but not between a number and its unit; or inside a word that is longer than a line, at its
/// punctuation if it has any. What does not fit in `most_lines` is elided.
Strings wrapped(std::string_view text, Font font, double width, int most_lines = 1000);

}  // namespace stagecut
