#include "core/solve/sweep/estimate.h"

#include <queue>

#include <numeric>

#include "core/analysis/ledger.h"
#include "core/analysis/pass_times.h"
#include "core/base/lists.h"
#include "core/schedule/simulate.h"

namespace stagecut {
namespace {

/// A model without repeated layers is taken to be this many equal ones.
constexpr int kSlicesWithoutLayers = 64;

/// The segments before the layers, among them and after them. A tower before them counts among them, since it is cut.
std::array<std::vector<SegmentId>, 3> parts_of(const Costs& costs) {
  std::vector<SegmentId> all = mapped(costs.flow.segments.ids(), std::identity());
  if (costs.flow.graph.layers.size() < 2) return {{{}, all, {}}};
  const auto is_layer = [&](SegmentId id) { return costs.flow.segments[id].layer >= 0; };
  auto first = std::ranges::find_if(all, is_layer);
  const auto end = std::find_if(all.rbegin(), all.rend(), is_layer).base();
  const auto seconds = [&](auto from, auto to) {
    return std::accumulate(from, to, 0.0,
                           [&](double sum, SegmentId id) { return sum + costs.segment(id, Mode::Stored)->serial_s; });
  };
  if (first >= end) return {{{}, all, {}}};
  constexpr int kLayersOfATower = 4;  // a judgement: a start that takes longer than this many layers is a tower
  const bool has_tower =
      seconds(all.begin(), first) > kLayersOfATower * seconds(first, end) / length(costs.flow.graph.layers);
  if (has_tower) first = all.begin();
  return {{{all.begin(), first}, {first, end}, {end, all.end()}}};
}

PartCost part_cost(const Costs& costs, const Cluster& cluster, DeviceKind device, std::span<const SegmentId> segments) {
  const Flow& flow = costs.flow;
  PartCost part;
  PieceLedger ledger(flow);
  for (const Mode mode : kModes) {
    const auto portions =
        mapped(segments, [&](SegmentId id) { return Portion{id, mode, costs.segment(id, mode, device)}; });
    const auto seconds = [&](Pass pass) { return time_of_pass(cluster.kinds[device], portions, pass).seconds(); };
    const PieceMemory memory = ledger.memory_of(portions);
    part.seconds[static_cast<int>(mode)] = seconds(Pass::Forward) + seconds(Pass::Backward);
    part.saved_bytes[static_cast<int>(mode)] = memory.saved_bytes;
    if (mode != Mode::Stored) continue;
    part.split_s = seconds(Pass::InputGrad) + seconds(Pass::WeightGrad) - seconds(Pass::Backward);
    part.temporary_bytes = memory.temporary_bytes();
  }
  std::vector<TensorId> operands;
  for (const SegmentId id : segments) {
    part.resident_bytes += costs.segment(id, Mode::Stored, device)->resident_bytes;
    for (const OperationId operation : flow.segments[id].operations())
      append(operands, flow.graph[flow.operations[operation].node].inputs);
  }
  sort_unique(operands);
  for (const TensorId id : operands) {
    const UpdateCost* update = costs.update(id, device);
    if (update == nullptr) continue;
    StoredCost& stored = flow.graph[id].experts ? part.experts : part.dense;
    stored.state.weights += update->state.weights;
    stored.state.gradients += update->state.gradients;
    stored.state.optimizer += update->state.optimizer;
    stored.traffic_s += update->reduction_s() + update->gather_s();
    stored.optimizer_s += update->optimizer_s;
  }
  return part;
}

/// A part under one plan's ZeRO and recomputation.
struct Load {
  double seconds = 0;
  double state_bytes = 0;
  double saved_bytes = 0;
  double update_s = 0;
};

/// ZeRO divides the optimizer, then the gradients, then the weights by their copies. Without it, the traffic is one
/// AllReduce a step, which is a scatter and a gather of equal length. ZeRO moves the same halves at other times:
///
///   level   in each micro-batch                  once a step
///   0, 1    nothing                              the scatter and the gather
///   2       the scatter                          the gather
///   3       the scatter, and a gather each way   nothing
Load load_of(const PartCost& part, const FamilyCost& family, const PlanSizes& plan, bool splits, Mode mode) {
  constexpr std::array kHalvesInAMicroBatch = {0, 0, 1, 3};
  constexpr std::array kHalvesInAStep = {2, 2, 1, 0};
  const int zero = plan.habits.zero;
  const double exposed = plan.habits.overlap.replica ? family.overlap_cost : 1;
  const double ranks = static_cast<double>(*plan.request.devices) / *plan.request.stages;
  Load load{part.seconds[static_cast<int>(mode)] + (splits ? part.split_s : 0), part.resident_bytes,
            part.saved_bytes[static_cast<int>(mode)]};
  for (const auto& [stored, copies] : {std::pair<StoredCost, double>{part.dense, plan.request.weight_copies()},
                                       {part.experts, ranks / static_cast<double>(family.expert_ranks)}}) {
    const auto share = [&](int level) { return zero >= level ? 1 / copies : 1; };
    const double half_s = copies > 1 ? exposed * stored.traffic_s / 2 : 0;
    load.state_bytes += (share(kDealsOptimizer) * stored.state.optimizer) +
                        (share(kDealsGradients) * stored.state.gradients) +
                        (share(kDealsWeights) * stored.state.weights);
    load.seconds += half_s * kHalvesInAMicroBatch[zero];
    load.update_s += (half_s * kHalvesInAStep[zero]) + (share(kDealsOptimizer) * stored.optimizer_s);
  }
  return load;
}

/// Deals the layers out one by one, each to the stage that is then done first and still has room.
class Dealer {
 public:
  Dealer(const FamilyCost& family, const PlanSizes& plan, const ScheduleShape& shape)
      : family_(family), plan_(plan), shape_(shape), ends_(shape.in_flight.size()) {
    const Request& request = plan.request;
    const bool is_selective = plan.recompute == Recompute::Selective || !request.recompute_modules.empty();
    const bool is_full = plan.recompute == Recompute::Full && request.recompute_layers.empty();
    const bool is_chosen = plan.recompute == Recompute::Auto || !request.recompute_layers.empty();
    const Mode usual = is_selective ? Mode::Selective : Mode::Stored;
    layer_ = layer_in(is_full ? Mode::Recomputed : usual);
    frugal_layer_ = is_chosen ? layer_in(Mode::Recomputed) : layer_;

    const double send_s = ends_.size() == 1 || plan.habits.overlap.pipeline ? 0 : plan.chunks * family.send_s;
    for (Load& end : ends_) end = {send_s, family.layers.temporary_bytes};
    add_end(ends_.front(), family.before, shape.in_flight.front());
    add_end(ends_[shape.last_stage], family.after, 1);
  }

