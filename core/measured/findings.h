#pragma once

#include <map>
#include <span>

#include "core/measured/run.h"

/// What held a run back. Each cause costs what the run gains when it is replayed without that cause.
namespace stagecut {

struct RankTimes {
  std::string name;
  StageId stage;
  int pipeline = 0;
  std::map<PieceId, PieceTimes> pieces;

  double load_s() const;
};

/// Gives the run its pieces' times, its slow devices, its losses and the problems that tell of them. `passes_s` is the
/// measured time from a step's first pass to its last, or 0.
void add_times_and_findings(MeasuredRun& run, std::span<const RankTimes> ranks, double passes_s);

Problem out_of_memory(int rank, StageId stage, double wanted_bytes);

}  // namespace stagecut
