#pragma once

#include <functional>
#include <optional>

#include "core/cut/lattice.h"

namespace stagecut {

/// A weighted mean of witnesses that are each scaled to their ceiling. An acceptable cut keeps each of them below 1,
/// and so keeps their mean below 1 too. If even the mean's shortest path reaches 1, no cut is acceptable.
struct Blend {
  Witness mean;
  double shortest = 0;    ///< of its paths through the lattice
  double step_share = 0;  ///< the weight of the witnesses of the step
};

/// Given terms for each piece, makes the witness that is largest for them, scaled to its ceiling. It may have none.
using Accuser = std::function<std::optional<Witness>(const std::vector<Terms>&)>;

/// Looks for the mean of witnesses that gives the strongest bound, which is the one whose shortest path is longest. Any
/// one witness can be kept short by loading the stages that it does not see, but a mean sees them all.
///
/// The weights come from a zero-sum game: one player mixes cuts to keep the witnesses low, and the other mixes
/// witnesses against that. There are too many of both to list, so each round solves the game among the few that are
/// known, and adds each side's best reply: the shortest path under the mix of witnesses, and what `accuse` has against
/// the mix of cuts. Any weights give a true bound, so stopping early or solving the game badly only weakens it.
///
/// It stops when the shortest path reaches 1. If that is out of reach, it stops when the most that it could still gain
/// is less than `tolerance` times the distance that would then remain to 1. `witnesses` must not be empty. `work` is
/// counted in additions, and what is used is taken off it.
Blend blend_witnesses(const Lattice& lattice, std::vector<Witness> witnesses, const Accuser& accuse, double tolerance,
                      int64_t& work);

}  // namespace stagecut
