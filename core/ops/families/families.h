#pragma once

#include <vector>

#include "core/ops/op.h"

/// Each is defined in the file of its name.
namespace stagecut {

std::vector<OpDef> arithmetic_ops();
std::vector<OpDef> attention_ops();
std::vector<OpDef> conv_ops();
std::vector<OpDef> creation_ops();
std::vector<OpDef> einsum_ops();
std::vector<OpDef> elementwise_ops();
std::vector<OpDef> expert_ops();
std::vector<OpDef> gather_ops();
std::vector<OpDef> join_ops();
std::vector<OpDef> loss_ops();
std::vector<OpDef> matmul_ops();
std::vector<OpDef> norm_ops();
std::vector<OpDef> recurrent_ops();
std::vector<OpDef> reduce_ops();
std::vector<OpDef> resample_ops();
std::vector<OpDef> reshape_ops();
std::vector<OpDef> scan_ops();
std::vector<OpDef> slice_ops();

}  // namespace stagecut
