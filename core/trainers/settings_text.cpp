#include "core/trainers/settings_text.h"

#include "core/base/error.h"
#include "core/base/limits.h"
#include "core/base/lists.h"

namespace stagecut {
namespace {

bool is_token_mark(char c) {
  return contains(std::string_view("[]{}(),:=;"), c);
}
bool is_token_gap(char c) {
  return contains(std::string_view(" \t\r\n\\"), c);
}

/// The length of a word, which takes in the subscripts of `net.layers[3].mlp`.
size_t word_length(std::string_view text) {
  size_t at = 1;
  for (; at < text.size() && !is_token_gap(text[at]) && text[at] != '"' && text[at] != '\''; ++at) {
    if (text[at] == '[') {
      const size_t close = text.substr(at, 32).find("].");
      if (close == std::string_view::npos) break;
      at += close;
    } else if (is_token_mark(text[at])) {
      break;
    }
  }
  return at;
}

/// Consumes a quoted string. One that is not closed ends with its line.
std::string take_quoted(std::string_view& text) {
  std::string content;
  size_t at = 1;
  for (; at < text.size() && text[at] != text[0] && text[at] != '\n'; ++at) {
    if (text[at] == '\\' && at + 1 < text.size()) ++at;
    content += text[at];
  }
  text.remove_prefix(at < text.size() && text[at] == text[0] ? at + 1 : at);
  return content;
}

/// A shell variable's quotes often hold a whole command line, which is then read like any other text.
bool opens_string(std::string_view text) {
  if (text[0] != '"' && text[0] != '\'') return false;
  const std::string_view content = trim(text.substr(1, text.find_first_of(std::string{text[0], '\n'}, 1) - 1));
  return !content.starts_with("--") && content.find(" --") == std::string_view::npos;
}

std::vector<Strings> block_rows(Tokens tokens) {
  std::vector<Strings> rows(1);
  size_t at = 0;
  while (at + 1 < tokens.size() && tokens[at].is("-")) {
    const int line = tokens[at].line;
    const bool opens_row = tokens[at + 1].is("-") || tokens[at + 1].is("[");
    if (opens_row && !rows.back().empty()) rows.emplace_back();
    for (; at < tokens.size() && tokens[at].line == line; ++at) {
      if (tokens[at].quoted || !(tokens[at].is("-") || is_token_mark(tokens[at].text[0])))
        rows.back().push_back(tokens[at].text);
    }
  }
  return rows;
}

}  // namespace

SettingsText::SettingsText(std::string_view text) {
  for (int line = 1; !text.empty();) {
    if (text[0] == '#' || text.starts_with("//")) {
      text.remove_prefix(std::min(text.find('\n'), text.size()));
    } else if (opens_string(text)) {
      tokens_.push_back({take_quoted(text), line, true});
    } else if (is_token_gap(text[0]) || text[0] == '"' || text[0] == '\'') {
      line += text[0] == '\n' ? 1 : 0;
      text.remove_prefix(1);
    } else {
      const size_t size = is_token_mark(text[0]) ? 1 : word_length(text);
      tokens_.push_back({std::string(text.substr(0, size)), line, false, text});
      text.remove_prefix(size);
    }
  }
}

Tokens SettingsText::value_of(std::string_view key) const {
  for (int at = length(tokens_) - 2; at >= 0; --at) {
    const std::string& word = tokens_[at].text;
    const bool flag = word.starts_with("--");
    const size_t start = std::max(word.rfind('.') + 1, size_t{flag ? 2U : 0U});
    if (replace_all(lower(std::string_view(word).substr(start)), "-", "_") != key) continue;
    const bool assigned = tokens_[at + 1].is("=") || tokens_[at + 1].is(":");
    if (assigned || flag) return tokens().subspan(at + (assigned ? 2 : 1));
  }
  return {};
}

std::optional<int> SettingsText::count(std::string_view key) const {
  Tokens value = value_of(key);
  if (value.size() > 1 && value[0].text.starts_with('&')) value = value.subspan(1);  // a YAML anchor
  const auto number = value.empty() ? std::nullopt : parse_integer(value[0].text);
  if (!number) return std::nullopt;
  if (*number < 0 || *number > limits::kPieces)
    fail("line {}: {} must be from 0 to {}, not {}", value[0].line, key, limits::kPieces, *number);
  return static_cast<int>(*number);
}

std::optional<int64_t> SettingsText::size(std::string_view key) const {
  const Tokens value = value_of(key);
  const auto number = value.empty() ? std::nullopt : parse_integer(value[0].text);
  return number && *number >= 1 && *number <= int64_t{1} << 24 ? number : std::nullopt;
}

bool SettingsText::mentions(std::string_view word) const {
  return std::ranges::any_of(tokens_, [&](const Token& token) { return token.is(word); });
}

std::string SettingsText::bare() const {
  std::string words;
  for (const Token& token : tokens_) words += token.text + ' ';
  return words;
}

std::vector<Strings> list_rows(Tokens tokens) {
  if (tokens.empty()) return {};
  if (tokens[0].is("-")) return block_rows(tokens);
  if (!tokens[0].is("[") && !tokens[0].is("(")) return {{tokens[0].text}};
  std::vector<Strings> rows;
  int depth = 0;
  for (const Token& token : tokens) {
    if (token.is("[") || token.is("(")) {
      if (++depth == 2) rows.emplace_back();
    } else if (token.is("]") || token.is(")")) {
      if (--depth == 0) return rows;
    } else if (!token.is(",")) {
      if (rows.empty()) rows.emplace_back();
      rows.back().push_back(token.text);
    }
  }
  fail("line {}: the list that starts here is never closed", tokens[0].line);
}

std::vector<int> whole_numbers(const Strings& words, std::string_view setting) {
  if (length(words) > limits::kPieces + 1)
    fail("{} has more entries than the {} pieces that there can be", setting, limits::kPieces);
  return mapped(words, [&](const std::string& word) {
    const auto number = parse_integer(word);
    if (!number || *number < -limits::kNodes || *number > limits::kNodes)
      fail("{} must hold plain numbers of layers, not '{}'", setting, printable(word));
    return static_cast<int>(*number);
  });
}

std::string_view shell_word(const Token& first) {
  return first.quoted ? first.text : first.rest.substr(0, first.rest.find_first_of(" \t\n\"'"));
}

std::vector<NamedValue> assignments_in(Tokens tokens) {
  std::vector<NamedValue> found;
  for (size_t at = 0; at + 2 < tokens.size(); ++at) {
    if (tokens[at + 1].is("=") || tokens[at + 1].is(":")) found.push_back({tokens[at].text, &tokens[at + 2]});
  }
  return found;
}

}  // namespace stagecut
