#pragma once

#include "core/graph/graph.h"
#include "core/plan/request.h"

namespace stagecut {

/// How a model built from a config is fitted to Megatron's tensor parallelism.
struct Padding {
  int64_t vocabulary_multiple = 1;
  int64_t least_key_value_heads = 1;  ///< they are repeated where there are fewer

  bool operator==(const Padding&) const = default;
};

/// What the rest of a plan, beyond its GraphOptions, needs of the graph.
struct PlanNeeds {
  Padding padding;
  Strings named;  ///< the targets of labels and pins, across which branches are never combined

  bool operator==(const PlanNeeds&) const = default;
};

/// Applies the settings that change the graph, infers every shape, folds constants and fuses.
/// Throws an Error that names the node or tensor at fault.
Graph bind_model(const Model& model, const GraphOptions& options, const PlanNeeds& needs = {});

}  // namespace stagecut
