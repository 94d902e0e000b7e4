#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "core/schedule/schedules.h"

namespace stagecut {

struct Graph;
struct Plan;

/// A label file is often a whole launch script, of which only the split is used. This is what the rest of it says.
/// What it does not write out is left open.
struct Launch {
  std::optional<int64_t> tensor_parallel;
  std::optional<int64_t> context_parallel;
  std::optional<int64_t> expert_parallel;
  bool sequence_parallel = false;
  std::optional<int64_t> replicas;
  std::optional<int64_t> micro_batch_size;
  std::optional<int64_t> micro_batches;
  std::optional<int64_t> global_batch;
  std::optional<int64_t> sequence_length;
  std::optional<ScheduleKind> schedule;

  /// Takes from `other` what is still open here.
  void fill_from(const Launch& other);
};

/// The options, as names and values, that would make the plan agree with its setup's launch. A flag has the value
/// "true".
std::vector<std::pair<std::string, std::string>> unmet_launch_settings(const Graph& graph, const Plan& plan);

}  // namespace stagecut
