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
  Width optimizer_state = Width::Fp32;
  Offload offload = Offload::None;
  Width gradients = Width::Fp32;
  Overlap overlap;
  Dispatcher dispatcher = Dispatcher::AllToAll;
  double routing_skew = 1;
  Strings modules;  ///< those that selective recomputation repeats

  /// Whether the experts' exchange runs beside another micro-batch, which the stage must then hold too.
  bool crosses_micro_batches() const { return overlap.expert && mesh.spreads_experts(); }
};

inline StepRules step_rules(const Request& request, const Setup& setup) {
  return {.mesh = mesh_of(request, setup),
          .training = setup.training,
          .all_to_all = request.search.cost == CostKind::Time || request.search.all_to_all,
          .zero = setup.training ? setup.habits.zero : 0,
          .optimizer = request.optimizer,
          .optimizer_state = request.optimizer_state,
          .offload = request.offload,
          .gradients = setup.habits.gradients,
          .overlap = setup.habits.overlap,
          .dispatcher = request.dispatcher,
          .routing_skew = request.routing_skew,
          .modules = request.recompute_modules.empty() ? Strings{"core_attn"} : request.recompute_modules};
}

}  // namespace stagecut
