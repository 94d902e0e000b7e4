#pragma once

#include "core/trainers/trainer.h"

/// DeepSpeed's PipelineModule, by itself.
namespace stagecut {

TrainerDef deepspeed_trainer();

/// Reads `parts`, by which stage i has the entries from parts[i] up to parts[i + 1] of the module list. If the list is
/// longer than the model has layers, its first entry is taken for the embedding, and the other extra ones to follow the
/// last layer.
std::optional<StatedSplit> read_deepspeed_parts(SettingsReader& in, const Graph& graph, std::optional<int> stages);

/// DeepSpeed's JSON configuration.
LaunchForm deepspeed_form();

/// The entries of that JSON that state a plan.
std::vector<ChangeGroup> deepspeed_changes(const PlanView& view);

/// A PipelineModule subclass with its `parts`, and the batch and ZeRO settings.
std::string deepspeed_module(const PlanView& view);

}  // namespace stagecut
