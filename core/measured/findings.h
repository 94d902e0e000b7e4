#pragma once

#include <map>
#include <span>

#include "core/measured/run.h"

// Finds what held a run back. The run is replayed in the simulator with and without a cause, and the difference is
// what that cause costs.
namespace stagecut {

/// One rank's typical time for each pass of its pieces.
struct RankTimes {
  std::string name;
  StageId stage;
  int pipeline = 0;  ///< equal for ranks that send to each other
  std::map<PieceId, PieceTimes> pieces;

  double load_s() const;  ///< forward and backward, over all its pieces
};

/// Fills in the run's `pieces`, each stage's `slowness`, the `losses` and the problems that tell of them. The run's
/// stages, `stage_of_piece` and timeline must be set. `passes_s` is the measured time from a step's first pass to its
/// last; with 0, pauses are not looked for.
void add_times_and_findings(MeasuredRun& run, std::span<const RankTimes> ranks, double passes_s);

/// The warning for a rank that ran out. `wanted_bytes` is what it held plus what it asked for.
Problem out_of_memory(int rank, StageId stage, double wanted_bytes);

}  // namespace stagecut
