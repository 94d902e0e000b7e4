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
  std::string reason;  ///< for one that is not modelled
};

/// "not modelled", "unknown", "understood" or "harmless".
std::string_view name_of(SettingUse::Kind kind);

/// Every setting once the form has read what it can, in the order of their kinds. Of the environment and the launcher,
/// only what was read.
std::vector<SettingUse> setting_uses(const SettingsReader& in, const LaunchForm& form);

/// The same as a table under a header.
std::vector<Strings> setting_rows(const std::vector<SettingUse>& uses);

/// The names under which a text spells out a password, a token or a key.
Strings secrets_in(std::string_view text);

}  // namespace stagecut
