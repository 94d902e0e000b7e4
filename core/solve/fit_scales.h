#pragma once

#include "core/measured/run.h"
#include "core/solve/solve.h"

namespace stagecut {

/// The factors with which the passes of `ran` take their measured times: one for the whole cluster, one for each slow
/// stage, and one each way for each layer and for what lies before and after the layers.
///
/// A run times only whole pieces. So each kind of layer first gets one factor, as far as the pieces' different mixes of
/// kinds can tell those apart. What that leaves unexplained on a piece goes to all the layers that the piece holds, and
/// stays with them under another cut.
Calibration fit_pass_scales(const MeasuredRun& run, const Solution& ran);

}  // namespace stagecut
