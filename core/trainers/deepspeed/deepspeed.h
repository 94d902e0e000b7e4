#pragma once

#include "core/trainers/trainer.h"

/// DeepSpeed's PipelineModule, by itself.
namespace stagecut {

TrainerDef deepspeed_trainer();

/// The boundaries in `parts`. They count every entry of the module list. Of those that are no layers, the first is
/// taken to be the embedding, and the others to follow the last layer.
std::optional<StatedSplit> read_deepspeed_parts(SettingsReader& in, const Graph& graph, std::optional<int> stages);

/// Its JSON.
LaunchForm deepspeed_form();

/// The entries of that JSON that state a plan.
std::vector<ChangeGroup> deepspeed_changes(const PlanView& view);

/// A PipelineModule subclass with its `parts`, and the batch and ZeRO settings.
std::string deepspeed_module(const PlanView& view);

}  // namespace stagecut
