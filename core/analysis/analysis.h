#pragma once

#include <vector>

#include "core/pipeline/transfers.h"
#include "core/schedule/simulate.h"

namespace stagecut {

/// One piece, for one micro-batch on one device.
struct PieceFigures {
  StageId stage;
  int nodes = 0;            ///< not counting those that only copy derived weights
  std::vector<int> layers;  ///< indices into Graph::layers, of all that have a node here
  int recomputed_layers = 0;
  double forward_s = 0;
  double backward_s = 0;  ///< recomputation included
  double weight_grad_s = 0;
  double recompute_s = 0;
  double communication_s = 0;  ///< the part of forward and backward spent in collectives
  double transfer_s = 0;       ///< of what enters and leaves it
  double load_s = 0;           ///< forward + backward + transfers
  double saved_bytes = 0;
  double temporary_bytes = 0;  ///< the most that it needs while it runs, besides what is saved
  double buffer_bytes = 0;     ///< for what it sends and receives
};

/// One device, at its peak.
struct Memory {
  double weights = 0;
  double gradients = 0;
  double optimizer = 0;
  double activations = 0;  ///< saved by the micro-batches in flight
  double buffers = 0;
  double temporary = 0;

  double fixed() const { return weights + gradients + optimizer + buffers; }
  double peak() const { return fixed() + activations + temporary; }
};

struct StageFigures {
  std::vector<PieceId> pieces;
  std::vector<TensorId> parameters;  ///< all that it uses, shared ones included
  Memory memory;
  double load_s = 0;       ///< of its pieces together
  double reduce_s = 0;     ///< after its last backward pass: gradients are summed across replicas
  double optimizer_s = 0;  ///< and then the weights are updated
};

/// Everything that follows from a plan.
struct Analysis {
  Placement placement;
  std::vector<Transfer> transfers;
  Table<PieceId, PieceFigures> pieces;
  Table<StageId, StageFigures> stages;
  Workload workload;
  Timeline timeline;  ///< in seconds

  double step_s = 0;  ///< the timeline, the gradient reduction and the optimizer
  double bottleneck_s = 0;
  double lower_bound_s = 0;
  double bubble_fraction = 0;  ///< idle time / total time
  double peak_bytes = 0;
  StageId slowest_stage{0};
  StageId fullest_stage{0};
  bool fits = true;
  std::vector<Problem> problems;  ///< of the model and the plan, errors first
};

/// A pure function that never searches, and is quick enough to follow a drag.
Analysis analyse(const Graph& graph, const Plan& plan, const Costs& costs);

/// The memory of one of a stage's devices from `time_s` until the next point.
struct MemoryPoint {
  double time_s = 0;
  double bytes = 0;
};

/// Its largest value is the stage's `memory.peak()`.
std::vector<MemoryPoint> memory_curve(const Analysis& analysis, StageId stage);

}  // namespace stagecut
