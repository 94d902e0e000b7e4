#pragma once

#include <functional>
#include <set>
#include <span>
#include <string>
#include <string_view>

#include "core/plan/choice_names.h"
#include "core/plan/request.h"

namespace stagecut {

enum class OptionKind : uint8_t {
  Flag,  ///< "true" or "false"
  Value,
  Choice,  ///< one of `choices`
  List,    ///< may be given many times
  File,    ///< a path, whose text becomes an Attachment; `choices`, if any, are names that need no file
};

/// One plan option. The command line, the plan file and the window's settings are all made from this one table.
struct Option {
  std::string name;   ///< "micro-batches"
  std::string group;  ///< "Model", "Cluster", "Cut", "Strategies", "Training" or "Measured"
  OptionKind kind = OptionKind::Value;
  std::string placeholder;  ///< "M"
  std::string help;
  Strings choices;

  /// Takes the value; a List adds it. Throws an Error that says why it cannot be used.
  std::function<void(Request&, const std::string&)> set;
  /// The values that `set` would need to restore it. None while it has its default.
  std::function<Strings(const Request&)> get;
  std::function<void(Request&)> reset;
  /// For a File.
  std::function<Attachment&(Request&)> attachment;
};

std::span<const Option> plan_options();

/// Throws an Error with a suggestion if there is none.
const Option& find_option(std::string_view name);

/// Sets an option by name, and drops any earlier setting that it replaces (a batch count replaces a global batch, and
/// `layers` an automatic cut). Errors name the option.
void set_option(Request& request, std::string_view name, const std::string& value);

/// The options that state the same thing in another way, so that only one of them can hold.
std::vector<std::string_view> rivals_of(std::string_view name);

/// Throws an Error if two of these options are rivals.
void check_rivals(const std::set<std::string>& names);

/// Options as names and values. A flag's value is "true" or "false".
using OptionValues = std::vector<std::pair<std::string, std::string>>;

/// One option as the command line has it.
Strings to_arguments(const std::string& name, const std::string& value);

/// The command-line arguments that give this request.
Strings to_arguments(const Request& request);

}  // namespace stagecut
