#include "core/solve/sweep_bounds.h"

#include <cmath>

#include "core/analysis/ledger.h"
#include "core/analysis/pass_times.h"
#include "core/base/limits.h"
#include "core/base/lists.h"
#include "core/trainers/table.h"

namespace stagecut {
namespace {

/// The stages' mean number of whole micro-batches in flight, for equal pieces. Only the first stages of 1F1B hold as
/// many as there are stages, while the schedules that fill its bubble hold that many everywhere.
double mean_in_flight(const Request& request, int micro_batches) {
  const double filled = std::min(*request.stages, micro_batches);
  return request.schedule.value_or(ScheduleKind::OneFOneB) == ScheduleKind::OneFOneB
             ? (filled + 1) / 2
             : filled * (1 - (0.5 / request.chunks.value_or(1)));
}

}  // namespace

Totals totals_of(const Graph& graph, const Request& request, Setup setup,
                 const std::shared_ptr<const Strategies>& strategies) {
  setup.stages = *request.stages;
  setup.replicas = request.replicas;
  setup.habits = habits_of(graph, request, setup);
  const Costs costs = price(graph, request, setup, strategies);
  Totals totals{
      .cheapest_layer_s = graph.layers.empty() || request.cut.granularity != Granularity::Layer ? 0 : HUGE_VAL,
      .layers = length(graph.layers),
      .micro_batches = static_cast<int>(
          std::min<int64_t>(*request.global_batch / graph.micro_batch_size / request.replicas, limits::kMicroBatches)),
      .usable_bytes = setup.cluster.most_usable_bytes()};

  // No stage is faster than the fastest kind of device.
  const auto& kinds = setup.cluster.kinds;
  const DeviceKind fastest = std::ranges::max(kinds.ids(), {}, [&](DeviceKind kind) {
    return std::pair(kinds[kind].flops * kinds[kind].matmul_efficiency, kinds[kind].memory_bytes_per_s);
  });
  PieceLedger ledger(costs.flow);
  for (const Mode mode : kModes) {
    std::vector<Portion> portions;
    for (const SegmentId id : costs.flow.segments.ids())
      portions.push_back({id, mode, costs.segment(id, mode, fastest)});
    totals.forward_s = time_of_pass(kinds[fastest], portions, Pass::Forward).seconds();
    totals.backward_s[static_cast<int>(mode)] = time_of_pass(kinds[fastest], portions, Pass::Backward).seconds();
    totals.saved_bytes[static_cast<int>(mode)] = ledger.memory_of(portions).saved_bytes;
  }
  for (const SegmentId id : costs.flow.segments.ids()) {
    const SegmentCost& cost = *costs.segment(id, Mode::Stored, fastest);
    totals.state_bytes += cost.resident_bytes;
    if (costs.flow.segments[id].layer < 0) continue;
    const double seconds = cost.passes[Pass::Forward].time.seconds() + cost.passes[Pass::Backward].time.seconds();
    totals.cheapest_layer_s = std::min(totals.cheapest_layer_s, seconds);
  }
  for (const TensorId id : graph.tensors.ids()) {
    const UpdateCost* update = costs.update(id);
    if (update == nullptr) continue;
    totals.state_bytes += update->state.total();
    totals.update_s += setup.habits.overlap.replica ? update->optimizer_s : update->seconds();
  }
  return totals;
}

Bound bound_of(const Totals& totals, const Request& request) {
  const double stages = *request.stages;
  const auto& [stored, selective, recomputed] = totals.saved_bytes;
  const auto& [backward_s, selective_s, recomputed_s] = totals.backward_s;
  const double copies = mean_in_flight(request, totals.micro_batches) / stages;
  const double room = (totals.usable_bytes - (totals.state_bytes / stages)) / copies;  // for saved activations

  double saved_bytes = request.recomputes_modules() ? selective : stored;
  double again_s = request.recomputes_modules() ? selective_s - backward_s : 0;
  if (request.recompute == Recompute::Full || request.recompute == Recompute::Auto ||
      !request.recompute_layers.empty()) {
    const double needed = std::clamp((stored - room) / std::max(stored - recomputed, 1.0), 0.0, 1.0);
    saved_bytes = recomputed;
    again_s = (request.recompute == Recompute::Full && request.recompute_layers.empty() ? 1 : needed) *
              (recomputed_s - backward_s);
  }

  // Some stage has at least the mean work and the mean number of layers. Work reaches the last stage only after a
  // forward pass through the others, and unless the schedule splits the backward pass, one such pass follows its last
  // action too.
  const double stage_s =
      std::max((totals.forward_s + backward_s + again_s) / stages,
               static_cast<double>(ceil_divide(totals.layers, *request.stages)) * totals.cheapest_layer_s);
  const bool drains = request.schedule == ScheduleKind::OneFOneB || request.schedule == ScheduleKind::Interleaved;
  const double ramp_s =
      (totals.forward_s + (drains ? backward_s : 0)) / request.chunks.value_or(1) * (stages - 1) / stages;
  constexpr double kSkew = 0.8;  // unequal pieces can shorten the ramp a little
  return {(totals.micro_batches * stage_s) + (kSkew * (ramp_s + (totals.update_s / stages))),
          (totals.state_bytes / stages) + (copies * saved_bytes), saved_bytes <= room};
}

}  // namespace stagecut
