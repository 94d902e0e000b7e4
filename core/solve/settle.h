#pragma once

#include "core/cut/automatic.h"
#include "core/solve/choices.h"
#include "core/solve/solve.h"

/// The steps of solving, for the rest of this folder.
namespace stagecut {

/// Choices that are made already.
struct Settled {
  std::optional<Cut> cut;
  std::shared_ptr<const Strategies> strategies;
  const Cut* locks = nullptr;  ///< if the cut is to be found: the one whose locked boundaries stay
  Effort effort = Effort::Full;
};

/// Searches for whatever is not settled, and analyses.
Solution settle(std::shared_ptr<const Model> model, const Request& request, Frame frame, Settled settled,
                const Progress& progress);

/// What can be kept of named choices. If the graph is not the `same`, that is only the cut, without its proof.
Settled recall(const Choices& choices, const Frame& frame, const Request& request, bool same);

}  // namespace stagecut
