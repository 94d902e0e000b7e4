#pragma once

#include "core/cost/streams.h"
#include "core/step/parameter_steps.h"

namespace stagecut {

/// What holding a parameter or a constant costs one device, and updating it once a step.
struct UpdateCost {
  StateBytes state;
  std::optional<TrafficSpan> reduction;  ///< of its gradient, over its mirrors
  double optimizer_s = 0;
  std::optional<TrafficSpan> gather;  ///< of the updated weight
  double summed_bytes = 0;            ///< of the gradient that stages sum, if several hold it

  double reduction_s() const { return reduction ? reduction->seconds : 0; }
  double gather_s() const { return gather ? gather->seconds : 0; }
  double seconds() const { return reduction_s() + optimizer_s + gather_s(); }
};

/// Times the steps of `stored.update()`, each by itself. The analysis decides how much of the traffic is hidden.
UpdateCost price_update(const Machine& machine, const StoredTensor& stored);

}  // namespace stagecut