  Estimate run() const {
    const int stages = length(ends_);
    const double layers_each = static_cast<double>(family_.layer_count) / stages;
    double mean_bytes = 0;
    for (int stage = 0; stage < stages; ++stage) mean_bytes += bytes_on(stage, layers_each, frugal_layer_) / stages;
    const Estimate too_large{.fullness = std::max(mean_bytes / family_.usable_bytes, 1.0)};
    constexpr double kHopeless = 1.5;  // a judgement: no dealing makes a plan fit whose mean stage is this full
    if (mean_bytes > kHopeless * family_.usable_bytes) return too_large;

    std::vector<int> counts(stages);
    std::priority_queue<std::pair<double, int>, std::vector<std::pair<double, int>>, std::greater<>> next;
    for (int stage = 0; stage < stages; ++stage) next.emplace(seconds_on(stage, 1), stage);
    for (int layer = 0; layer < family_.layer_count; ++layer) {
      const int stage = next.top().second;
      next.pop();
      ++counts[stage];
      next.emplace(seconds_on(stage, counts[stage] + 1), stage);
    }
    double slowest_s = 0;
    double mean_s = 0;
    double update_s = 0;
    double bytes = 0;
    for (int stage = 0; stage < stages; ++stage) {
      const double seconds = seconds_on(stage, counts[stage]);
      if (seconds == HUGE_VAL) return too_large;
      slowest_s = std::max(slowest_s, seconds);
      mean_s += seconds / stages;
      update_s = std::max(update_s, ends_[stage].update_s + (counts[stage] * layer_.update_s));
      bytes = std::max(bytes, bytes_on(stage, counts[stage], layer_));
    }
    return {(plan_.micro_batches * slowest_s) + (shape_.idle * mean_s) + update_s, bytes / family_.usable_bytes};
  }

 private:
  Load layer_in(Mode mode) const {
    const Load all = load_of(family_.layers, family_, plan_, shape_.splits, mode);
    const double count = family_.layer_count;
    return {all.seconds / count, all.state_bytes / count, all.saved_bytes / count, all.update_s / count};
  }

