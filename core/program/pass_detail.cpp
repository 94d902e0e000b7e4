#include "core/program/pass_detail.h"

#include "core/analysis/pass_times.h"
#include "core/base/lists.h"
#include "core/graph/queries.h"

namespace stagecut {

PassDetail detail_of(const Setup& setup, const Costs& costs, const Analysis& analysis, PieceId piece, Pass pass) {
  const std::vector<Portion>& portions = analysis.pieces[piece].portions;
  const double overlap_cost = setup.cluster.hardware(setup.stage_of(piece)).overlap_cost;
  const QueuedTraffic queued = queued_traffic(portions, pass);
  // What the hidden portion of the queued traffic costs is spread evenly between the segments.
  const double hidden_s =
      queued.gathers.total_s() - queued.gathers.left_s() + queued.scatters.total_s() - queued.scatters.left_s();
  const double pause_s = overlap_cost * hidden_s / std::max(length(portions), 1);

  PassDetail detail;
  double now = queued.gathers.left_s();
  double gathered_until = 0;
  double scattered_until = 0;
  for (int turn = 0; turn < length(portions); ++turn) {
    const Portion& portion = portions[pass == Pass::Forward ? turn : length(portions) - 1 - turn];
    const PassRun& run = portion.cost->passes[pass];
    const int layer = costs.flow.segments[portion.segment].layer;
    for (const ComputeSpan& span : run.computation)
      detail.computation.push_back({now + span.start, now + span.end, span.phase, layer});
    for (const TrafficSpan& span : run.traffic) {
      double start = now + span.start;
      if (span.queued && span.phase == Phase::WeightGrad) {
        start = std::max(scattered_until, now + run.time.seconds());
        scattered_until = start + span.seconds;
      } else if (span.queued) {
        start = std::max(gathered_until, now - span.seconds);
        gathered_until = start + span.seconds;
      }
      detail.traffic.push_back({start, start + span.seconds, span.phase, layer, span.op, span.parallelism, span.bytes});
    }
    now += run.time.seconds() + pause_s;
  }
  std::ranges::stable_sort(detail.traffic, {}, &PassSpan::start);
  return detail;
}

std::string span_title(const Graph& graph, const PassSpan& span) {
  if (!span.op.empty()) return std::string(span.op);
  const std::string place = span.layer >= 0 ? layers_text(graph, std::array{span.layer}) : "computation";
  if (span.phase == Phase::Recompute) return place + " again";
  return span.phase == Phase::WeightGrad ? place + " weights" : place;
}

}  // namespace stagecut
