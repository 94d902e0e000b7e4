#pragma once

#include <vector>

#include "core/analysis/ledger.h"
#include "core/analysis/throughput.h"
#include "core/pipeline/transfers.h"
#include "core/schedule/simulate.h"

namespace stagecut {

/// One piece, for one micro-batch on one device.
struct PieceFigures : PieceContents {
  StageId stage;
  PerPass<PassTime> passes;
  double forward_s = 0;
  double backward_s = 0;  ///< whole, with recomputation
  double transfer_s = 0;  ///< of what enters and leaves it
  double load_s = 0;      ///< forward + backward + transfers
  PieceMemory memory;

  double recompute_s() const { return passes[Pass::Backward].recompute_s; }
  /// The part of forward and backward in which computation waits for traffic.
  double communication_s() const {
    return passes[Pass::Forward].waited.total() + passes[Pass::Backward].waited.total();
  }
};

struct StageFigures {
  std::vector<PieceId> pieces;
  std::vector<TensorId> parameters;  ///< all that it uses, shared ones included
  Memory memory;
  double load_s = 0;  ///< of its pieces together

  // Once a step.
  std::vector<TrafficSpan> reductions;
  std::vector<TrafficSpan> tied_sums;
  std::vector<TrafficSpan> gathers;
  double reduce_s = 0;  ///< how long it waits for those three kinds of traffic
  double optimizer_s = 0;
  double updating_bytes = 0;  ///< held while the optimizer runs

  std::span<const TrafficSpan> traffic_of(UpdatePart part) const;
};

/// Everything that follows from a plan.
struct Analysis {
  Placement placement;
  std::vector<Transfer> transfers;
  Table<PieceId, PieceFigures> pieces;
  Table<StageId, StageFigures> stages;
  Workload workload;
  Timeline timeline;  ///< in seconds

  double step_s = 0;           ///< the timeline's length
  double step_bound_s = 0;     ///< no legal cut that fits has a shorter step
  double bottleneck_s = 0;     ///< the largest `load_s` of a piece
  double lower_bound_s = 0;    ///< on the bottleneck
  double bubble_fraction = 0;  ///< idle time / total time
  double peak_bytes = 0;       ///< on the fullest stage
  double usable_bytes = 0;     ///< likewise
  StageId slowest_stage{0};
  StageId fullest_stage{0};  ///< by the share of its own memory
  bool fits = true;
  bool tight = false;       ///< it fits, but some stage has less room than an allocator may need
  std::string_view caveat;  ///< why the model may not be the one that is trained: "a part of the model is missing"
  Throughput throughput;
  std::vector<Problem> problems;  ///< of the model and the plan, errors first

  /// "fits", "tight" or "does not fit".
  std::string_view verdict() const;
  /// Above `peak_bytes` only if a stage with more memory holds more.
  double highest_peak_bytes() const;
};

/// The times, memory and problems of a plan. `costs` must be of its graph and strategies. It is a pure function that
/// never searches, and is quick enough to follow a drag.
Analysis analyse(const Graph& graph, const Plan& plan, const Costs& costs);

/// The memory of one of a stage's devices from `time_s` until the next point.
struct MemoryPoint {
  double time_s = 0;
  double bytes = 0;
};

/// Its largest value is the stage's `memory.peak()`.
std::vector<MemoryPoint> memory_curve(const Analysis& analysis, StageId stage);

}  // namespace stagecut
