#pragma once

#include <optional>

#include "core/graph/graph.h"
#include "core/plan/plan.h"

namespace stagecut {

/// How much training a plan gets done. All is 0 if the step takes no time.
struct Throughput {
  double samples_per_s = 0;
  std::optional<double> tokens_per_s;  ///< if the model has a dim "sequence"
  double flops_per_device = 0;         ///< of the model's own products, with causal attention at half
  double mfu = 0;                      ///< that over the devices' mean dense 16-bit peak
};

/// The products of one micro-batch: forward, and in training one more for each factor that needs a gradient.
/// Recomputation is no part of it, nor is flash attention's second look at the scores.
double model_flops(const Graph& graph, bool training);

/// The samples in one step, over all replicas.
int64_t samples_in_step(const Graph& graph, const Setup& setup);

Throughput throughput_of(const Graph& graph, const Setup& setup, double micro_batch_flops, double step_s);

}  // namespace stagecut
