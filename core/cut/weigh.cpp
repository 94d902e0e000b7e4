#include "core/cut/weigh.h"

#include <map>

#include "core/analysis/ledger.h"
#include "core/base/lists.h"
#include "core/cut/payers.h"

namespace stagecut {
namespace {

Partitioning weightless(const Units& units, int pieces) {
  return {.weights = std::vector<Weight>(units.count()),
          .successors = units.successors,
          .ranges = units.ranges,
          .in_flight = Values(pieces)};
}

/// Collects what each piece with any of some units pays once.
class SharedWeights {
 public:
  explicit SharedWeights(Partitioning& problem) : problem_(problem) {}

  void add(std::vector<int> units, const Weight& weight) { add(std::move(units), weight, weight); }

  /// The first piece pays `first`, and each later one `again`.
  void add(std::vector<int> units, const Weight& first, const Weight& again) {
    sort_unique(units);
    if (units.size() == 1) problem_.weights[units[0]] = problem_.weights[units[0]] + first;
    if (units.size() < 2) return;
    const auto [entry, is_new] = ties_.try_emplace(units, length(problem_.ties));
    if (is_new) problem_.ties.push_back({units});
    Tie& tie = problem_.ties[entry->second];
    tie.first = tie.first + first;
    tie.again = tie.again + again;
  }

 private:
  Partitioning& problem_;
  std::map<std::vector<int>, int> ties_;
};

/// How long each kind of device takes over the whole graph.
Table<DeviceKind, double> device_times(const Costs& costs) {
  Table<DeviceKind, double> seconds(costs.devices.size());
  for (const DeviceKind kind : seconds.ids()) {
    for (const SegmentId id : costs.flow.segments.ids())
      seconds[kind] += costs.segment(id, Mode::Stored, kind)->serial_s;
  }
  return seconds;
}

class TimeWeigher {
 public:
  TimeWeigher(const Plan& plan, const Costs& costs, const Units& units)
      : plan_(plan),
        setup_(plan.setup),
        costs_(costs),
        flow_(costs.flow),
        units_(units),
        payers_(payers_of(flow_.graph, units)),
        weights_{weightless(units, setup_.pieces()), costs.devices.size() == 1, Values(units.count())},
        shared_(weights_.bounds) {}

  TimeWeights run() && {
    add_devices();
    for (const SegmentId id : flow_.segments.ids()) add_segment(id);
    for (auto& [storage, kept] : kept_ports_) shared_.add(std::move(kept.second), {.saved_bytes = kept.first});
    for (const TensorId id : flow_.graph.tensors.ids()) {
      add_state(id);
      if (setup_.stages > 1) add_transfer(id);
    }
    return std::move(weights_);
  }

 private:
  bool has_chunks() const { return setup_.pieces() > setup_.stages; }

  void add_devices() {
    const Table<DeviceKind, double> seconds = device_times(costs_);
    fastest_ = std::ranges::min(seconds.ids(), {}, [&](DeviceKind kind) { return seconds[kind]; });
    Partitioning& bounds = weights_.bounds;
    bounds.capacity_bytes = setup_.cluster.most_usable_bytes();
    const Table<StageId, InFlight> in_flight = in_flight_under(*setup_.schedule);
    for (const PieceId piece : setup_.piece_ids()) {
      const StageId stage = setup_.stage_of(piece);
      const StageDevice& device = setup_.cluster.stages[stage];
      bounds.in_flight[piece.index] = in_flight[stage].most_of(index_of(in_flight[stage].pieces, piece));
      bounds.devices.push_back({seconds[fastest_] > 0 ? seconds[device.kind] / seconds[fastest_] : 1,
                                device.usable_bytes / bounds.capacity_bytes});
    }
  }

  std::vector<int> payers(OperationId id) const { return payers_of(payers_, flow_.operations[id]); }

  /// The segment's cost in whichever allowed mode keeps least. Memory is taken from this and time from the usual mode,
  /// so both are lower bounds whichever layers end up recomputed.
  const SegmentCost& most_frugal(SegmentId id) const {
    const auto kept_bytes = [](const SegmentCost* cost) {
      double bytes = cost->memory.saved_bytes;
      for (const PortMemory& port : cost->memory.ports) bytes += port.kept_by >= 0 ? port.bytes : 0;
      return bytes;
    };
    const bool may_recompute = plan_.request.recompute == Recompute::Auto || !plan_.request.recompute_layers.empty();
    const SegmentCost* usual = costs_.segment(id, usual_mode(plan_), fastest_).get();
    const SegmentCost* recomputed = costs_.segment(id, Mode::Recomputed, fastest_).get();
    return may_recompute && kept_bytes(recomputed) < kept_bytes(usual) ? *recomputed : *usual;
  }

  void note_share(const Amounts& on_fastest, const Amounts& elsewhere) {
    if (const double load = on_fastest.forward_s + on_fastest.backward_s; load > 0)
      weights_.least_share = std::min(weights_.least_share, (elsewhere.forward_s + elsewhere.backward_s) / load);
  }

