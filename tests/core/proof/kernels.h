#pragma once

#include <vector>

#include "core/ops/op.h"
#include "tests/core/proof/real.h"

namespace stagecut::test {

/// Runs one operator on whole values, straight from its definition and with no knowledge of sharding rules.
/// Operators that the product can evaluate as constants use that evaluation. Throws an Error for any that it lacks.
std::vector<Reals> run_kernel(const Call& call, const std::vector<Reals>& inputs);

}  // namespace stagecut::test
