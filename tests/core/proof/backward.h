#pragma once

#include <functional>

#include "core/step/step.h"

namespace stagecut::test {

/// Gives the contents of one of a step's inputs.
using BufferReader = std::function<Values(BufferId)>;

/// The contents of a computing step's outputs. A backward step works only from the buffers that it lists: an operand
/// that it does not keep is replaced by junk, so that keeping too little gives a wrong gradient.
std::vector<Values> run_computation(const Routine& routine, const Step& step, const BufferReader& read);

}  // namespace stagecut::test
