#pragma once

#include "core/cut/trials.h"

namespace stagecut {

/// A local search. It shifts one unit from a strained piece towards a less strained one for as long as that brings the
/// cut nearer to fitting, or shortens its step.
Trial improve_by_shifts(Trials& trials, const Units& units, Trial start);

}  // namespace stagecut
