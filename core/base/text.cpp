#include "core/base/text.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>
#include <utility>

#include "core/base/lists.h"

namespace stagecut {
namespace {

constexpr char32_t kReplacement = 0xFFFD;

template <class Number>
std::optional<Number> parse_whole(std::string_view text) {
  text = trim(text);
  if (text.starts_with('+')) text.remove_prefix(1);
  Number value{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc() || end != text.end()) return std::nullopt;
  return value;
}

/// The fewest insertions, deletions, replacements and swaps of neighbours that turn `a` into `b`. row[j] is the
/// distance from the first i letters of `a` to the first j of `b`.
int edit_distance(std::string_view a, std::string_view b) {
  std::vector<int> row = indices(length(b) + 1);
  std::vector<int> above = row;
  for (int i = 1; i <= length(a); ++i) {
    const std::vector<int> two_above = std::exchange(above, row);
    row[0] = i;
    for (int j = 1; j <= length(b); ++j) {
      row[j] = std::min({above[j] + 1, row[j - 1] + 1, above[j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
        row[j] = std::min(row[j], two_above[j - 2] + 1);
    }
  }
  return row.back();
}

}  // namespace

bool is_number(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, is_digit);
}

std::string upper(std::string_view text) {
  std::string result(text);
  for (char& c : result) {
    if (c >= 'a' && c <= 'z') c = static_cast<char>(c - 'a' + 'A');
  }
  return result;
}

std::string lower(std::string_view text) {
  std::string result(text);
  for (char& c : result) {
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  }
  return result;
}

std::string capitalised(std::string_view text) {
  std::string result(text);
  if (!result.empty() && result[0] >= 'a' && result[0] <= 'z') result[0] = static_cast<char>(result[0] - 'a' + 'A');
  return result;
}

std::string_view trim(std::string_view text) {
  const size_t first = text.find_first_not_of(" \t\r\n");
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(" \t\r\n") - first + 1);
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (size_t end = text.find(separator); end != std::string_view::npos; end = text.find(separator)) {
    parts.push_back(text.substr(0, end));
    text.remove_prefix(end + 1);
  }
  parts.push_back(text);
  return parts;
}

std::string join(std::span<const std::string> parts, std::string_view separator) {
  std::string result;
  for (int i = 0; i < length(parts); ++i) result.append(i > 0 ? separator : "").append(parts[i]);
  return result;
}

std::string replace_all(std::string_view text, std::string_view from, std::string_view to) {
  std::string result;
  for (size_t at = text.find(from); at != std::string_view::npos; at = text.find(from)) {
    result.append(text.substr(0, at)).append(to);
    text.remove_prefix(at + from.size());
  }
  return result.append(text);
}

bool matches_glob(std::string_view pattern, std::string_view text) {
  const auto parts = split(pattern, '*');
  if (parts.size() == 1) return pattern == text;
  if (!text.starts_with(parts.front())) return false;
  text.remove_prefix(parts.front().size());
  for (int i = 1; i + 1 < length(parts); ++i) {
    const size_t at = text.find(parts[i]);
    if (at == std::string_view::npos) return false;
    text.remove_prefix(at + parts[i].size());
  }
  return text.ends_with(parts.back());
}

bool matches_any(std::string_view patterns, std::string_view name) {
  return std::ranges::any_of(split(patterns, ' '), [&](std::string_view each) { return matches_glob(each, name); });
}

std::optional<int64_t> parse_integer(std::string_view text) {
  return parse_whole<int64_t>(text);
}

std::optional<double> parse_real(std::string_view text) {
  const auto value = parse_whole<double>(text);
  return value && std::isfinite(*value) ? value : std::nullopt;
}

std::string did_you_mean(std::string_view word, std::span<const std::string> known) {
  constexpr int kLongestCompared = 200;
  if (length(word) > kLongestCompared) return "";
  const std::string wanted = lower(word);
  // About one slip in three letters is allowed, from 1 to 4; tuned. `best` is the least distance that is too far.
  int best = std::clamp((length(word) + 1) / 3, 1, 4) + 1;
  std::string hint;
  for (const std::string& candidate : known) {
    if (candidate.empty() || std::abs(length(candidate) - length(word)) >= best) continue;
    if (const int distance = edit_distance(wanted, lower(candidate)); distance < best) {
      best = distance;
      hint = fmt::format("; did you mean '{}'?", candidate);
    }
  }
  return hint;
}

bool is_misspelling(std::string_view word, std::string_view known) {
  // One slip is allowed from five letters on, and one more for every sixteen; tuned on the trainers' own names.
  const int most = length(known) < 5 ? 0 : 1 + (length(known) / 16);
  return word != known && std::abs(length(word) - length(known)) <= most && edit_distance(word, known) <= most;
}

std::string counted(int64_t count, std::string_view noun) {
  if (count == 1) return fmt::format("1 {}", noun);
  return fmt::format("{} {}{}", count, noun, noun.ends_with("ch") || noun.ends_with('s') ? "es" : "s");
}

std::string listed(std::span<const std::string> items, int most, std::string_view conjunction) {
  if (length(items) <= 1) return join(items, "");
  if (length(items) > most) return fmt::format("{} and {} more", join(items.first(most), ", "), length(items) - most);
  return fmt::format("{} {} {}", join(items.first(items.size() - 1), ", "), conjunction, items.back());
}

std::string as_ranges(std::span<const int> numbers) {
  Strings parts;
  for (int first = 0, last = 0; first < length(numbers); first = ++last) {
    while (last + 1 < length(numbers) && numbers[last + 1] == numbers[last] + 1) ++last;
    parts.push_back(last == first ? std::to_string(numbers[first])
                                  : fmt::format("{}-{}", numbers[first], numbers[last]));
  }
  return join(parts, ", ");
}

char32_t take_code_point(std::string_view& text) {
  const auto lead = static_cast<unsigned char>(text.front());
  const std::string_view whole = text;
  text.remove_prefix(1);
  const int size = std::countl_one(lead);
  if (size == 0) return lead;
  if (size == 1 || size > 4 || size > length(whole)) return kReplacement;
  char32_t point = lead & (0x7FU >> size);
  for (const unsigned char next : whole.substr(1, size - 1)) {
    if (std::countl_one(next) != 1) return kReplacement;
    point = (point << 6U) | (next & 0x3FU);
  }
  // A code point must use its shortest form: from 2^7 on for two bytes, 2^11 for three and 2^16 for four.
  const char32_t least = size == 2 ? 0x80 : 1U << ((5 * size) - 4);
  if (point < least || point > 0x10FFFF || (point >= 0xD800 && point <= 0xDFFF)) return kReplacement;
  text = whole.substr(size);
  return point;
}

std::string printable(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    const std::string_view before = text;
    const char32_t point = take_code_point(text);
    const bool control = point < 0x20 || (point >= 0x7F && point < 0xA0) || (point >= kReplacement && point <= 0xFFFF);
    result += control ? "\uFFFD" : before.substr(0, before.size() - text.size());
  }
  return result;
}

}  // namespace stagecut
