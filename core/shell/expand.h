#pragma once

#include <functional>
#include <optional>

#include "core/shell/syntax.h"
#include "core/shell/variables.h"

namespace stagecut::shell {

/// Turns words into text. File names are never matched, so a `*` stays as it is.
class Expander {
 public:
  /// `output_of` says what some commands would print.
  Expander(Variables& variables, std::function<Text(const Block&)> output_of)
      : variables_(variables), output_of_(std::move(output_of)) {}

  /// As a command's arguments: what variables hold is split at blanks, unless it is quoted.
  std::vector<Text> arguments(const std::vector<Word>& words);

  /// As the value of an assignment.
  Text whole(const Word& word);

  void assign(const Assignment& assignment);

 private:
  /// One text, or one for each element of a whole array.
  std::vector<Text> expanded(const Part& part);
  std::vector<Text> variable(const Part& part);
  /// Nothing if it is not set.
  std::optional<std::vector<Text>> look_up(const std::string& name, const Word& subscript);
  std::vector<Text> with_default(const Part& part, std::optional<std::vector<Text>> found);
  Text edited(const Part& part, const Text& value);
  Text key(const Variable& array, const Word& subscript);

  Variables& variables_;
  std::function<Text(const Block&)> output_of_;
};

}  // namespace stagecut::shell
