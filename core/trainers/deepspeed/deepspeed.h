#pragma once

#include "core/trainers/trainer.h"

/// DeepSpeed's PipelineModule, by itself.
namespace stagecut {

TrainerDef deepspeed_trainer();

/// The boundaries in `parts`. They count every entry of the module list. Of those that are no layers, the first is
/// taken to be the embedding, and the others to follow the last layer.
std::optional<StatedSplit> read_deepspeed_parts(const SettingsText& text, const Graph& graph,
                                                std::optional<int> stages);

/// A PipelineModule subclass with its `parts`, and the batch and ZeRO settings.
std::string deepspeed_module(const PlanView& view);

}  // namespace stagecut