  void add_end(Load& end, const PartCost& part, double in_flight) const {
    const Load load = load_of(part, family_, plan_, shape_.splits, Mode::Stored);
    end.seconds += load.seconds;
    end.update_s += load.update_s;
    end.state_bytes += load.state_bytes + (in_flight * load.saved_bytes) +
                       std::max(part.temporary_bytes - family_.layers.temporary_bytes, 0.0);
  }

  double bytes_on(int stage, double layers, const Load& layer) const {
    return ends_[stage].state_bytes + (layers * (layer.state_bytes + (shape_.in_flight[stage] * layer.saved_bytes)));
  }

  /// With as many of its layers recomputed as it takes to have room. Infinite if it does not fit even so.
  double seconds_on(int stage, int layers) const {
    if (bytes_on(stage, layers, frugal_layer_) > family_.usable_bytes) return HUGE_VAL;
    const double excess = bytes_on(stage, layers, layer_) - family_.roomy_bytes;
    const double freed = shape_.in_flight[stage] * (layer_.saved_bytes - frugal_layer_.saved_bytes);
    const double recomputed = excess > 0 && freed > 0 ? std::min<double>(std::ceil(excess / freed), layers) : 0;
    return ends_[stage].seconds + (layers * layer_.seconds) + (recomputed * (frugal_layer_.seconds - layer_.seconds));
  }

  const FamilyCost& family_;
  const PlanSizes& plan_;
  const ScheduleShape& shape_;
  std::vector<Load> ends_;  ///< what each stage has besides layers
  Load layer_;
  Load frugal_layer_;
};

}  // namespace

FamilyCost family_cost(const Graph& graph, Request request, Setup setup,
                       const std::shared_ptr<const Strategies>& strategies) {
  request.zero = 0;
  setup.habits.zero = 0;
  const Costs costs = price(graph, request, setup, strategies);
  const Cluster& cluster = setup.cluster;
  const DeviceKind fastest = std::ranges::max(cluster.kinds.ids(), {}, [&](DeviceKind kind) {
    return std::pair(cluster.kinds[kind].flops * cluster.kinds[kind].matmul_efficiency,
                     cluster.kinds[kind].memory_bytes_per_s);
  });
  const auto [before, layers, after] = parts_of(costs);
  FamilyCost family{part_cost(costs, cluster, fastest, before), part_cost(costs, cluster, fastest, layers),
                    part_cost(costs, cluster, fastest, after),
                    graph.layers.size() < 2 ? kSlicesWithoutLayers : length(graph.layers)};
  family.usable_bytes = cluster.most_usable_bytes();
  family.roomy_bytes = std::ranges::max(cluster.stages, {}, &StageDevice::roomy_bytes).roomy_bytes;
  family.overlap_cost = cluster.kinds[fastest].overlap_cost;
  family.expert_ranks = request.search.expert_parallel * costs.flow.rules.mesh.expert_shards.size;

  // What the last layer gives stands for what crosses any boundary, from one stage to another that is far from it.
  const NodeId last = costs.flow.operations[costs.flow.segments[layers.back()].operations().back()].node;
  if (setup.stages == 1) {
    setup.stages = 2;
    setup.replicas = std::max(setup.replicas / 2, 1);
    setup.cluster.stages = Table<StageId, StageDevice>(2, cluster.stages.front());
  }
  if (graph.layers.size() > 1)
    family.send_s = price_slowest_send(costs.flow, setup, graph[last].outputs[0]).both_ways_s();
  return family;
}

ScheduleShape shape_of(Ordering ordering, int stages, int micro_batches, bool training) {
  Schedule schedule = make_schedule(ordering.schedule, stages, ordering.chunks, micro_batches);
  if (!training) schedule = forward_only(std::move(schedule));
  // A forward pass, an input gradient and a weight gradient take about equally long.
  const double pass = (training ? 1.0 / 3 : 1) / ordering.chunks;
  Workload workload;
  for (const PieceId piece : schedule.piece_ids()) {
    workload.pieces.add({pass, 2 * pass, pass});
    if (piece.index > 0) workload.links.push_back({piece.previous(), piece});
  }
  const Timeline timeline = simulate(schedule, workload);
  return {mapped(timeline.stages,
                 [&](const StageTimeline& row) { return static_cast<double>(row.peak_in_flight) / ordering.chunks; }),
          timeline.length - micro_batches, schedule.stage_of_piece.back().index,
          std::ranges::count(schedule.orders.back(), Pass::WeightGrad, &Action::pass) > 0};
}

Estimate estimate_of(const FamilyCost& family, const PlanSizes& plan, const ScheduleShape& shape) {
  return Dealer(family, plan, shape).run();
}

}  // namespace stagecut
