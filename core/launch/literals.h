#pragma once

#include "core/launch/settings.h"

// Values as text in the languages of trainers' settings, all of which start a comment with '#'.
namespace stagecut {

/// A string literal that means the same in Python, TOML and YAML.
std::string string_literal(std::string_view text);

/// `text` as comment lines, whatever it holds.
std::string comment_lines(std::string_view text);

/// "[1, 2, 3]".
std::string list_literal(const std::vector<int>& numbers);

/// A value in YAML, TOML or JSON. In TOML a list of lists has a line for each. `capital_switches` writes True and
/// False.
std::string value_literal(const SettingValue& value, Language language, bool capital_switches = false);

}  // namespace stagecut
