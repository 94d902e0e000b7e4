#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

// Text helpers. None of them follows the locale.
namespace stagecut {

using Strings = std::vector<std::string>;

constexpr bool is_digit(char c) {
  return c >= '0' && c <= '9';
}
bool is_number(std::string_view text);  ///< one or more digits and nothing else

std::string lower(std::string_view text);
std::string upper(std::string_view text);
std::string capitalised(std::string_view text);  ///< only its first letter changes
std::string_view trim(std::string_view text);
/// Empty parts are kept, so there is always at least one. The parts point into `text`.
std::vector<std::string_view> split(std::string_view text, char separator);
std::string join(std::span<const std::string> parts, std::string_view separator);
/// `from` must not be empty.
std::string replace_all(std::string_view text, std::string_view from, std::string_view to);

/// Whether `pattern` spells all of `text`, where `*` stands for any run of characters.
bool matches_glob(std::string_view pattern, std::string_view text);

/// Whether any of some patterns, which blanks separate, spells the name.
bool matches_any(std::string_view patterns, std::string_view name);

/// The whole text as a number, spaces aside.
std::optional<int64_t> parse_integer(std::string_view text);
std::optional<double> parse_real(std::string_view text);  ///< finite

/// "; did you mean 'x'?" if one of `known` is close to `word`, else nothing.
std::string did_you_mean(std::string_view word, std::span<const std::string> known);

/// Whether `word` differs from `known` by so few letters that it is far likelier a slip than another name. Stricter
/// than did_you_mean, for words that may well be right.
bool is_misspelling(std::string_view word, std::string_view known);

/// "1 layer", "3 layers", "2 micro-batches".
std::string counted(int64_t count, std::string_view noun);

/// "a, b and c"; past `most` items, "a, b and 7 more".
std::string listed(std::span<const std::string> items, int most = 4, std::string_view conjunction = "and");

/// Ascending numbers as "0-3, 8, 10-11".
std::string as_ranges(std::span<const int> numbers);

/// Removes and returns the first code point of UTF-8 text, which must not be empty. A malformed byte gives U+FFFD.
char32_t take_code_point(std::string_view& text);

/// Valid UTF-8 in which every control character, line ends included, has become U+FFFD.
std::string printable(std::string_view text);

}  // namespace stagecut
