#pragma once

#include "core/measured/run.h"
#include "core/solve/solve.h"

namespace stagecut {

/// The slowness of the cluster and of its slow stages, and the factors for the layers and for what lies around them,
/// with which the passes of `ran` take their measured times.
///
/// Layers of one kind first get one factor, as far as the pieces' different mixes of kinds can tell those apart. What
/// that leaves unexplained on a piece goes to all that the piece holds, and so moves with it.
Calibration fit_pass_scales(const MeasuredRun& run, const Solution& ran);

}  // namespace stagecut
