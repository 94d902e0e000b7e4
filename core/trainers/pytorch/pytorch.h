#pragma once

#include "core/trainers/trainer.h"

/// PyTorch's torch.distributed.pipelining.pipeline(), by itself.
namespace stagecut {

TrainerDef pytorch_trainer();

/// A `split_spec`.
std::optional<StatedSplit> read_split_points(const SettingsText& text, const Graph& graph, std::optional<int> stages);

Launch read_pytorch_launch(const SettingsText& text);

/// A `split_spec`, and a function that builds the stages and the schedule.
std::string pytorch_split(const PlanView& view);

}  // namespace stagecut
