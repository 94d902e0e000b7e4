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
  /// Its defaults where they differ from Megatron's, by the names of Megatron's flags.
  std::map<std::string, std::string> defaults;
  /// Where a flag without a spelling is written: "model.", or "" for the top level. Without a section, such a flag is
  /// changed only if the launch already has it.
  std::optional<std::string> section;
  bool switches_take_values = true;  ///< `--flag true`, and not a bare `--flag`
  bool needs_environment = false;    ///< the launch itself must export `megatron_environment`

  /// Lets `in` answer to the names of Megatron's flags, and gives it the defaults.
  void prepare(SettingsReader& in) const;

  /// A plan in this dialect. What it cannot say is left out.
  std::vector<ChangeGroup> write(const PlanView& view, const Settings& settings) const;
};

}  // namespace stagecut
