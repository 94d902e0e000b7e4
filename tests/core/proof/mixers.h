#pragma once

#include "tests/core/proof/operands.h"

/// The kernels that mix along a sequence, by their papers' definitions.
namespace stagecut::test {

Reals attention_kernel(const Operands& o);
Reals sparse_index_kernel(const Operands& o);
Reals causal_conv_kernel(const Operands& o);
Reals selective_scan_kernel(const Operands& o);
Reals state_space_kernel(const Operands& o);
Reals delta_rule_kernel(const Operands& o);

}  // namespace stagecut::test
