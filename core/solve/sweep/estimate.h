#pragma once

#include <cmath>

#include "core/cost/costs.h"
#include "core/solve/sweep/space.h"

/// A plan's step and memory in a few microseconds, from its family's prices. They are estimates and no bounds: they
/// only decide which plans a sweep analyses, and are never shown.
namespace stagecut {

/// What stored tensors cost without ZeRO.
struct StoredCost {
  StateBytes state;
  double traffic_s = 0;  ///< of reducing their gradients over the replicas
  double optimizer_s = 0;
};

/// A part of the model, for one micro-batch on one shard.
struct PartCost {
  std::array<double, kModes.size()> seconds{};  ///< forward and backward
  std::array<double, kModes.size()> saved_bytes{};
  double split_s = 0;  ///< what a split backward pass takes longer
  double temporary_bytes = 0;
  double resident_bytes = 0;
  StoredCost dense;
  StoredCost experts;
};

/// The model as equal layers between two ends.
struct FamilyCost {
  PartCost before;
  PartCost layers;  ///< all of them
  PartCost after;
  int layer_count = 0;
  double send_s = 0;  ///< both ways, at one boundary
  double usable_bytes = 0;
  double roomy_bytes = 0;
  double overlap_cost = 0;
  int64_t expert_ranks = 1;  ///< that together hold one copy of the experts
};

/// `request` is the family's with the most replicas, and `setup` is its own.
FamilyCost family_cost(const Graph& graph, Request request, Setup setup,
                       const std::shared_ptr<const Strategies>& strategies);

/// What a schedule does with equal pieces. The units are what a whole stage takes for one micro-batch.
struct ScheduleShape {
  Values in_flight;     ///< on each stage
  double idle = 0;      ///< how much longer the step is than a stage's work
  int last_stage = 0;   ///< that of the last piece
  bool splits = false;  ///< its backward passes are split
};

/// A shape is simulated with at most this many micro-batches for each stage. More would not change it.
inline constexpr int kRoundsOfAShape = 3;

ScheduleShape shape_of(Ordering ordering, int stages, int micro_batches, bool training);

struct Estimate {
  double step_s = HUGE_VAL;  ///< infinite if it does not fit
  double fullness = 0;       ///< of the fullest stage if it fits, and else of the mean one

  bool may_fit() const { return step_s < HUGE_VAL; }
  auto operator<=>(const Estimate&) const = default;
};

/// The sizes of one plan, besides its family's.
struct PlanSizes {
  const Request& request;
  int micro_batches = 0;
  int chunks = 1;
  Recompute recompute = Recompute::None;
  Habits habits;
};

/// Deals the layers out to the stages, and takes the step to be micro-batches x the slowest stage + the schedule's idle
/// time x the mean stage + the longest update.
Estimate estimate_of(const FamilyCost& family, const PlanSizes& plan, const ScheduleShape& shape);

}  // namespace stagecut
