#pragma once

#include "core/launch/edit.h"
#include "core/launch/settings_reader.h"

/// What torchrun, Slurm and their like say of the cluster, whichever trainer they start.
namespace stagecut {

/// The number of ranks, if the launch says.
std::optional<int> launcher_devices(SettingsReader& in);

/// The preset that a job asks Slurm for.
std::optional<std::string> slurm_hardware(SettingsReader& in);

/// Changes the number of nodes, or that of ranks where one node is too much. Only settings that are there are changed,
/// so the group may be empty.
ChangeGroup device_changes(const Settings& settings, int devices);

}  // namespace stagecut
