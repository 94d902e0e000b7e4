#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "core/base/text.h"

// Follows a shell script as far as that is possible without running anything.
namespace stagecut::shell {

/// Why some text cannot be known: an index into Doubts.
using Doubt = uint16_t;
inline constexpr Doubt kCertain = 0;

/// Stands for text that cannot be known, such as a command's output.
inline constexpr char kHole = '\x1A';

/// A byte that remembers where it was written, so that a value can be changed at its source.
struct Letter {
  char c = 0;
  bool quoted = false;  ///< and so no wildcard
  Doubt doubt = kCertain;
  int32_t origin = -1;  ///< its offset in the script, if it was written there
};

using Text = std::vector<Letter>;

/// Text that was not written in the script.
Text text_of(std::string_view plain);
/// The script itself, with each letter's offset as its origin.
Text located(std::string_view script);
/// One kHole, in place of a text of any length.
Text hole(Doubt doubt);

/// The letters alone.
std::string spelling(const Text& text);
bool is_certain(const Text& text);
Text slice(const Text& text, size_t first, size_t count = std::string::npos);
Text joined(const std::vector<Text>& parts, std::string_view separator);

/// Whether a pattern with `*`, `?` and `[...]` spells all of `text`.
bool matches_pattern(const Text& pattern, const std::string& text);

bool is_name_letter(char c);
bool is_blank(char c);

/// For each doubt, the variables that the user would have to give to settle it. Equal sets of names are one doubt.
class Doubts {
 public:
  /// The doubt for these variables. Without any it is still a doubt, as for a command's output.
  Doubt about(Strings names);
  /// The doubt of something that depends on both.
  Doubt both(Doubt first, Doubt second);
  /// The doubts of all its letters together, or kCertain.
  Doubt in(const Text& text);

  const Strings& names(Doubt doubt) const { return names_[doubt]; }
  Strings names_in(const Text& text) const;

 private:
  std::vector<Strings> names_{1};
  std::map<Strings, Doubt> known_;
};

}  // namespace stagecut::shell
