#pragma once

#include <string>

#include "core/schedule/simulate.h"

namespace stagecut::test {

/// A run to be written as torch.profiler writes one. Times are seconds.
struct StagedRun {
  Schedule schedule;
  Workload workload;
  int replicas = 1;
  int steps = 2;
  double update_s = 0.001;
  bool is_annotated = false;  ///< as PyTorch's interleaved schedules do, and Megatron does not
  bool is_on_gpu = false;     ///< operators only launch kernels, and the backward pass has a thread of its own
  int operators = 2;          ///< in each pass
  int slow_rank = -1;         ///< takes half as long again
  double clock_skew_s = 0;    ///< of each rank against the one before

  int ranks() const { return schedule.stages() * replicas; }
};

/// Stages of one piece each, whose backward passes take twice their forward passes.
StagedRun staged_1f1b(const std::vector<double>& forward_s, int micro_batches);

/// Ranks are numbered stage by stage.
std::string trace_of(const StagedRun& run, int rank);

}  // namespace stagecut::test
