#pragma once

#include "core/cut/automatic.h"
#include "core/solve/choices.h"
#include "core/solve/solve.h"

/// The steps of solving, for the rest of this folder.
namespace stagecut {

/// The choices that `settle` is to keep, and how it is to search for the others. What is left empty is searched for.
struct Settled {
  std::optional<Cut> cut;
  std::shared_ptr<const Strategies> strategies;
  const Cut* locks = nullptr;  ///< if the cut is to be found: the one whose locked boundaries stay
  Effort effort = Effort::Full;
};

/// Searches for whatever is not settled, and analyses.
Solution settle(std::shared_ptr<const Model> model, const Request& request, Frame frame, Settled settled,
                const Progress& progress);

/// Restores named choices on a frame's graph, as far as they still suit it. If the graph is not the `same` as the one
/// that they were made for, only the cut is kept, and it loses its proof.
Settled recall(const Choices& choices, const Frame& frame, const Request& request, bool same);

}  // namespace stagecut
