#pragma once

#include <map>

#include "core/measured/recording.h"

namespace stagecut {

/// One step of the ranks of one pipeline, by stage.
using PipelineStep = std::map<int, RecordedStep*>;

struct ClockFindings {
  std::vector<double> transfers_s;  ///< at each boundary between two stages that are both there
  bool differed = false;
};

/// Puts the ranks on one clock, on which the step starts at 0.
///
/// A pass cannot start before the pass that feeds it has ended. The least gap between the two is the transfer plus the
/// clocks' offset going forward, and minus it going back, so their mean is the transfer and half their difference the
/// offset. Clocks under which nothing arrives before it was sent are left as they are.
ClockFindings align_clocks(const PipelineStep& step);

}  // namespace stagecut
