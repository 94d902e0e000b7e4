#pragma once

#include "core/launch/edit.h"
#include "core/launch/settings_reader.h"

// What torchrun, Slurm and their like say of the cluster, whichever trainer they start.
namespace stagecut {

/// The number of ranks, if the launch says.
std::optional<int> launcher_devices(SettingsReader& in);

/// The hardware preset whose name occurs in what the job asks Slurm for, as "h100" does in "gpu:h100:8".
std::optional<std::string> slurm_hardware(SettingsReader& in);

/// The edits that make a launch start `devices` ranks. The ranks on a node stay as they are if they divide `devices`,
/// and otherwise become the greatest common divisor. Only settings that are there are changed, so the group may be
/// empty.
ChangeGroup device_changes(const Settings& settings, int devices);

}  // namespace stagecut
