#pragma once

#include "tests/core/proof/kernels.h"

namespace stagecut::test {

/// Runs an operator by the product's own evaluation of constants, and finds its slopes from the outside. It must work
/// element by element, or only move elements.
std::vector<Reals> run_evaluation(const Call& call, const std::vector<Reals>& inputs);

}  // namespace stagecut::test
