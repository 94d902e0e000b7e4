#pragma once

#include <map>
#include <set>
#include <string>

#include "core/base/text.h"
#include "core/solve/open.h"

namespace CLI {
class App;
}

namespace stagecut {

/// MODEL, --plan, --launch and the plan options, on a command line. It must outlive the parsing.
class PlanArguments {
 public:
  explicit PlanArguments(CLI::App& app);
  PlanArguments(const PlanArguments&) = delete;
  PlanArguments& operator=(const PlanArguments&) = delete;

  /// Its path is empty if no model was given. Throws an Error if two options state the same thing.
  Opening opening() const;

 private:
  std::set<std::string> given() const;

  std::string model_;
  std::string plan_;
  std::string launch_;
  Strings answers_;
  std::optional<int> command_;
  std::map<std::string, Strings> values_;
};

/// Parses the command line. If the program should stop there, it has printed help, the version or the reason, and this
/// is the exit status.
std::optional<int> parse_arguments(CLI::App& app, int argc, const char* const* argv);

/// A file to read, where `-` is standard input.
Path input_path(const std::string& name);

}  // namespace stagecut
