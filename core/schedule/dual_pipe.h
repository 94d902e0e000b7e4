#pragma once

#include "core/schedule/simulate.h"

/// DeepSeek's two-way DualPipe. There are two copies of the model: with p stages, pieces 0 to p - 1 go down the stages,
/// and pieces p to 2p - 1 are the same layers going up. Each takes half of the micro-batches, and neither reads from
/// the other.
namespace stagecut {

inline constexpr std::string_view kDualPipe = "dualpipe";

/// The first half of the micro-batches go down. Throws an Error unless both numbers are even.
Schedule dual_pipe(int stages, int micro_batches);

/// The times of both copies, from those of a model with one piece for each stage.
Workload both_ways(const Workload& one_way);

/// Each copy counts its micro-batches from 0, so that every piece lists the same ones, as PyTorch's CSV must.
Schedule counted_by_direction(Schedule two_way);

/// The reverse. Throws an Error if the pieces do not lie as DualPipe's do.
Schedule counted_throughout(Schedule by_direction);

}  // namespace stagecut
