#pragma once

#include <optional>

#include "core/solve/sweep.h"

/// How a sweep's plans compare.
namespace stagecut {

/// Nothing if the plan has an error other than its memory.
std::optional<SweptPlan> summarise_plan(const Solution& solution);

/// Keeps the `most` best. Of plans that differ only in how they save memory, the best stands for all, and one with
/// room is better than a tight one.
void rank_plans(std::vector<SweptPlan>& plans, int most);

/// "1.2 s more of tensor-parallel traffic": the parts of its step that exceed the best plan's most.
std::string why_it_trails(const Solution& plan, const Solution& best);

}  // namespace stagecut
