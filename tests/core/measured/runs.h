#pragma once

#include "core/measured/read/read_run.h"
#include "tests/support/helpers.h"
#include "tests/support/traces.h"

namespace stagecut::test {

/// Two stages of two replicas.
inline constexpr std::string_view kMegatronLog = R"(
  data_parallel_size .............................. 2
  pipeline_model_parallel_size .................... 2
  world_size ...................................... 4
setting number of microbatches to constant 8
 iteration 1/ 100 | elapsed time per iteration (ms): 9100.0 | learning rate: 1.0E-04 |
[Rank 0] (after 2 iterations) memory (MB) | allocated: 1024.0 | max allocated: 2048.0 | reserved: 3000.0
 iteration 2/ 100 | elapsed time per iteration (ms): 744.0 | learning rate: 1.0E-04 |
times across ranks (ms):
  forward-compute:
     rank  0: 100.00
     rank  1: 100.00
     rank  2: 200.00
     rank  3: 200.00
  backward-compute:
     rank  0: 200.00
     rank  1: 200.00
     rank  2: 400.00
     rank  3: 400.00
)";

inline constexpr std::string_view kOutOfMemory =
    "[rank3]: torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB. GPU 3 has a total capacity of "
    "79.11 GiB. Of the allocated memory 75.00 GiB is allocated by PyTorch\n";

/// Returns the folder.
inline Path write_traces(const Scratch& scratch, const StagedRun& staged) {
  for (int rank = 0; rank < staged.ranks(); ++rank)
    scratch.write("run/rank" + std::to_string(rank) + ".json", trace_of(staged, rank));
  return scratch / "run";
}

inline MeasuredRun read_staged(const StagedRun& staged) {
  const Scratch scratch;
  return read_run(std::array{write_traces(scratch, staged)});
}

}  // namespace stagecut::test
