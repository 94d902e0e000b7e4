#pragma once

#include "core/step/mesh.h"

namespace stagecut {

/// The settings of a plan that decide which steps it runs.
struct StepRules {
  Mesh mesh;
  bool training = true;
  bool all_to_all = true;  ///< or else an axis changes dimension by a gather and a slice
  int zero = 0;
  Optimizer optimizer = Optimizer::Adam;
  Overlap overlap;
};

inline StepRules step_rules(const Request& request, const Setup& setup) {
  return {.mesh = mesh_of(request, setup),
          .training = setup.training,
          .all_to_all = request.search.cost == CostKind::Time || request.search.all_to_all,
          .zero = setup.training ? request.zero : 0,
          .optimizer = request.optimizer,
          .overlap = setup.overlap};
}

}  // namespace stagecut
