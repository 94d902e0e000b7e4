#pragma once

#include "core/launch/edit.h"

namespace stagecut {

/// A proposal to replace a span of the text. It may well be wrong: `with_change` checks it by reading the result.
struct Edit {
  Span replaced;
  std::string text;
};

/// The proposals for a script, the neatest first. `old` is the setting as it stands, or null if it is not there.
std::vector<Edit> shell_edits(std::string_view text, const Settings& settings, const Setting* old, const Change& change,
                              const std::string& near);

/// The same for YAML, TOML and JSON.
std::vector<Edit> key_edits(std::string_view text, const Settings& settings, const Setting* old, const Change& change);

/// Whether the change takes the setting out of the text.
bool removes(const Change& change, Language language, const Setting* old);

/// The line around an offset, without its line end.
Span line_around(std::string_view text, int at);
std::string_view text_in(std::string_view text, Span span);
/// The blanks before an offset, if nothing else is before it on its line.
std::optional<std::string_view> indent_before(std::string_view text, int at);

}  // namespace stagecut
