#pragma once

#include <optional>
#include <vector>

#include "core/solve/solve.h"
#include "core/trainers/trainer.h"

namespace stagecut {

/// The solution as a trainer's rules and writers take it. It must outlive the view.
inline PlanView view_of(const Solution& solution) {
  return {*solution.graph, solution.plan, *solution.costs, *solution.analysis};
}

struct NearestPlan {
  Solution solution;
  std::string difference;  ///< whole sentences: the changes, the step time, and whether it fits
};

/// Changes the settings that the trainer objects to and, if it must, moves each cut to a layer's edge or cuts again.
/// Nothing if no such plan is free of obstacles.
std::optional<NearestPlan> nearest_plan(const TrainerDef& trainer, const Solution& solution, const Progress& progress);

}  // namespace stagecut
