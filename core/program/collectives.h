#pragma once

#include <string>
#include <vector>

#include "core/analysis/analysis.h"

namespace stagecut {

/// One row of a stage's traffic: a collective or a Send, summed with those like it in all layers and micro-batches.
struct Collective {
  std::string op;
  Parallelism parallelism = Parallelism::Tensor;
  Phase phase = Phase::Forward;
  StageId stage;
  LinkLevel level = LinkLevel::WithinNode;
  std::string place;  ///< "mlp.down_proj" for that of any layer, or "gradients"
  NodeId node;        ///< the first that it serves, if there is one
  double bytes = 0;   ///< of each
  int64_t count = 0;
  double total_s = 0;
  double exposed_s = 0;  ///< what the stage waits for of that
};

/// All traffic of a step, dearest first.
std::vector<Collective> collectives_of(const Setup& setup, const Costs& costs, const Analysis& analysis);

/// A row that several stages have, with the figures of the stage on which it takes longest.
struct SharedCollective {
  Collective dearest;
  std::vector<StageId> stages;
};

/// Merges like rows of different stages. `collectives` must be dearest first, and so is the result.
std::vector<SharedCollective> across_stages(const std::vector<Collective>& collectives);

}  // namespace stagecut
