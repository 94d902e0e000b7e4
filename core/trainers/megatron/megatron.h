#pragma once

#include "core/trainers/trainer.h"

/// Megatron-LM.
namespace stagecut {

TrainerDef megatron_trainer();

/// The layout flag, or the flags that count the layers of the first, the last and each virtual stage.
std::optional<StatedSplit> read_megatron_flags(const SettingsText& text, const Graph& graph, std::optional<int> stages);

Launch read_megatron_launch(const SettingsText& text);

/// A shell array of flags.
std::string megatron_flags(const PlanView& view);

}  // namespace stagecut
