#pragma once

#include "core/cut/trials.h"

/// Improves on a known cut until none can be better, or until the work that is allowed has been done.
namespace stagecut {

struct Optimum {
  Trial trial;
  double bound = 0;        ///< on the figure that was minimised: no cut has a lower one
  bool is_proved = false;  ///< the trial meets the bound
};

/// What the searches need besides a cut to start from. The units must be a chain.
struct ChainProblem {
  Trials& trials;
  const Plan& plan;
  const Costs& costs;
  const Units& units;
  Values loads;  ///< lower bounds on the units' times for one micro-batch
  bool alike_recomputation = false;
};

/// The shortest step: among the cuts that fit, if `start` does, and else among all. Of equals, it is the most balanced.
Optimum fastest_along_chain(const ChainProblem& problem, Trial start);

/// The cut whose fullest stage is least full. It stops early at the first cut that fits.
Optimum most_frugal_along_chain(const ChainProblem& problem, Trial start);

}  // namespace stagecut