  void add_segment(SegmentId id) {
    const Segment& segment = flow_.segments[id];
    const SegmentCost& timed = *costs_.segment(id, usual_mode(plan_), fastest_);
    const SegmentCost& frugal = most_frugal(id);
    const SegmentMemory& memory = frugal.memory;
    const double temporary_bytes = PieceMemory{memory.saved_bytes, 0, memory.rise_bytes}.temporary_bytes();
    for (int place = 0; place < segment.size; ++place) {
      std::vector<int> units = payers({segment.first.index + place});
      for (const int unit : units)
        weights_.temporary_bytes[unit] = std::max(weights_.temporary_bytes[unit], temporary_bytes);
      const Amounts& amounts = timed.operations[place];
      for (const DeviceKind kind : costs_.devices.ids()) {
        if (kind != fastest_) note_share(amounts, costs_.segment(id, usual_mode(plan_), kind)->operations[place]);
      }
      shared_.add(std::move(units),
                  {amounts.forward_s + amounts.backward_s, amounts.state_bytes, frugal.operations[place].saved_bytes});
    }
    for (int i = 0; i < length(memory.ports); ++i) {
      const PortMemory& port = memory.ports[i];
      if (port.kept_by < 0 || port.bytes == 0) continue;
      const VersionId storage = flow_.versions[segment.ports[i].version].storage;
      auto& [bytes, keepers] = kept_ports_.try_emplace(storage, port.bytes, std::vector<int>()).first->second;
      bytes = std::min(bytes, port.bytes);
      append(keepers, payers({segment.first.index + port.kept_by}));
    }
  }

  void add_state(TensorId id) {
    const UpdateCost* update = costs_.update(id);
    if (update == nullptr) return;
    // Two pieces may be on one stage, which holds it once.
    const Weight state{.fixed_bytes = update->state.total()};
    shared_.add(payers_of_all(payers_, flow_.graph[id].consumers), state, has_chunks() ? Weight{} : state);
  }

  /// A result that crosses a boundary costs its sender once, and each piece that receives it once.
  void add_transfer(TensorId id) {
    const Tensor& tensor = flow_.graph[id];
    if (!tensor.producer || units_.of[tensor.producer] == kNoUnit) return;
    std::vector<int> touching = mapped(tensor.consumers, [&](NodeId reader) { return units_.of[reader]; });
    touching.push_back(units_.of[tensor.producer]);
    sort_unique(touching);
    if (touching.size() < 2) return;
    const SendCost cost = price_slowest_send(flow_, setup_, id);
    const Weight crossing{cost.both_ways_s(), has_chunks() ? 0 : cost.buffer_bytes};
    weights_.bounds.ties.push_back({.units = std::move(touching), .again = crossing, .leaving = crossing});
  }

  const Plan& plan_;
  const Setup& setup_;
  const Costs& costs_;
  const Flow& flow_;
  const Units& units_;
  Table<NodeId, std::vector<int>> payers_;
  TimeWeights weights_;
  SharedWeights shared_;
  DeviceKind fastest_;
  std::map<VersionId, std::pair<double, std::vector<int>>> kept_ports_;  ///< their bytes and their keepers, by storage
};

}  // namespace

TimeWeights weigh_by_time(const Plan& plan, const Costs& costs, const Units& units) {
  return TimeWeigher(plan, costs, units).run();
}

Partitioning estimated_problem(const TimeWeights& weights, const Setup& setup) {
  Partitioning problem = weights.bounds;
  // A piece needs the largest temporary of its units, which is no sum. So the usual one, for which the third largest
  // stands, comes off the capacity. A unit with a larger one, like the loss, carries the excess as fixed bytes.
  Values sorted = weights.temporary_bytes;
  std::ranges::sort(sorted);
  const double usual = sorted[sorted.size() - 1 - std::min<size_t>(2, sorted.size() / 2)];
  for (int unit = 0; unit < problem.units(); ++unit)
    problem.weights[unit].fixed_bytes += std::max(weights.temporary_bytes[unit] - usual, 0.0);
  problem.capacity_bytes = (problem.capacity_bytes - usual) * setup.stages / setup.pieces();
  for (const InFlight& stage : in_flight_under(*setup.schedule)) {
    for (const PieceId piece : stage.pieces)
      problem.in_flight[piece.index] = static_cast<double>(stage.most_in_all()) / length(stage.pieces);
  }
  return problem;
}

Partitioning weigh_by_count(const Graph& graph, const Units& units, int pieces) {
  constexpr double kTieBreak = 1e-3;  // the ends get the spare layers last, and the head's end last of all
  Partitioning problem = weightless(units, pieces);
  Values layer_sizes(graph.layers.size());
  for (const NodeId id : graph.nodes.ids()) {
    if (graph[id].layer >= 0 && units.of[id] != kNoUnit) ++layer_sizes[graph[id].layer];
  }
  for (const NodeId id : graph.nodes.ids()) {
    if (units.of[id] == kNoUnit) continue;
    const double share = graph[id].layer >= 0 ? 1 / layer_sizes[graph[id].layer] : 0;
    problem.weights[units.of[id]].load += units.granularity == Granularity::Layer ? share : 1;
  }
  problem.weights.front().load += kTieBreak;
  problem.weights.back().load += 2 * kTieBreak;
  return problem;
}

Partitioning weigh_by_parameters(const Costs& costs, const Units& units, int pieces) {
  const Graph& graph = costs.flow.graph;
  Partitioning problem = weightless(units, pieces);
  SharedWeights shared(problem);
  const auto payers = payers_of(graph, units);
  for (const NodeId id : graph.nodes.ids()) shared.add(payers[id], {costs.amounts(id).state_bytes});
  for (const Tensor& tensor : graph.tensors) {
    if (tensor.kind == TensorKind::Parameter)
      shared.add(payers_of_all(payers, tensor.consumers), {tensor.type.bytes()});
  }
  for (Weight& weight : problem.weights) weight.load += 1;  // so that units without parameters spread out too
  return problem;
}

}  // namespace stagecut
