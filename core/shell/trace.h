#pragma once

#include <functional>
#include <optional>
#include <set>

#include "core/shell/text.h"

namespace stagecut::shell {

/// A program that the script would start with some flags, or with variables of its own.
struct Command {
  std::vector<Text> words;
  std::map<std::string, Text> environment;
  int end = -1;            ///< the offset in the script after its last word
  bool is_broken = false;  ///< a line of its flags follows one without a backslash
};

/// What a script would do.
struct Trace {
  std::vector<Command> commands;  ///< those of a branch that may be taken are among them
  Command unused;                 ///< the flags in variables that nothing reads, as in a fragment of a script
  std::map<std::string, Text> slurm;
  Doubts doubts;
  Strings assumed_unset;
  Strings missing_files;  ///< which it sources
  std::set<std::string> used_answers;
};

/// The text of a file that a script names, if it is at hand. A part of the path that cannot be known is a kHole.
using FileFinder = std::function<std::optional<std::string>(const std::string& path)>;

/// Nothing is ever run. `answers` are values for variables that the script leaves unset or unknown.
/// Throws an Error if the text is no shell script, or is past a limit.
Trace trace_script(std::string_view script, const std::map<std::string, std::string>& answers, const FileFinder& find);

}  // namespace stagecut::shell
