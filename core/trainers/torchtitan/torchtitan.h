#pragma once

#include "core/trainers/trainer.h"

/// torchtitan.
namespace stagecut {

TrainerDef torchtitan_trainer();

/// Lists of modules, one for each piece, with or without `module_fqns_per_model_part`.
std::optional<StatedSplit> read_module_lists(const SettingsText& text, const Graph& graph, std::optional<int> stages);

Launch read_torchtitan_launch(const SettingsText& text);

/// TOML with `module_fqns_per_model_part`.
std::string torchtitan_config(const PlanView& view);

}  // namespace stagecut
