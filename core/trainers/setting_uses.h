#pragma once

#include "core/trainers/launch_form.h"

namespace stagecut {

/// What became of one setting of a launch.
struct SettingUse {
  enum class Kind : uint8_t {
    NotModelled,  ///< it changes the run, and not the figures
    Unknown,      ///< it may do so
    Understood,
    Harmless,
  };

  Kind kind = Kind::Understood;
  std::string name;   ///< as the launch spells it
  std::string value;  ///< none for a bare flag. A secret is not shown.
  int line = 0;
  std::string reason;  ///< for one that is not modelled, or seems misspelt
};

/// "not modelled", "unknown", "understood" or "harmless".
std::string_view name_of(SettingUse::Kind kind);

/// What became of each setting, sorted by kind. Call it after the form has read from `in`. Settings of the environment
/// and the launcher are listed only if they were read.
std::vector<SettingUse> setting_uses(const SettingsReader& in, const LaunchForm& form);

/// The same as a table under a header.
std::vector<Strings> setting_rows(const std::vector<SettingUse>& uses);

/// The names under which a text seems to spell out a password, a token or a key: a name like `HF_TOKEN`, followed by a
/// long word with a digit in it.
Strings secrets_in(std::string_view text);

}  // namespace stagecut
