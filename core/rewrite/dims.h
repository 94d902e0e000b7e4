#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/graph/model.h"

namespace stagecut {

using Dims = std::map<std::string, int64_t>;

/// The value of every symbolic dimension of the model's inputs and weights: as given, or else a default, of which
/// `problems` gets a warning. Throws an Error if `given` names a dimension that the model does not have.
Dims bind_dims(const Model& model, const Dims& given, std::vector<Problem>& problems);

/// A symbolic dimension is a sum of products ("2*batch + 1"), or nested calls of Add, Mul, Max, Min, Mod, FloorDiv,
/// CeilDiv and Pow. Nothing if one is of another form or has a name that is not bound. Throws an Error on overflow.
std::optional<Shape> evaluate_dims(const std::vector<Dim>& shape, const Dims& dims);

}  // namespace stagecut
