#pragma once

#include <span>

#include "core/trainers/trainer.h"

namespace stagecut {

/// Every trainer. The first is kNoTrainer, which allows every setting.
std::span<const TrainerDef> trainers();

/// In the same order.
Strings trainer_names();

/// Throws an Error if the request names a trainer that is not in the table.
const TrainerDef& trainer_of(const Request& request);

/// How the request's trainer runs it. `setup` must have its stages, chunks, replicas and shards.
Habits habits_of(const Graph& graph, const Request& request, const Setup& setup);

}  // namespace stagecut
