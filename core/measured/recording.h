#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/base/problem.h"
#include "core/base/text.h"
#include "core/measured/run.h"

// What the files of a run say, before ranks are set against each other. Times are seconds on each rank's own clock.
namespace stagecut {

struct RecordedPass {
  Action action{.micro_batch = -1};  ///< without a piece or a micro-batch, if the file names none
  double start = 0;
  double end = 0;
};

struct RecordedStep {
  int64_t number = 0;
  double start = 0;
  double end = 0;
  std::vector<RecordedPass> passes;  ///< in order
};

struct RecordedRank {
  std::string name;  ///< "rank 5 (node-3)"
  int stage = 0;
  int pipeline = 0;  ///< equal for ranks that send to each other
  std::vector<RecordedStep> steps;
  double peak_bytes = 0;
};

/// What the readers gather from all the files. A count of 0 is not known.
struct Recording {
  Strings sources;  ///< the kinds of file, each once
  int stages = 0;
  int replicas = 0;
  int micro_batches = 0;
  int world = 0;  ///< the number of ranks in the job
  int logged_chunks = 0;
  Strings logs_with_sizes;  ///< names of the logs that state the parallel sizes; one job has one
  Strings logs_with_steps;  ///< and of those that state step times; one job has one
  std::vector<RecordedRank> ranks;
  std::map<int, LoggedRank> logged;  ///< by global rank
  std::vector<double> logged_steps_s;
  std::map<int, int> first_layers;  ///< of each stage, as DeepSpeed counts, and the count of all after the last
  std::vector<Problem> problems;

  /// Adds a note on what was inferred, or for `RunIncomplete` a warning on what is absent. Repeats are dropped.
  void remark(Code code, const std::string& message);
};

}  // namespace stagecut
