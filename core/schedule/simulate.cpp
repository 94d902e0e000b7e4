#include "core/schedule/simulate.h"

#include <algorithm>
#include <span>
#include <utility>

#include "core/base/lists.h"

namespace stagecut {
namespace {

/// A piece whose result another piece needs, and how long that takes to arrive.
struct Supplier {
  PieceId piece;
  double delay = 0;
};

/// The end of a forward pass, or of the part of a backward pass that others wait for.
struct Milestone {
  double time = 0;       ///< at which its results start on their way
  BlockRef block;        ///< none until it is reached
  StageId first_waiter;  ///< the head of a list of the stages that stand still for it
};

/// For how long a piece's passes occupy its link.
struct SendTimes {
  double forward = 0;
  double backward = 0;
};

/// When a pass can start, and what held it up until then.
struct Readiness {
  double time = 0;
  const Milestone* last_input = nullptr;  ///< null if it waited only for its stage
};

struct Runner {
  int in_flight = 0;
  double free_at = 0;       ///< for its next pass
  double link_free_at = 0;  ///< for its next transfer
  StageId next_waiter;      ///< in the list of the milestone that it waits for
  Action awaited;           ///< while it stands still
};

/// Runs each stage until it needs something that has not happened yet, and again once that has.
class Simulator {
 public:
  Simulator(const Schedule& schedule, const Workload& workload)
      : schedule_(schedule),
        times_(workload.pieces),
        sending_(workload.sending),
        sent_(schedule.pieces()),
        earlier_(schedule.pieces()),
        later_(schedule.pieces()),
        milestones_(size_t{2} * schedule.pieces() * schedule.micro_batches),
        runners_(schedule.stages()) {
    for (const Link& link : workload.links) {
      if (link.from >= link.to) continue;
      // A piece's transfers share its link, so each arrives after those before it.
      const bool in_turn = sending_ != Sending::Free;
      double& forward = sent_[link.from].forward;
      double& backward = sent_[link.to].backward;
      earlier_[link.to].push_back({link.from, forward + link.forward_delay});
      later_[link.from].push_back({link.to, backward + link.backward_delay});
      if (in_turn) {
        forward += link.forward_delay;
        backward += link.backward_delay;
      }
    }
    timeline_.stages.resize(schedule.stages());
    for (const StageId stage : schedule.stage_ids()) {
      timeline_.stages[stage].blocks.reserve(schedule.orders[stage].size());
      runnable_.push_back(stage);
    }
  }

  Timeline run() {
    while (!runnable_.empty()) {
      const StageId stage = runnable_.back();
      runnable_.pop_back();
      advance(stage);
    }
    for (const StageId stage : schedule_.stage_ids()) {
      StageTimeline& row = timeline_.stages[stage];
      if (!row.blocks.empty()) row.start = row.blocks.front().start;
      timeline_.passes_end = std::max(timeline_.passes_end, row.end);
      // Without backward passes, nothing is kept for one.
      if (!is_stuck(stage) && runners_[stage].in_flight == length(row.blocks))
        row.peak_in_flight = std::min(row.peak_in_flight, 1);
      if (is_stuck(stage) && timeline_.wait_cycle.empty()) timeline_.wait_cycle = wait_cycle_from(stage);
    }
    timeline_.length = timeline_.passes_end;
    return std::move(timeline_);
  }

 private:
  Milestone& milestone(const Action& action) {
    const size_t row = (size_t{2} * action.piece.index) + (action.pass == Pass::Forward ? 0 : 1);
    return milestones_[(row * schedule_.micro_batches) + action.micro_batch];
  }

  /// Postpones `ready` until `needed` has arrived. If it has not even run, the stage waits for it, and this is false.
  bool await(StageId stage, const Action& needed, double delay, Readiness& ready) {
    Milestone& goal = milestone(needed);
    if (!goal.block) {
      runners_[stage].awaited = needed;
      runners_[stage].next_waiter = std::exchange(goal.first_waiter, stage);
      return false;
    }
    if (goal.time + delay > ready.time) ready = {goal.time + delay, &goal};
    return true;
  }

  bool await_inputs(StageId stage, const Action& action, Readiness& ready) {
    const auto [piece, pass, micro_batch] = action;
    if (pass == Pass::WeightGrad) return await(stage, {piece, Pass::InputGrad, micro_batch}, 0, ready);
    if (pass != Pass::Forward && !await(stage, {piece, Pass::Forward, micro_batch}, 0, ready)) return false;
    for (const Supplier& supplier : (pass == Pass::Forward ? earlier_ : later_)[piece]) {
      if (!await(stage, {supplier.piece, pass, micro_batch}, supplier.delay, ready)) return false;
    }
    return true;
  }

