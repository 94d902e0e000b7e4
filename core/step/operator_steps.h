#pragma once

#include "core/step/forms.h"
#include "core/step/writer.h"

namespace stagecut {

/// A node as one device runs it.
struct LocalOperator {
  const Form& form;
  const Strategy& strategy;
  std::vector<BufferId> operands;  ///< in the layouts that the strategy reads
  Types results;                   ///< the slices that it computes
  bool from_data = true;
  bool measured = false;  ///< a profile gives it a backward pass, whether or not any gradient is known to flow
};

/// Writes its forward steps and leaves the way back through them. Returns its results, of which some may be partial.
std::vector<BufferId> write_operator(RoutineWriter& writer, const LocalOperator& local);

}  // namespace stagecut
