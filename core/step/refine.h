#pragma once

#include <span>

#include "core/step/flow.h"

namespace stagecut {

/// Applies the settings that change how a routine's steps run, but not what they compute: FP8 storage, overlap, the
/// dispatcher and uneven routing. `operations` are those that it was lowered from.
void refine(Routine& routine, const Flow& flow, std::span<const OperationId> operations);

}  // namespace stagecut
