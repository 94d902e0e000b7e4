#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/text.h"

namespace stagecut {

/// A word, a number, the content of a quoted string, or one mark.
struct Token {
  std::string text;
  int line = 0;
  bool quoted = false;
  std::string_view rest;  ///< of a word: the whole text from its start on

  bool is(std::string_view bare) const { return !quoted && text == bare; }
};

using Tokens = std::span<const Token>;

/// An excerpt of Python, shell, YAML, TOML or JSON, read just well enough to find settings in it. Nothing is run.
class SettingsText {
 public:
  explicit SettingsText(std::string_view text);  ///< which must outlive it

  Tokens tokens() const { return tokens_; }

  /// What follows the last mention of a setting that has a value, up to the end of the text; nothing if there is none.
  /// `key` is in snake case and also matches `--the-flag`, `"quoted"` and `section.key`.
  Tokens value_of(std::string_view key) const;

  /// The setting as a count. None if it is absent or a variable.
  std::optional<int> count(std::string_view key) const;

  /// The setting as a size of a launch, from 1 up. None if it is anything else.
  std::optional<int64_t> size(std::string_view key) const;

  /// Whether the word occurs outside quotes and comments.
  bool mentions(std::string_view word) const;

  /// All the tokens, each followed by a space.
  std::string bare() const;

 private:
  std::vector<Token> tokens_;
};

/// The rows of the value at the front of `tokens`: one for a scalar or a flat list, and one for each inner list of a
/// nested one. Lists are in brackets, or in YAML's block form.
std::vector<Strings> list_rows(Tokens tokens);

/// A row as numbers of layers, which may be negative. Errors name the `setting`.
std::vector<int> whole_numbers(const Strings& words, std::string_view setting);

/// The rest of the shell word that starts with `first`. A layout without quotes falls into several tokens.
std::string_view shell_word(const Token& first);

struct NamedValue {
  std::string name;
  const Token* value = nullptr;
};

/// Every `name = value` and `name: value`.
std::vector<NamedValue> assignments_in(Tokens tokens);

}  // namespace stagecut
