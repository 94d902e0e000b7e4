#pragma once

#include "core/cut/blend.h"

namespace stagecut {

/// A stage holds a whole number of blocks, which a mix of cuts does not: 58 layers on 8 stages put 8 on some stage, and
/// never 7.25 on each. So this finds how many each stage can hold at most while `witnesses` stay below 1, and returns
/// those limits as witnesses of their own.
std::vector<Witness> stage_capacities(const Setup& setup, const Lattice& lattice, const std::vector<Witness>& witnesses,
                                      const Accuser& accuse, int64_t& work);

}  // namespace stagecut
