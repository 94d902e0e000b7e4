#pragma once

#include "core/launch/source.h"
#include "core/trainers/trainer.h"

namespace stagecut {

/// One training command, with the trainer and the form that recognised it.
struct FoundLaunch {
  const TrainerDef* trainer = nullptr;
  const LaunchForm* form = nullptr;
  Settings settings;  ///< those of its base file first, so that its own override them
  int position = -1;  ///< among a script's commands, or -1 for the flags that it leaves unused

  /// A reader with the form's spellings and defaults. `answers` are the user's values for what the launch leaves open.
  SettingsReader reader(const std::map<std::string, std::string>& answers) const;
};

/// The commands that some trainer recognises. Of those that differ only in harmless settings, the first stands for all.
/// If there is none, the flags that a script defines but never uses are tried as one.
std::vector<FoundLaunch> find_launches(const ReadSettings& read, NamedFiles& files);

/// What tells each of several from the others: "line 40: --num-layers 32 --seq-length 4096".
Strings launch_titles(const std::vector<FoundLaunch>& launches);

/// Whether a setting, by its name or its last key, is among some patterns.
bool is_among(const Setting& setting, std::string_view patterns);

/// Whether any setting of the training program itself, and not of its launcher or environment, is among the patterns.
bool mentions(const Settings& settings, std::string_view patterns);

/// Whether the form lists the setting as one that changes no figure. Its `unmodelled` list takes precedence.
bool is_harmless(const Setting& setting, const LaunchForm& form);

}  // namespace stagecut
