#pragma once

#include "core/analysis/analysis.h"

namespace stagecut {

/// Past this many problems of one kind, the rest are counted in one more, which has all their pieces.
inline constexpr int kMostOfOneKind = 32;

/// What is wrong with a plan, or worth knowing about it, given its figures.
std::vector<Problem> check_plan(const Graph& graph, const Plan& plan, const Analysis& analysis);

}  // namespace stagecut
