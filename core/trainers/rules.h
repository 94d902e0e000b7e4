#pragma once

#include <vector>

#include "core/trainers/trainer.h"

// Holds a plan to a trainer's definition. Each check is linear in the graph, so that it can follow a drag.
namespace stagecut {

/// Errors: what the trainer cannot express about the cut, or would refuse to launch.
std::vector<Problem> cut_objections(const TrainerDef& trainer, const PlanView& view);

/// Errors: all that keeps the trainer from running the plan, its settings included.
std::vector<Problem> obstacles_for(const TrainerDef& trainer, const PlanView& view);

/// Warnings: what it accepts, but is known to get wrong or to fail on later.
std::vector<Problem> known_breakage(const TrainerDef& trainer, const PlanView& view);

/// Warnings for what the plan counts on and exported settings cannot say: frozen weights, adapters, and a recomputed
/// vision tower.
std::vector<Problem> left_to_the_script(const TrainerDef& trainer, const PlanView& view);

/// Everything that the request's own trainer has against the plan, the user's labels included.
std::vector<Problem> trainer_problems(const PlanView& view);

}  // namespace stagecut
