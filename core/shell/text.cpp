#include "core/shell/text.h"

#include <fnmatch.h>

#include <limits>

#include "core/base/error.h"
#include "core/base/lists.h"

namespace stagecut::shell {

Text text_of(std::string_view plain) {
  return mapped(plain, [](char c) { return Letter{.c = c}; });
}

Text located(std::string_view script) {
  Text text = text_of(script);
  for (int at = 0; at < length(text); ++at) text[at].origin = at;
  return text;
}

Text hole(Doubt doubt) {
  return {{.c = kHole, .doubt = doubt}};
}

std::string spelling(const Text& text) {
  std::string plain;
  for (const Letter& letter : text) plain += letter.c;
  return plain;
}

bool is_certain(const Text& text) {
  return std::ranges::all_of(text, [](const Letter& letter) { return letter.doubt == kCertain; });
}

Text slice(const Text& text, size_t first, size_t count) {
  const auto rest = std::span(text).subspan(std::min(first, text.size()));
  const auto part = rest.first(std::min(count, rest.size()));
  return {part.begin(), part.end()};
}

Text joined(const std::vector<Text>& parts, std::string_view separator) {
  Text whole;
  for (const Text& part : parts) {
    if (&part != parts.data()) append(whole, text_of(separator));
    append(whole, part);
  }
  return whole;
}

bool matches_pattern(const Text& pattern, const std::string& text) {
  std::string escaped;
  for (const Letter& letter : pattern) {
    if (letter.quoted) escaped += '\\';
    escaped += letter.c;
  }
  return fnmatch(escaped.c_str(), text.c_str(), 0) == 0;
}

bool is_name_letter(char c) {
  return c == '_' || is_digit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

bool is_blank(char c) {
  return c == ' ' || c == '\t' || c == '\n';
}

Doubt Doubts::about(Strings names) {
  constexpr size_t kMostNames = 16;  // the rest are asked for once these are answered
  sort_unique(names);
  if (names.size() > kMostNames) names.resize(kMostNames);
  if (names_.size() > std::numeric_limits<Doubt>::max()) fail("it has too many values that cannot be known");
  const auto [entry, is_new] = known_.try_emplace(names, static_cast<Doubt>(names_.size()));
  if (is_new) names_.push_back(std::move(names));
  return entry->second;
}

Doubt Doubts::both(Doubt first, Doubt second) {
  if (first == kCertain || first == second) return second;
  if (second == kCertain) return first;
  Strings all = names_[first];
  append(all, names_[second]);
  return about(std::move(all));
}

Doubt Doubts::in(const Text& text) {
  return is_certain(text) ? kCertain : about(names_in(text));
}

Strings Doubts::names_in(const Text& text) const {
  Strings all;
  Doubt last = kCertain;
  for (const Letter& letter : text) {
    if (letter.doubt != last) append(all, names_[letter.doubt]);
    last = letter.doubt;
  }
  sort_unique(all);
  return all;
}

}  // namespace stagecut::shell
