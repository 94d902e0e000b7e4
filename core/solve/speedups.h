#pragma once

#include <string>
#include <vector>

#include "core/solve/proposal.h"

namespace stagecut {

/// A larger graph gets no speedups, since each would take seconds to try.
inline constexpr int kMostNodesForSpeedups = 20'000;

/// The best few single changes that keep the devices, the batch and the arithmetic, and bring no error or warning.
/// Fastest first. A plan with errors gets none, since it needs fixes. It solves several plans, so it takes a while.
std::vector<Proposal> propose_speedups(const Solution& solution, const Progress& progress = {});

/// "12% shorter step, peak 61.0 GiB"
std::string gain_text(const Solution& before, const Solution& after);

}  // namespace stagecut
