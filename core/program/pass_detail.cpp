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
  const auto portion_at = [&](int turn) -> const Portion& {
    return portions[pass == Pass::Forward ? turn : length(portions) - 1 - turn];
  };
  const auto add_traffic = [&](int turn, const TrafficSpan& span, double start) {
    const int layer = costs.flow.segments[portion_at(turn).segment].layer;
    detail.traffic.push_back({start, start + span.seconds, span.phase, layer, span.op, span.parallelism, span.bytes});
  };
  double queue_free = 0;
  const auto add_queued = [&](int turn, bool scatters, double earliest) {
    if (turn < 0 || turn >= length(portions)) return;
    for (const TrafficSpan& span : portion_at(turn).cost->passes[pass].traffic) {
      if (!span.queued || (span.phase == Phase::WeightGrad) != scatters) continue;
      add_traffic(turn, span, std::max(queue_free, earliest));
      queue_free = detail.traffic.back().end;
    }
  };

  // Beside each layer run the gather of the next, and then the scatter of the one before.
  double now = queued.gathers.left_s();
  add_queued(0, false, 0);
  for (int turn = 0; turn < length(portions); ++turn) {
    add_queued(turn + 1, false, turn == 0 ? 0 : now);
    add_queued(turn - 1, true, now);
    const PassRun& run = portion_at(turn).cost->passes[pass];
    const int layer = costs.flow.segments[portion_at(turn).segment].layer;
    const std::vector<Amounts>& operations = portion_at(turn).cost->operations;
    const auto slowest =
        static_cast<int>(std::ranges::max_element(operations, {}, &Amounts::forward_s) - operations.begin());
    for (const ComputeSpan& span : run.computation) {
      detail.computation.push_back({.start = now + span.start,
                                    .end = now + span.end,
                                    .phase = span.phase,
                                    .layer = layer,
                                    .node = portion_at(turn).node(costs.flow, slowest)});
    }
    for (const TrafficSpan& span : run.traffic) {
      if (!span.queued) add_traffic(turn, span, now + span.start);
    }
    now += run.time.seconds() + pause_s;
  }
  add_queued(length(portions) - 1, true, now);
  std::ranges::stable_sort(detail.traffic, {}, &PassSpan::start);
  return detail;
}

std::string span_title(const Graph& graph, const PassSpan& span) {
  if (!span.op.empty()) return std::string(span.op);
  const std::string place =
      span.layer >= 0 ? layers_text(graph, std::array{span.layer}) : display_name(graph, span.node);
  if (span.phase == Phase::Recompute) return place + " again";
  return span.phase == Phase::WeightGrad ? place + " weights" : place;
}

}  // namespace stagecut
