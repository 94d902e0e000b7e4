#pragma once

#include "core/launch/source.h"
#include "core/trainers/trainer.h"

namespace stagecut {

/// Settings that a trainer knows for its own.
struct FoundLaunch {
  const TrainerDef* trainer = nullptr;
  const LaunchForm* form = nullptr;
  Settings settings;  ///< after those of its base file
  int position = -1;  ///< among a script's commands, or -1 for the flags that it leaves unused

  SettingsReader reader(const std::map<std::string, std::string>& answers) const;
};

/// The training commands. Of those that differ in nothing that matters, the first stands for all.
std::vector<FoundLaunch> find_launches(const ReadSettings& read, NamedFiles& files);

/// What tells each of several from the others: "line 40: --num-layers 32 --seq-length 4096".
Strings launch_titles(const std::vector<FoundLaunch>& launches);

/// Whether a setting, by its name or its last key, is among some patterns.
bool is_among(const Setting& setting, std::string_view patterns);

/// Whether any setting of the training program is.
bool mentions(const Settings& settings, std::string_view patterns);

/// Whether the form says that it changes no figure.
bool is_harmless(const Setting& setting, const LaunchForm& form);

}  // namespace stagecut