  // Searches spend much of their time here. Blocks and milestones are filled in where they lie, since building them
  // elsewhere and copying them stalls the processor.
  void advance(StageId stage) {
    StageTimeline& row = timeline_.stages[stage];
    Runner& runner = runners_[stage];
    for (const Action& action : std::span(schedule_.orders[stage]).subspan(row.blocks.size())) {
      Readiness ready{runner.free_at};
      if (!await_inputs(stage, action, ready)) return;
      const double duration = times_[action.piece].duration_of(action.pass);
      Block& block = row.blocks.emplace_back();
      block.action = action;
      block.start = ready.time;
      block.end = ready.time + duration;
      if (ready.last_input != nullptr) block.waited_for = ready.last_input->block;
      row.end = block.end;
      runner.free_at = block.end;
      row.busy += duration;
      runner.in_flight += change_in_flight(action.pass);
      row.peak_in_flight = std::max(row.peak_in_flight, runner.in_flight);
      if (action.pass != Pass::WeightGrad)
        reach(milestone(action), send(runner, block), {stage, length(row.blocks) - 1});
    }
  }

  /// Returns the time at which what a block gives starts on its way.
  double send(Runner& runner, const Block& block) const {
    const SendTimes& sent = sent_[block.action.piece];
    const double duration = block.action.pass == Pass::Forward ? sent.forward : sent.backward;
    if (duration == 0) return block.end;
    const double start = std::max(block.end, runner.link_free_at);
    runner.link_free_at = start + duration;
    if (sending_ == Sending::Blocking) runner.free_at = runner.link_free_at;
    return start;
  }

  void reach(Milestone& goal, double time, BlockRef block) {
    for (StageId waiter = goal.first_waiter; waiter; waiter = runners_[waiter].next_waiter) runnable_.push_back(waiter);
    goal.time = time;
    goal.block = block;
    goal.first_waiter = {};
  }

  bool is_stuck(StageId stage) const { return timeline_.stages[stage].blocks.size() < schedule_.orders[stage].size(); }

  /// What a stuck stage waits for, as the schedule lists it: a gradient comes from a whole or a split backward pass.
  Action awaited_by(StageId stage) const {
    Action action = runners_[stage].awaited;
    if (action.pass == Pass::Forward) return action;
    action.pass = Pass::InputGrad;
    if (!contains(schedule_.orders[schedule_.stage_of_piece[action.piece]], action)) action.pass = Pass::Backward;
    return action;
  }

  /// A stuck stage waits for exactly one other, so following those waits must come round to a stage that was seen.
  std::vector<Action> wait_cycle_from(StageId stage) const {
    std::vector<StageId> path;
    for (; is_stuck(stage) && !contains(path, stage); stage = schedule_.stage_of_piece[runners_[stage].awaited.piece])
      path.push_back(stage);
    std::vector<Action> cycle;
    for (const StageId member : std::span(path).subspan(std::max(index_of(path, stage), 0))) {
      intern(cycle, schedule_.orders[member][timeline_.stages[member].blocks.size()]);
      intern(cycle, awaited_by(member));
    }
    return cycle;
  }

  const Schedule& schedule_;
  const Table<PieceId, PieceTimes>& times_;
  Sending sending_;
  Table<PieceId, SendTimes> sent_;
  Table<PieceId, std::vector<Supplier>> earlier_;  ///< for each piece, those that it reads from
  Table<PieceId, std::vector<Supplier>> later_;    ///< and those that send it gradients
  std::vector<Milestone> milestones_;
  Table<StageId, Runner> runners_;
  std::vector<StageId> runnable_;
  Timeline timeline_;
};

}  // namespace

PieceTimes PieceTimes::from_durations(const PerPass<double>& durations) {
  return {.forward = durations[Pass::Forward],
          .backward = durations[Pass::Backward],
          .weight_grad = durations[Pass::WeightGrad],
          .split_cost = durations[Pass::InputGrad] + durations[Pass::WeightGrad] - durations[Pass::Backward]};
}

double PieceTimes::duration_of(Pass pass) const {
  switch (pass) {
    case Pass::Forward: return forward;
    case Pass::Backward: return backward;
    case Pass::InputGrad: return backward - weight_grad + split_cost;
    case Pass::WeightGrad: return weight_grad;
  }
  return 0;
}

double Timeline::busy() const {
  double total = 0;
  for (const StageTimeline& stage : stages) total += stage.busy;
  return total;
}

double Timeline::idle_over_total() const {
  double occupied = busy();
  for (const StageTimeline& stage : stages) {
    for (const UpdateBlock& block : stage.update) occupied += block.end - block.start;
  }
  return length > 0 ? std::max(0.0, 1 - (occupied / (length * static_cast<double>(stages.size())))) : 0;
}

double Timeline::idle_over_busy() const {
  return busy() > 0 ? std::max(0.0, (passes_end * static_cast<double>(stages.size()) / busy()) - 1) : 0;
}

std::string_view name_of(UpdatePart part) {
  return std::array{"gradient sum", "tied weights' sum", "optimizer", "weight gather",
                    "rest of the step"}[static_cast<int>(part)];
}

Workload with_free_transfers(Workload workload) {
  for (Link& link : workload.links) link.forward_delay = link.backward_delay = 0;
  return workload;
}

Timeline simulate(const Schedule& schedule, const Workload& workload) {
  return Simulator(schedule, workload).run();
}

}  // namespace stagecut
