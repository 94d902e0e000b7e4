#pragma once

#include <string>
#include <vector>

#include "core/schedule/actions.h"

namespace stagecut {

/// The times of one piece for one micro-batch, in any one unit.
struct PieceTimes {
  double forward = 0;
  double backward = 0;     ///< all of it, recomputation and `weight_grad` included
  double weight_grad = 0;  ///< the part of `backward` that can wait
  double recompute = 0;    ///< the part of `backward` that repeats the forward pass
};

/// Piece `to` reads something from the earlier piece `from`. Delays postpone the reader, and occupy no device.
struct Link {
  PieceId from;
  PieceId to;
  double forward_delay = 0;
  double backward_delay = 0;
};

struct Workload {
  Table<PieceId, PieceTimes> pieces;
  std::vector<Link> links;  ///< at most one for each pair of pieces
};

/// A place in a Timeline or a Schedule.
struct BlockRef {
  StageId stage;
  int position = -1;

  explicit operator bool() const { return static_cast<bool>(stage); }
  bool operator==(const BlockRef&) const = default;
};

struct Block {
  Action action;
  double start = 0;
  double end = 0;
  BlockRef waited_for;  ///< what kept the stage idle just before it, if anything did
};

struct StageTimeline {
  std::vector<Block> blocks;  ///< in the schedule's order; after a deadlock, only those that ran
  double start = 0;
  double end = 0;
  double busy = 0;
  int peak_in_flight = 0;  ///< forwards, of any piece, whose backward is not wholly done
};

struct Timeline {
  Table<StageId, StageTimeline> stages;
  double length = 0;  ///< from 0 to the last end

  /// Empty unless the schedule hangs. Then each of these waits for the next, and the last for the first.
  std::vector<Action> wait_cycle;

  double busy() const;             ///< summed over the stages
  double idle_over_total() const;  ///< the bubble as a share of the step
  double idle_over_busy() const;   ///< the bubble as the Megatron papers give it
};

/// Times any schedule: each action starts as soon as its stage is free and its inputs have arrived.
/// A forward waits for the forwards of linked earlier pieces; a backward for its own forward and for the backwards of
/// linked later pieces; a weight gradient for its own input gradient. Linear in the number of actions.
Timeline simulate(const Schedule& schedule, const Workload& workload);

/// One sentence that names the actions of a wait cycle and their stages.
std::string describe_deadlock(const Schedule& schedule, const Timeline& timeline);

/// What makes a step longer than useful work alone would. The five parts add up to the timeline's length.
struct StepParts {
  double work = 0;      ///< the stages' mean busy time, without recomputation
  double schedule = 0;  ///< idle even with equal pieces and free transfers
  double imbalance = 0;
  double transfers = 0;
  double recomputation = 0;
};

/// Simulates again with one cause after another added.
StepParts split_step(const Schedule& schedule, const Workload& workload);

}  // namespace stagecut
