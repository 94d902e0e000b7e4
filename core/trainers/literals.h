#pragma once

#include <string>
#include <string_view>
#include <vector>

/// Values as text in the languages of trainers' settings, all of which start a comment with '#'.
namespace stagecut {

/// A string literal that means the same in Python, TOML and YAML.
std::string string_literal(std::string_view text);

/// `text` as comment lines, whatever it holds.
std::string comment_lines(std::string_view text);

/// "[1, 2, 3]".
std::string list_literal(const std::vector<int>& numbers);

}  // namespace stagecut
