#pragma once

#include <string>
#include <utility>
#include <vector>

#include "core/graph/graph.h"
#include "core/plan/plan.h"

namespace stagecut {

/// A label file is often a whole launch script, of which only the split is used. These are the options, as names and
/// values, that would make the plan agree with the rest of it: parallel sizes, batch sizes and the schedule.
std::vector<std::pair<std::string, std::string>> unmet_launch_settings(const Graph& graph, const Plan& plan);

}  // namespace stagecut
