#pragma once

#include <string>
#include <vector>

#include "core/solve/solve.h"

namespace stagecut {

/// A change that was analysed, and found to remove a problem.
struct Fix {
  Code code{};        ///< of the problem
  std::string title;  ///< "Recompute 3 layers on stage 0"
  Strings options;    ///< the same as command-line arguments
  Solution solution;
  Strings replaces;  ///< the options that the command line must drop, such as "--layers"
};

/// For the plan's errors and warnings, fastest first within each code. It solves several plans, so it takes a while.
std::vector<Fix> propose_fixes(const Solution& solution, const Progress& progress = {});

}  // namespace stagecut
