#include "core/launch/literals.h"

#include <fmt/core.h>

#include <utility>

#include "core/base/lists.h"
#include "core/base/text.h"

namespace stagecut {
namespace {

/// Control characters, and those that YAML takes for line ends.
bool breaks_text(char32_t c) {
  return c < ' ' || (c >= 0x7F && c <= 0x9F) || c == 0x2028 || c == 0x2029 || (c >= 0xFFFD && c <= 0xFFFF);
}

/// `text` with each character replaced by what `escape` gives for it, unless that is empty.
template <class Escape>
std::string with_escapes(std::string_view text, const Escape& escape) {
  std::string result;
  while (!text.empty()) {
    const std::string_view before = text;
    const std::string replacement = escape(take_code_point(text));
    result += replacement.empty() ? before.substr(0, before.size() - text.size()) : replacement;
  }
  return result;
}

}  // namespace

std::string string_literal(std::string_view text) {
  return '"' +
         with_escapes(text,
                      [](char32_t c) {
                        if (c == '"' || c == '\\') return std::string{'\\', static_cast<char>(c)};
                        return breaks_text(c) ? fmt::format("\\u{:04x}", static_cast<uint32_t>(c)) : "";
                      }) +
         '"';
}

std::string comment_lines(std::string_view text) {
  constexpr size_t kWidth = 100;
  const std::string plain = with_escapes(text, [](char32_t c) { return std::string(breaks_text(c) ? " " : ""); });
  std::string lines;
  std::string line = "#";
  for (const std::string_view word : split(plain, ' ')) {
    if (line.size() > 1 && line.size() + word.size() >= kWidth) lines += std::exchange(line, "#") + '\n';
    if (!word.empty()) line.append(" ").append(word);
  }
  return lines + line + '\n';
}

std::string list_literal(const std::vector<int>& numbers) {
  return '[' + join(mapped(numbers, [](int number) { return std::to_string(number); }), ", ") + ']';
}

std::string value_literal(const SettingValue& value, Language language, bool capital_switches) {
  using enum SettingValue::Kind;
  if (value.kind == Null) return "null";
  if (value.kind == Switch) return capital_switches ? capitalised(value.text) : value.text;
  if (value.kind == Text) return parse_real(value.text) ? value.text : string_literal(value.text);
  const Strings items =
      mapped(value.items, [&](const SettingValue& item) { return value_literal(item, language, capital_switches); });
  if (language == Language::Toml && !items.empty() && value.items[0].kind == List)
    return fmt::format("[\n    {},\n]", join(items, ",\n    "));
  return '[' + join(items, ", ") + ']';
}

}  // namespace stagecut
