#pragma once

#include <string>
#include <vector>

#include "core/analysis/analysis.h"

namespace stagecut {

/// A stretch of a pass, in seconds from its start.
struct PassSpan {
  double start = 0;
  double end = 0;
  Phase phase = Phase::Forward;
  int layer = -1;
  std::string_view op;  ///< empty for computation
  Parallelism parallelism = Parallelism::Tensor;
  double bytes = 0;
  NodeId node;  ///< the slowest of the computation's segment
};

/// A pass opened into what runs on its streams. Each list is in the order of its starts.
struct PassDetail {
  std::vector<PassSpan> computation;
  std::vector<PassSpan> traffic;
};

/// Lays the piece's segments end to end, with ZeRO's queued traffic beside them. The result refers to the analysis,
/// which must outlive it.
PassDetail detail_of(const Setup& setup, const Costs& costs, const Analysis& analysis, PieceId piece, Pass pass);

/// "h.3", "h.3 again" or "AllGather".
std::string span_title(const Graph& graph, const PassSpan& span);

}  // namespace stagecut
