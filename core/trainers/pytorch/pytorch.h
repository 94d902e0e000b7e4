#pragma once

#include "core/trainers/trainer.h"

/// PyTorch's torch.distributed.pipelining.pipeline(), by itself.
namespace stagecut {

TrainerDef pytorch_trainer();

/// A `split_spec`.
std::optional<StatedSplit> read_split_points(SettingsReader& in, const Graph& graph, std::optional<int> stages);

/// A `split_spec`, and a function that builds the stages and the schedule.
std::string pytorch_split(const PlanView& view);

}  // namespace stagecut
