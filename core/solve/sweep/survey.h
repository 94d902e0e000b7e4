#pragma once

#include <deque>

#include "core/base/progress.h"
#include "core/solve/frame.h"
#include "core/solve/sweep/estimate.h"

/// The first half of a sweep: it estimates as many plans as its work allows.
namespace stagecut {

/// Plans that share a graph and strategies.
struct SweptFamily {
  Frame frame;
  std::shared_ptr<const Strategies> strategies;
  std::vector<Request> requests;  ///< one for each number of stages
};

struct SweepCandidate {
  const SweptFamily* family = nullptr;
  const Request* request = nullptr;
  Ordering ordering;
  Saving saving;
  Estimate estimate;
};

struct Survey {
  std::deque<SweptFamily> families;
  std::vector<SweepCandidate> candidates;  ///< the most promising first
  bool has_every_family = true;
};

/// Families lie on a grid of sizes, over which a plan's speed tends to change smoothly. They may be too many to price,
/// so this is a best-first search: it starts from a few plain ones, and goes on to the unpriced neighbours of the best
/// so far until its work is used up.
Survey survey_plans(const Model& model, const SweepQuestion& question, const Progress& progress);

}  // namespace stagecut
