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
  double split_cost = 0;   ///< what the input half takes longer by itself, without weight gradients to hide its traffic

  /// From each kind of pass's own duration. The inverse of duration_of.
  static PieceTimes from_durations(const PerPass<double>& durations);
  double duration_of(Pass pass) const;
};

/// Piece `to` reads something from the earlier piece `from`.
struct Link {
  PieceId from;
  PieceId to;
  double forward_delay = 0;
  double backward_delay = 0;
};

/// What a transfer holds up besides its reader.
enum class Sending : uint8_t {
  Free,      ///< nothing: it is only a delay
  Beside,    ///< the sender's link, so that its later transfers wait their turn
  Blocking,  ///< the sender itself too
};

struct Workload {
  Table<PieceId, PieceTimes> pieces;
  std::vector<Link> links;  ///< at most one for each pair of pieces
  Sending sending = Sending::Free;
};

Workload with_free_transfers(Workload workload);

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

enum class UpdatePart : uint8_t {
  Reduction,  ///< gradients are summed over their mirrors
  TiedSum,    ///< and over the stages that share a weight
  Optimizer,
  Gather,  ///< of weights that were updated in shares
  Rest,    ///< measured, and not told apart
};

/// "gradient sum", "tied weights' sum", "optimizer", "weight gather" or "rest of the step".
std::string_view name_of(UpdatePart part);

/// Something that a stage waits for once a step, after its passes.
struct UpdateBlock {
  UpdatePart part = UpdatePart::Optimizer;
  double start = 0;
  double end = 0;
};

struct StageTimeline {
  std::vector<Block> blocks;  ///< in the schedule's order; after a deadlock, only those that ran
  std::vector<UpdateBlock> update;
  double start = 0;  ///< of its passes
  double end = 0;
  double busy = 0;
  int peak_in_flight = 0;  ///< forwards, of any piece, whose backward is not wholly done

  double step_end() const { return update.empty() ? end : update.back().end; }
};

struct Timeline {
  Table<StageId, StageTimeline> stages;
  double passes_end = 0;
  double length = 0;  ///< of the step, the update included

  /// Empty unless the schedule hangs. Then each of these waits for the next, and the last for the first.
  std::vector<Action> wait_cycle;

  double busy() const;             ///< in passes, summed over the stages
  double idle_over_total() const;  ///< the bubble as a share of the step
  double idle_over_busy() const;   ///< the bubble as the Megatron papers give it, which leave out the update
};

/// Times any schedule: each action starts as soon as its stage is free and its inputs have arrived.
/// A forward waits for the forwards of linked earlier pieces; a backward for its own forward and for the backwards of
/// linked later pieces; a weight gradient for its own input gradient. Linear in the number of actions.
/// The timeline has no update.
Timeline simulate(const Schedule& schedule, const Workload& workload);

}  // namespace stagecut
