#pragma once

#include "core/solve/solve.h"

namespace stagecut {

/// Throws an Error if writing to `destination` would replace the model, its launch, or a file that one of the options
/// names.
void protect_sources(const Solution& solution, const Path& destination);

}  // namespace stagecut
