#pragma once

#include "core/shell/variables.h"

namespace stagecut::shell {

/// Whether a command succeeds.
struct Truth {
  bool holds = true;
  Doubt doubt = kCertain;  ///< with one, `holds` means nothing

  bool is_surely(bool value) const { return doubt == kCertain && holds == value; }
  Truth negated() const { return {!holds, doubt}; }
};

/// And and or, which are certain if one side settles them, whatever the other's doubt.
Truth both_hold(Truth first, Truth second, Doubts& doubts);
Truth either_holds(Truth first, Truth second, Doubts& doubts);

/// Whether a word of a `case` or of [[ ]] matches a pattern.
Truth matches(const Text& text, const Text& pattern, Doubts& doubts);

/// The arguments of `test`, or the inside of [ ], or of [[ ]] if `has_patterns`. Nothing is known of files. A variable
/// that the script never sets counts as empty for -z and -n.
Truth test(const std::vector<Text>& words, bool has_patterns, Variables& variables);

}  // namespace stagecut::shell
