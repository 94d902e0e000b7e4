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

/// For each plan but the first, the parts of its step that exceed the first plan's most: "loses 1.2 s to the bubble".
Strings why_they_trail(std::span<const Solution* const> ranked);

}  // namespace stagecut
