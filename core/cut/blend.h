#pragma once

#include <functional>
#include <optional>

#include "core/cut/lattice.h"

namespace stagecut {

/// A weighted mean of witnesses that must each stay below 1, and so must too.
struct Blend {
  Witness mean;
  double shortest = 0;    ///< of its paths through the lattice
  double step_share = 0;  ///< the weight of the witnesses of the step
};

/// A witness, scaled to stay below 1, that is longest for some terms of each piece. None if there is no such to find.
using Accuser = std::function<std::optional<Witness>(const std::vector<Terms>&)>;

/// Any one witness can be kept short by loading the stages that it does not see, but a mean of witnesses sees them all.
/// This looks for the mean whose shortest path is longest, and stops once that reaches 1. If it cannot, it stops
/// when what it could still gain is within `tolerance` times what would then be missing.
///
/// It is a game between a mix of cuts and a mix of witnesses, which is solved among the few of each that are known. The
/// shortest path under the witnesses' mix then joins the cuts, and what `accuse` has against the cuts' mix joins the
/// witnesses. `work` is counted in additions, and what is used is taken off it.
Blend blend_witnesses(const Lattice& lattice, std::vector<Witness> witnesses, const Accuser& accuse, double tolerance,
                      int64_t& work);

}  // namespace stagecut
