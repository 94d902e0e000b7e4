#include "core/plan/layer_split.h"

#include <numeric>

#include "core/base/error.h"
#include "core/base/limits.h"
#include "core/base/lists.h"
#include "core/base/text.h"

namespace stagecut {
namespace {

constexpr int64_t kLongestLayout = 1'000'000;

/// `unit` as often as a "*n" at the front of `rest` says, which is consumed.
std::string repeated_unit(std::string_view unit, std::string_view& rest) {
  if (!rest.starts_with('*')) return std::string(unit);
  const std::string_view digits = rest.substr(1, rest.find_first_not_of("0123456789", 1) - 1);
  const auto count = parse_integer(digits);
  if (!count) fail("a '*' in the layout needs a number after it");
  if (*count > kLongestLayout / std::max(length(unit), 1))
    fail("the layout repeats something {} times, which is too many", *count);
  rest.remove_prefix(digits.size() + 1);
  std::string text;
  for (int64_t i = 0; i < *count; ++i) text += unit;
  return text;
}

/// A layout with its repeats written out.
std::string expanded_layout(std::string_view rest) {
  std::string text;
  std::optional<size_t> group;
  while (!rest.empty()) {
    const std::string_view before = rest;
    const char32_t c = take_code_point(rest);
    const std::string_view symbol = before.substr(0, before.size() - rest.size());
    if (c == '(' && !group) {
      group = text.size();
    } else if (c == ')' && group) {
      text.replace(*group, std::string::npos, repeated_unit(text.substr(*group), rest));
      group.reset();
    } else if (contains(std::u32string_view(U"EtmL|"), c)) {
      text += repeated_unit(symbol, rest);
    } else if (c == '(' || c == ')') {
      fail("the layout's brackets must pair up, and cannot nest");
    } else if (c != ',') {
      fail(
          "'{}' has no meaning in a layout, which is made of E (embedding), t (layer), m (multi-token prediction), L "
          "(loss), |, (...) and *n",
          printable(symbol));
    }
    if (length(text) > kLongestLayout) fail("the layout has more than {} entries", kLongestLayout);
  }
  if (group) fail("a '(' in the layout is never closed");
  return text;
}

LayerSplit parse_layout(std::string_view text) {
  const std::string layout = expanded_layout(text);
  if (!layout.starts_with('E') || std::ranges::count(layout, 'E') > 1)
    fail("a layout has exactly one E, the embedding, and it comes first");
  if (layout.ends_with("L|")) fail("the '|' at the end of the layout adds an empty stage after the loss");
  if (!layout.ends_with('L') || std::ranges::count(layout, 'L') > 1)
    fail("a layout has exactly one L, the head and loss, and it comes last");
  if (const auto count = std::ranges::count(layout, 'm'); count > 1)
    fail("the layout has {} multi-token-prediction layers (m), but only one can be added", count);
  if (layout.find('t', layout.find('m')) != std::string::npos) fail("the m of a layout must come after every t");
  LayerSplit result;
  for (const std::string_view piece : split(layout, '|')) {
    if (contains(piece, 'm')) result.mtp_piece = length(result.counts);
    result.counts.push_back(static_cast<int>(std::ranges::count(piece, 't')));
  }
  return result;
}

LayerSplit parse_counts(std::string text) {
  std::ranges::replace_if(text, [](char c) { return contains(std::string_view(",;|[]()\t\r\n"), c); }, ' ');
  LayerSplit result;
  for (const std::string_view word : split(text, ' ')) {
    if (word.empty()) continue;
    const auto count = parse_integer(word);
    if (!count || *count < 0 || *count > limits::kNodes)
      fail("'{}' is not a number of layers; write counts such as 7,9,9,7, or a Megatron layout", printable(word));
    result.counts.push_back(static_cast<int>(*count));
  }
  if (result.counts.empty()) fail("no layer counts are given; write them as 7,9,9,7");
  if (std::accumulate(result.counts.begin(), result.counts.end(), int64_t{0}) > limits::kNodes)
    fail("the counts add up to more than {} layers", limits::kNodes);
  return result;
}

std::string layout_of_piece(const LayerSplit& split, int piece) {
  const int count = split.counts[piece];
  return fmt::format("{}{}{}{}", piece == 0 ? "E" : "",
                     count > 2 ? fmt::format("t*{}", count) : std::string(count, 't'),
                     split.mtp_piece == piece ? "m" : "", piece == length(split.counts) - 1 ? "L" : "|");
}

}  // namespace

LayerSplit parse_layer_split(std::string_view text) {
  // A layout that was copied from a launch script still has the shell's quotes or backslashes.
  std::string bare(text);
  std::erase_if(bare, [](char c) { return c == '"' || c == '\'' || c == '\\'; });
  const bool is_layout = bare.find_first_of("EtmL") != std::string::npos;
  if (is_layout) std::erase_if(bare, [](char c) { return contains(std::string_view(" \t\r\n"), c); });
  LayerSplit result = is_layout ? parse_layout(bare) : parse_counts(bare);
  if (length(result.counts) > limits::kPieces)
    fail("there can be at most {} pieces, not {}", limits::kPieces, result.counts.size());
  return result;
}

std::string layout_string(const LayerSplit& split) {
  const Strings pieces =
      mapped(indices(length(split.counts)), [&](int piece) { return layout_of_piece(split, piece); });
  std::string layout;
  for (auto run = pieces.begin(); run != pieces.end();) {
    const auto end = std::find_if(run, pieces.end(), [&](const std::string& piece) { return piece != *run; });
    layout += end - run == 1 ? *run : fmt::format("({})*{},", *run, end - run);
    run = end;
  }
  return layout;
}

}  // namespace stagecut
