#pragma once

#include "core/program/pass_detail.h"

namespace stagecut {

/// A stage's traffic that belongs to no pass: its sends, and the update's collectives, hidden or not. Times count from
/// the start of the step, and the spans are in the order of their starts. It refers to the analysis.
std::vector<PassSpan> traffic_outside_passes(const Analysis& analysis, StageId stage);

}  // namespace stagecut
