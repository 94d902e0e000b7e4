#include <nlohmann/json.hpp>

#include "core/base/error.h"
#include "core/base/lists.h"
#include "core/launch/languages.h"

namespace stagecut {
namespace {

/// A name, a number, the content of a string, or one mark.
struct PythonToken {
  std::string text;
  int line = 0;
  bool is_string = false;

  bool is(std::string_view marks) const { return !is_string && text.size() == 1 && contains(marks, text[0]); }
};

using PythonTokens = std::span<const PythonToken>;

constexpr std::string_view kPythonMarks = "[]{}(),:=;";
constexpr std::string_view kPythonGaps = " \t\n\\";

/// A name takes in the subscripts of `net.layers[3].mlp`.
size_t name_length(std::string_view text) {
  size_t at = 1;
  for (; at < text.size() && !contains(kPythonGaps, text[at]) && text[at] != '"' && text[at] != '\''; ++at) {
    const size_t close = text[at] == '[' ? text.substr(at, 32).find("].") : std::string_view::npos;
    if (close != std::string_view::npos) {
      at += close;
    } else if (contains(kPythonMarks, text[at])) {
      break;
    }
  }
  return at;
}

/// What the escape at the start of `text` stands for. It leaves `text` at the escape's last letter.
std::string take_escape(std::string_view& text) {
  constexpr size_t kUnicodeLength = 6;
  const std::string_view escape = text.substr(0, text[1] == 'u' ? kUnicodeLength : 2);
  const nlohmann::json meant = nlohmann::json::parse('"' + std::string(escape) + '"', nullptr, false);
  text.remove_prefix(meant.is_string() ? escape.size() - 1 : 1);
  return meant.is_string() ? meant.get<std::string>() : std::string(1, text[0]);
}

/// A string in single quotes that is not closed ends with its line.
std::string take_string(std::string_view& text) {
  const std::string quotes(text.starts_with(std::string(3, text[0])) ? 3 : 1, text[0]);
  std::string content;
  text.remove_prefix(quotes.size());
  for (; !text.empty() && !text.starts_with(quotes) && (quotes.size() > 1 || text[0] != '\n'); text.remove_prefix(1)) {
    content += text[0] == '\\' && text.size() > 1 ? take_escape(text) : std::string(1, text[0]);
  }
  if (text.starts_with(quotes)) text.remove_prefix(quotes.size());
  return content;
}

std::vector<PythonToken> tokens_of(std::string_view text) {
  std::vector<PythonToken> tokens;
  for (int line = 1; !text.empty();) {
    const std::string_view before = text;
    if (text[0] == '#') {
      text.remove_prefix(std::min(text.find('\n'), text.size()));
    } else if (text[0] == '"' || text[0] == '\'') {
      tokens.push_back({take_string(text), line, true});
    } else if (contains(kPythonGaps, text[0])) {
      text.remove_prefix(1);
    } else {
      tokens.push_back({std::string(text.substr(0, contains(kPythonMarks, text[0]) ? 1 : name_length(text))), line});
      text.remove_prefix(tokens.back().text.size());
    }
    line += static_cast<int>(std::ranges::count(before.substr(0, before.size() - text.size()), '\n'));
  }
  return tokens;
}

SettingValue scalar_of(const PythonToken& token) {
  if (token.is_string) return SettingValue::of(token.text);
  if (token.text == "True" || token.text == "False") return SettingValue::on(token.text == "True");
  return token.text == "None" ? SettingValue() : SettingValue::of(token.text);
}

/// Consumes a list, a tuple or one token.
SettingValue take_value(PythonTokens& tokens, int depth) {
  check_nesting(depth);
  const PythonToken& first = tokens.front();
  tokens = tokens.subspan(1);
  if (!first.is("[(")) return scalar_of(first);
  std::vector<SettingValue> items;
  while (!tokens.empty() && !tokens.front().is("])")) {
    if (tokens.front().is(",")) {
      tokens = tokens.subspan(1);
    } else {
      items.push_back(take_value(tokens, depth + 1));
    }
  }
  if (tokens.empty()) fail("line {}: the list that starts here is never closed", first.line);
  tokens = tokens.subspan(1);
  return SettingValue::list(std::move(items));
}

/// The setting for `key`, whose value starts `rest`. Only a list is consumed, so that the caller still sees any call in
/// another value. An expression keeps its first word and counts as unknown, unless it is just the name of an earlier
/// setting.
Setting take_setting(const PythonToken& key, PythonTokens& rest, const std::string& section, const Settings& earlier) {
  const PythonToken& first = rest.front();
  Setting setting{.name = name_in(section, key.text), .written = key.text, .line = first.line};
  PythonTokens after = rest;
  setting.value = take_value(after, 0);
  if (first.is("[(")) rest = after;
  const bool is_whole = after.empty() || after.front().is(",;)}") || after.front().line > (&after.front() - 1)->line;
  const bool is_name = !first.is_string && setting.value.kind == SettingValue::Kind::Text && !parse_real(first.text);
  const Setting* named = is_whole && is_name ? earlier.find(setting_name(first.text)) : nullptr;
  constexpr size_t kLongestCopiedList = 1024;
  if (named != nullptr && named->value.items.size() < kLongestCopiedList) {
    setting.value = named->value;
    setting.unknowns = named->unknowns;
  } else if (!is_whole || is_name) {
    setting.unknowns = {key.text};
  }
  return setting;
}

}  // namespace

Settings read_python(std::string_view text) {
  const std::vector<PythonToken> tokens = tokens_of(text);
  Settings settings{.language = Language::Python};
  Strings sections{""};  // for each dictionary that is open
  for (PythonTokens rest = tokens; rest.size() > 1;) {
    const PythonToken& first = rest[0];
    const bool is_name = !first.is(kPythonMarks);
    const bool is_key = is_name && rest.size() > 2 && rest[1].is("=:") && !rest[2].is("=");
    const bool is_call = is_name && rest[1].is("(");
    rest = rest.subspan(is_key ? 2 : 1);
    if (is_call) {
      settings.add({setting_name(first.text) + "()", first.text, SettingValue::on(true), first.line});
    } else if (is_key && rest[0].is("{")) {
      sections.push_back(name_in(sections.back(), first.text));
      rest = rest.subspan(1);
    } else if (is_key) {
      settings.add(take_setting(first, rest, sections.back(), settings));
    } else if (first.is("{")) {
      sections.push_back(sections.back());
    } else if (first.is("}") && sections.size() > 1) {
      sections.pop_back();
    }
    check_nesting(length(sections));
  }
  return settings;
}

SettingValue python_value(std::string_view text) {
  if (!text.starts_with('[') || !text.ends_with(']') || contains(text, '*')) return scalar_of({std::string(text)});
  const std::vector<PythonToken> tokens = tokens_of(text);
  PythonTokens rest = tokens;
  return take_value(rest, 0);
}

}  // namespace stagecut
