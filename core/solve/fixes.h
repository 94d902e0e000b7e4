#pragma once

#include <vector>

#include "core/solve/proposal.h"

namespace stagecut {

/// A change that was analysed, and found to remove a problem.
struct Fix : Proposal {
  Code code{};  ///< of the problem
};

/// For the plan's errors and warnings, fastest first within each code. It solves several plans, so it takes a while.
std::vector<Fix> propose_fixes(const Solution& solution, const Progress& progress = {});

}  // namespace stagecut
