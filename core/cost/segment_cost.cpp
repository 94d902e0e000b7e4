#include "core/cost/segment_cost.h"

#include "core/base/lists.h"

namespace stagecut {
namespace {

/// The profile that covers an operation, if one does. A redistribution is part of its measured readers' times.
std::optional<Measured> profile_of(const Flow& flow, const Operation& operation) {
  const auto is_measured = [&](NodeId id) { return flow.graph[id].notes.measured.has_value(); };
  if (!operation.redistributes()) return flow.graph[operation.node].notes.measured;
  return std::ranges::all_of(operation.readers, is_measured) ? std::optional(Measured{}) : std::nullopt;
}

/// Replaces the estimates of one operation's `steps` in these phases, so that they add up to `measured_s`. The
/// computing steps share it in proportion to their estimates. Traffic gets none, since the measurement includes it.
void share_out(const Routine& routine, const std::vector<int>& steps, std::initializer_list<Phase> phases,
               double measured_s, std::vector<double>& seconds) {
  std::vector<int> computing;
  double estimated_s = 0;
  for (const int index : steps) {
    if (!contains(phases, routine.steps[index].phase)) continue;
    if (routine.steps[index].is_traffic()) {
      seconds[index] = 0;
    } else {
      computing.push_back(index);
      estimated_s += seconds[index];
    }
  }
  for (const int index : computing)
    seconds[index] = measured_s * (estimated_s > 0 ? seconds[index] / estimated_s : 1.0 / length(computing));
}

/// Each step's time by itself: its estimate, or its share of a profile's time.
std::vector<double> step_times(const Machine& machine, const Routine& routine,
                               const std::vector<std::optional<Measured>>& profiles) {
  std::vector<double> seconds = mapped(routine.steps, [&](const Step& step) { return step_s(machine, step); });
  std::vector<std::vector<int>> measured_steps(profiles.size());
  for (int index = 0; index < length(routine.steps); ++index) {
    const Step& step = routine.steps[index];
    const bool moves_weights = step.exchange && step.exchange->bucketed;
    if (profiles[step.operation] && !moves_weights) measured_steps[step.operation].push_back(index);
  }
  for (int place = 0; place < length(profiles); ++place) {
    if (!profiles[place]) continue;
    const std::vector<int>& steps = measured_steps[place];
    const double forward_s = machine.hardware.profile_slowness * profiles[place]->forward_s;
    const double backward_s = machine.hardware.profile_slowness * profiles[place]->backward_s;
    share_out(routine, steps, {Phase::Forward}, forward_s, seconds);
    share_out(routine, steps, {Phase::Recompute}, forward_s, seconds);
    share_out(routine, steps, {Phase::InputGrad, Phase::WeightGrad}, backward_s, seconds);
  }
  return seconds;
}

}  // namespace

Amounts& Amounts::operator+=(const Amounts& other) {
  forward_s += other.forward_s;
  backward_s += other.backward_s;
  communication_s += other.communication_s;
  saved_bytes += other.saved_bytes;
  state_bytes += other.state_bytes;
  return *this;
}

SegmentCost price_segment(const Flow& flow, const Machine& machine, std::span<const OperationId> operations,
                          std::span<const Port> ports, Mode mode, const SegmentCost* whole) {
  const LoweredSegment lowered = lower_segment(flow, operations, ports, mode);
  const auto profiles = mapped(operations, [&](OperationId id) { return profile_of(flow, flow.operations[id]); });
  const std::vector<double> seconds = step_times(machine, lowered.routine, profiles);
  const auto is_resident = [](const std::optional<Measured>& profile) { return profile && profile->resident_bytes; };

  SegmentCost cost{.memory = memory_of(lowered, ports, mapped(profiles, is_resident)),
                   .serial_s = std::accumulate(seconds.begin(), seconds.end(), 0.0)};
  const Segment& segment = flow.segments[flow.operations[operations.front()].segment];
  const bool is_paced_by_host = (segment.layer >= 0 || segment.is_tower_layer) &&
                                std::ranges::none_of(profiles, &std::optional<Measured>::has_value);
  PerPass<std::vector<OperationTime>> times;
  for (const Pass pass : kPasses) {
    times[pass].resize(operations.size());
    cost.passes[pass] = run_pass(machine, lowered.routine, seconds, pass, times[pass]);
    if (whole == nullptr && is_paced_by_host) cost.stalls[pass] = host_stalls(times[pass]);
    if (whole != nullptr && !whole->stalls[pass].empty())
      cost.stalls[pass] =
          mapped(operations, [&](OperationId id) { return whole->stalls[pass][id.index - segment.first.index]; });
    add_stalls(cost.passes[pass], times[pass], cost.stalls[pass]);
  }
  for (int place = 0; place < length(operations); ++place) {
    const OperationTime& forward = times[Pass::Forward][place];
    const OperationTime& backward = times[Pass::Backward][place];
    const double resident_bytes = is_resident(profiles[place]) ? *profiles[place]->resident_bytes : 0;
    cost.resident_bytes += resident_bytes;
    cost.operations.push_back({.forward_s = forward.compute_s + forward.waited_s,
                               .backward_s = backward.compute_s + backward.waited_s,
                               .communication_s = forward.waited_s + backward.waited_s,
                               .saved_bytes = cost.memory.saved_by[place],
                               .state_bytes = resident_bytes});
  }
  return cost;
}

}  // namespace stagecut
