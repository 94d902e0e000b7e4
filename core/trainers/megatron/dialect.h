#pragma once

#include "core/trainers/launch_form.h"

namespace stagecut {

/// Another program's name for one of Megatron's flags.
struct Spelling {
  std::string_view flag;
  std::string_view own;   ///< with its section. Empty if the program has no such setting.
  bool inverted = false;  ///< one is on where the other is off
};

/// How a program that is built on Megatron states the same settings.
struct Dialect {
  std::vector<Spelling> spellings;
  /// Where they differ from Megatron's, by the names of its flags.
  std::map<std::string, std::string> defaults;
  /// The section of a setting without a spelling: "model.". None if the program has no such settings.
  std::optional<std::string> section;
  bool switches_take_values = true;
  bool needs_environment = false;  ///< the script must set what Megatron looks for there

  void prepare(SettingsReader& in) const;

  /// A plan in this dialect. What it cannot say is left out.
  std::vector<ChangeGroup> write(const PlanView& view, const Settings& settings) const;
};

}  // namespace stagecut
