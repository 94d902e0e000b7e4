#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/base/problem.h"
#include "core/schedule/schedules.h"
#include "core/schedule/simulate.h"

namespace stagecut {

struct MeasuredStage {
  double slowness = 1;    ///< its slowest rank's load over the typical one's; 1 if none is slow
  double peak_bytes = 0;  ///< 0 if it is not known
  bool ran_out = false;   ///< of memory, so that it needs more than its peak
};

/// What a log says of one global rank.
struct LoggedRank {
  double forward_s = 0;  ///< over a step's micro-batches
  double backward_s = 0;
  double peak_bytes = 0;
  bool ran_out = false;
  double capacity_bytes = 0;  ///< of the device on which it did
  std::optional<int> stage;
};

/// What the step would gain without one cause.
struct Loss {
  Code cause{};
  double seconds = 0;
};

/// The summary of a measured run. A count or a time of 0 is not known. Each time is the mean over a step's passes, and
/// then the median over the steps.
struct MeasuredRun {
  std::string source;  ///< "torch.profiler traces"
  int chunks = 0;
  int replicas = 0;
  int micro_batches = 0;  ///< without them, a piece's times are sums over a step
  int steps = 0;
  double step_s = 0;
  double transfer_s = 0;  ///< of an activation or its gradient, at a typical boundary
  double update_s = 0;    ///< all of a step that lies outside its passes
  Table<StageId, MeasuredStage> stages;
  Table<PieceId, StageId> stage_of_piece;
  Table<PieceId, std::optional<PieceTimes>> pieces;  ///< without waiting, and without the ranks that are slow
  Timeline timeline;                                 ///< one typical step, or no rows if the run has only timers
  std::string split;                                 ///< in its trainer's own syntax, if a log states it
  int logged_chunks = 0;                             ///< that a log states, whose times are still for whole stages
  std::map<int, LoggedRank> unplaced;  ///< the ranks of a log without its sizes, whose stages here are a guess
  std::vector<Loss> losses;            ///< the largest first
  std::vector<Problem> problems;

  /// Forward and backward over the stage's pieces, on its slowest rank.
  double load_s(StageId stage) const;
  /// The stage with the largest `load_s`, or none if no pass was timed.
  StageId slowest_stage() const;
};

/// A built-in schedule, with its rounds if they are not the usual ones.
struct NamedSchedule {
  ScheduleKind kind{};
  std::optional<int> round_size;
};

/// The built-in schedule whose orders all measured stages ran, if there is one.
std::optional<NamedSchedule> builtin_schedule_of(const MeasuredRun& run);

/// The orders as they ran. Where stages are missing it is the built-in schedule that the others follow, or else the
/// usual one.
Schedule schedule_of(const MeasuredRun& run);

/// The measured times as the simulator takes them. Pieces that were not measured take the median of the others.
Workload workload_of(const MeasuredRun& run);

/// Fills in what follows from a timeline's blocks. What lies between its last pass and `step_s` is its update.
void complete_timeline(Timeline& timeline, double step_s);

/// The median, or 0 for an empty list.
double median(std::vector<double> numbers);

}  // namespace stagecut
