#pragma once

#include "core/step/flow.h"

namespace stagecut {

/// Fills in the flow's layouts, shardings and routed tensors, and returns the layout in which each tensor is held.
/// With `scatters_results`, a partial result is scattered if that is how all its readers want it.
Table<TensorId, LayoutId> add_shardings(Flow& flow, bool scatters_results);

}  // namespace stagecut
