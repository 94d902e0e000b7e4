#pragma once

#include "core/cost/segment_cost.h"
#include "core/cost/update_cost.h"

/// Costs under a calibration.
namespace stagecut {

/// Each segment's factors: its layer's, or those for what comes before or after the layers. What lies between two
/// layers counts as after them.
Table<SegmentId, PassScale> segment_scales(const Flow& flow, const Calibration& calibration);

/// Multiplies the times by `times` and the memory by `activations`. The stalls stay as they are, since they serve to
/// price the segment's fragments, which are scaled in turn.
SegmentCost scaled(SegmentCost cost, PassScale times, double activations);

UpdateCost scaled(UpdateCost cost, double times);

}  // namespace stagecut
