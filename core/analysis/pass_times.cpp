#include "core/analysis/pass_times.h"

#include "core/base/lists.h"

namespace stagecut {
namespace {

double queued_s(const PassRun& run, bool scatters) {
  double seconds = 0;
  for (const TrafficSpan& span : run.traffic) {
    if (span.queued && (span.phase == Phase::WeightGrad) == scatters) seconds += span.seconds;
  }
  return seconds;
}

}  // namespace

QueuedTraffic queued_traffic(std::span<const Portion> portions, Pass pass) {
  QueuedTraffic queued;
  bool has_any = false;
  for (const Portion& portion : portions) {
    for (const TrafficSpan& span : portion.cost->passes[pass].traffic) {
      if (span.queued) queued.level = std::max(queued.level, span.level);
      has_any = has_any || span.queued;
    }
  }
  if (!has_any) return queued;

  const auto run_at = [&](int turn) -> const PassRun& {
    return portions[pass == Pass::Forward ? turn : length(portions) - 1 - turn].cost->passes[pass];
  };
  // A gather must end before its layer starts. With time reversed, that is traffic which the layer leaves behind and
  // which drains under the layers before it. What remains at the end is waited for at the start of the pass.
  for (int turn = length(portions) - 1; turn >= 0; --turn) {
    queued.gathers.drain(run_at(turn).room_s(queued.level));
    queued.gathers.add(queued_s(run_at(turn), false));
  }
  // A scatter drains under the layers after its own, in the room that the next layer's gather leaves.
  for (int turn = 0; turn < length(portions); ++turn) {
    const double next_gather_s = turn + 1 < length(portions) ? queued_s(run_at(turn + 1), false) : 0;
    queued.scatters.drain(std::max(run_at(turn).room_s(queued.level) - next_gather_s, 0.0));
    queued.scatters.add(queued_s(run_at(turn), true));
  }
  return queued;
}

PassTime time_of_pass(const Hardware& hardware, std::span<const Portion> portions, Pass pass) {
  PassTime time;
  for (const Portion& portion : portions) time += portion.cost->passes[pass].time;
  const QueuedTraffic queued = queued_traffic(portions, pass);
  for (const Backlog& backlog : {queued.gathers, queued.scatters})
    time.add_wait(Parallelism::Replica, queued.level, exposed_s(hardware, backlog.total_s(), backlog.left_s()));
  return time;
}

}  // namespace stagecut
