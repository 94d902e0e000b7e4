#pragma once

#include "core/cut/blend.h"

namespace stagecut {

/// Strengthens a blend by rounding. A blend's bound is only as good as the best mix of cuts, and a mix can put 7.25 of
/// 58 layers on each of 8 stages, where a real cut must put 8 on some stage. So this finds the most whole blocks (see
/// kBlocks) that each stage can hold while `witnesses` stay below 1, and returns those limits as one more witness for
/// each stage. `accuse` and `work` are as for blend_witnesses.
std::vector<Witness> stage_capacities(const Setup& setup, const Lattice& lattice, const std::vector<Witness>& witnesses,
                                      const Accuser& accuse, int64_t& work);

}  // namespace stagecut
