#pragma once

#include "core/ops/op.h"

// Makers of operators that treat each element by itself.
namespace stagecut {

Types infer_broadcast(const Call& call);
Types infer_predicate(const Call& call);

/// Without `function`, constants keep only their shape through it.
OpDef unary(std::string_view name, std::string_view aliases, Keep keep, double (*function)(double) = nullptr,
            Types (*infer)(const Call&) = infer_broadcast);

/// It combines broadcast operands from left to right.
OpDef binary(std::string_view name, std::string_view aliases, Keep keep, double (*function)(double, double) = nullptr,
             Types (*infer)(const Call&) = infer_broadcast);

}  // namespace stagecut
