#pragma once

#include <map>

#include "core/measured/recording.h"

namespace stagecut {

/// One step of the ranks of one pipeline, by stage.
using PipelineStep = std::map<int, RecordedStep*>;

struct ClockFindings {
  std::vector<double> transfers_s;  ///< at each boundary between two stages that are both there
  bool differed = false;            ///< some rank's clock had to be corrected
};

/// Shifts the ranks' times in place onto one clock, on which the step starts at 0. `step` must have a stage, and each
/// stage a pass.
///
/// A pass cannot start before the pass that feeds it has ended. If a transfer takes t and the later stage's clock is
/// ahead by d, the least gap between the two passes reads t + d going forward and t - d going back. So the mean of the
/// two gaps is t, and half their difference is d. Clocks under which nothing arrives before it was sent are trusted.
ClockFindings align_clocks(const PipelineStep& step);

}  // namespace stagecut
