#include "core/cost/costs.h"

#include <map>
#include <set>

#include "core/base/lists.h"
#include "core/cost/mindspore_model.h"
#include "core/cost/scaling.h"

namespace stagecut {
namespace {

/// Whether it is a parameter or a constant whose memory we must count. A reader with measured resident bytes has it in
/// those already.
bool is_stored(const Graph& graph, const Tensor& tensor) {
  const auto needs_it = [&](NodeId reader) {
    const auto& measured = graph[reader].notes.measured;
    return !measured || !measured->resident_bytes;
  };
  return !tensor.producer && tensor.kind != TensorKind::Input && std::ranges::any_of(tensor.consumers, needs_it);
}

/// Numbers the kinds of stored tensors, and returns the first of each.
std::vector<TensorId> number_updates(Costs& costs) {
  const Flow& flow = costs.flow;
  std::map<std::tuple<Shape, DType, TensorKind, bool, bool, LayoutId>, int, std::less<>> kinds;
  std::vector<TensorId> examples;
  costs.update_kinds = Table<TensorId, int>(flow.graph.tensors.size(), -1);
  for (const TensorId id : flow.graph.tensors.ids()) {
    const Tensor& tensor = flow.graph[id];
    if (!is_stored(flow.graph, tensor)) continue;
    const auto key = std::tie(tensor.type.shape, tensor.type.dtype, tensor.kind, tensor.needs_gradient,
                              tensor.cast_to_fp8, flow.versions[Flow::held(id)].layout);
    auto known = kinds.find(key);
    if (known == kinds.end()) {
      known = kinds.emplace(key, length(examples)).first;
      examples.push_back(id);
    }
    costs.update_kinds[id] = known->second;
  }
  return examples;
}

/// Numbers the kinds of segments with their scales, and returns the first of each.
std::vector<SegmentId> number_prices(Costs& costs) {
  std::map<std::pair<int, PassScale>, int> kinds;
  std::vector<SegmentId> examples;
  for (const SegmentId id : costs.flow.segments.ids()) {
    const auto [entry, is_new] = kinds.try_emplace({costs.flow.segments[id].kind, costs.scales[id]}, length(kinds));
    if (is_new) examples.push_back(id);
    costs.price_kinds.add(entry->second);
  }
  return examples;
}

/// A mode of recomputation that repeats none of the segment's operations shares the price of Mode::Stored.
auto price_in_each_mode(const Flow& flow, const Machine& machine, const Segment& segment) {
  const std::vector<OperationId> operations = segment.operations();
  std::array<std::shared_ptr<const SegmentCost>, kModes.size()> by_mode;
  for (const Mode mode : kModes) {
    const auto repeats = [&](OperationId id) { return runs_again(flow, flow.operations[id], mode); };
    const bool is_new = mode == Mode::Stored || (flow.rules.training && std::ranges::any_of(operations, repeats));
    by_mode[static_cast<int>(mode)] =
        is_new ? std::make_shared<const SegmentCost>(price_segment(flow, machine, operations, segment.ports, mode))
               : by_mode.front();
  }
  return by_mode;
}

/// `segments` and `stored` are one example of each price kind and of each update kind, in the order of their numbers.
DeviceCosts price_on(const Costs& costs, const Machine& machine, const std::vector<SegmentId>& segments,
                     const std::vector<TensorId>& stored) {
  const Flow& flow = costs.flow;
  const Calibration& calibration = costs.calibration;
  DeviceCosts prices;
  decltype(prices.segments) estimates;  // by kind
  for (const SegmentId id : segments) {
    const Segment& segment = flow.segments[id];
    if (segment.kind == length(estimates)) estimates.push_back(price_in_each_mode(flow, machine, segment));
    for (auto& cost : prices.segments.emplace_back(estimates[segment.kind])) {
      if (costs.scales[id] != PassScale{} || calibration.activations != 1)
        cost = std::make_shared<const SegmentCost>(scaled(*cost, costs.scales[id], calibration.activations));
    }
  }
  prices.updates = mapped(stored, [&](TensorId id) {
    return scaled(price_update(machine, StoredTensor(flow.rules, flow.graph[id], flow.layout(Flow::held(id)))),
                  calibration.update);
  });
  return prices;
}

/// A lower bound on the step under any cut. Each segment runs somewhere, at best on the kind of device that is fastest
/// for it, and the busiest stage has at least the mean of that work. What a measured run spent in no pass comes on top.
double least_step_s(const Costs& costs, const Setup& setup) {
  double seconds = 0;
  for (const SegmentId id : costs.flow.segments.ids()) {
    seconds += setup.micro_batches * std::ranges::min(mapped(costs.devices.ids(), [&](DeviceKind kind) {
                 const PerPass<PassRun>& passes = costs.segment(id, Mode::Stored, kind)->passes;
                 return passes[Pass::Forward].time.seconds() + passes[Pass::Backward].time.seconds();
               }));
  }
  return (seconds / setup.stages) + costs.calibration.rest_s;
}

/// What TimeModel estimates: all steps of all micro-batches and the update, one after another.
double time_cost(const Costs& costs, const Setup& setup) {
  double seconds = 0;
  for (const SegmentId id : costs.flow.segments.ids())
    seconds += setup.micro_batches * costs.segment(id, Mode::Stored)->serial_s;
  for (const TensorId id : costs.flow.graph.tensors.ids()) {
    if (const UpdateCost* update = costs.update(id)) seconds += update->seconds();
  }
  return seconds;
}

double mindspore_cost(const Flow& flow, const Request& request, const Setup& setup) {
  const MindSporeModel model(flow.graph, request, setup);
  const Mesh& mesh = flow.rules.mesh;
  double total = 0;
  for (const NodeId id : flow.graph.nodes.ids())
    total += model.node(flow.forms[id], flow.strategies->of[id], flow.sharding(id).layouts).total;
  for (const Redistribution& each : flow.redistributions) {
    const Price price =
        model.edge(flow.graph[each.tensor], mesh.within_replica(each.from), mesh.within_replica(each.to), false);
    total += length(each.readers) * price.total;
  }
  return total;
}

/// A scalar output is taken for a loss, and a graph with a profile is taken to include one.
bool has_loss(const Flow& flow) {
  const Graph& graph = flow.graph;
  return std::ranges::any_of(graph.nodes.ids(), [&](NodeId id) {
    const Tensor& result = graph[graph[id].outputs[0]];
    return flow.forms[id].def->family == Family::Loss || graph[id].notes.measured ||
           (result.is_output && result.type.elements() == 1);
  });
}

}  // namespace

const Amounts& Costs::amounts(OperationId id, Mode mode, DeviceKind device) const {
  const SegmentId owner = flow.operations[id].segment;
  return segment(owner, mode, device)->operations[id.index - flow.segments[owner].first.index];
}

Costs price(const Graph& graph, const Request& request, const Setup& setup,
            std::shared_ptr<const Strategies> strategies) {
  const bool by_time = request.search.cost == CostKind::Time;
  Costs costs{make_flow(graph, step_rules(request, setup), std::move(strategies), by_time)};
  const std::vector<TensorId> stored = number_updates(costs);
  costs.calibration = request.calibration.value_or(Calibration());
  costs.scales = segment_scales(costs.flow, costs.calibration);
  const std::vector<SegmentId> segments = number_prices(costs);
  for (const DeviceKind kind : setup.cluster.kinds.ids())
    costs.devices.add(price_on(costs, machine_of(setup, kind), segments, stored));
  costs.least_step_s = least_step_s(costs, setup);
  costs.search_cost = by_time ? time_cost(costs, setup) : mindspore_cost(costs.flow, request, setup);
  costs.measured_nodes = static_cast<int>(
      std::ranges::count_if(graph.nodes, [](const Node& node) { return node.notes.measured.has_value(); }));
  if (setup.training && !has_loss(costs.flow)) {
    costs.problems.push_back(
        {Severity::Note, Code::NoLoss,
         "The graph has no loss, so the last stage's figures leave out its time and its float32 copy of the outputs."});
  }
  return costs;
}

Amounts amounts_of(const Costs& costs, std::span<const NodeId> nodes) {
  const Flow& flow = costs.flow;
  std::vector<OperationId> operations;
  std::vector<TensorId> operands;
  for (const NodeId node : nodes) {
    append(operands, flow.graph[node].inputs);
    for (const VersionId input : flow.operations[operations.emplace_back(flow.operation_of[node])].inputs) {
      const OperationId maker = flow.versions[input].maker;
      if (maker && flow.operations[maker].node == node) operations.push_back(maker);
    }
  }
  sort_unique(operations);
  sort_unique(operands);

  Amounts total;
  for (const TensorId id : operands) {
    if (const UpdateCost* update = costs.update(id)) total.state_bytes += update->state.total();
  }
  std::vector<SegmentId> segments;
  for (const OperationId id : operations) {
    total += costs.amounts(id);
    segments.push_back(flow.operations[id].segment);
  }
  sort_unique(segments);
  std::set<VersionId> kept;
  for (const SegmentId id : segments) {
    const Segment& segment = flow.segments[id];
    const std::vector<PortMemory>& ports = costs.segment(id, Mode::Stored)->memory.ports;
    for (int i = 0; i < length(ports); ++i) {
      const OperationId keeper{segment.first.index + ports[i].kept_by};
      if (ports[i].kept_by >= 0 && std::ranges::binary_search(operations, keeper) &&
          kept.insert(flow.versions[segment.ports[i].version].storage).second)
        total.saved_bytes += ports[i].bytes;
    }
  }
  return total;
}

SendCost price_send(const Flow& flow, const Setup& setup, TensorId tensor, StageId from, StageId to) {
  const NodeId maker = flow.graph[tensor].producer;
  SendCost cost{.bytes = flow.slice(Flow::held(tensor)).bytes(), .returns_gradient = flow.has_gradient(tensor)};
  const double ways = cost.returns_gradient ? 2 : 1;
  if (const auto& measured = maker ? flow.graph[maker].notes.measured : std::nullopt;
      measured && measured->transfer_s) {
    const double slowness =
        std::max(setup.cluster.hardware(from).profile_slowness, setup.cluster.hardware(to).profile_slowness);
    cost.one_way_s = setup.transfer_scale * slowness * *measured->transfer_s / ways;
    return cost;
  }
  const Layout layout = flow.rules.mesh.within_replica(flow.layout(Flow::held(tensor)));
  cost.buffer_bytes = ways * cost.bytes;
  cost.one_way_s = setup.transfer_scale * send_s(setup, from, to, cost.bytes, replica_axes(layout, setup.shards));
  return cost;
}

SendCost price_slowest_send(const Flow& flow, const Setup& setup, TensorId tensor) {
  // The first stage and the last are the furthest apart, unless a slower device lies between them.
  const StageId first{0};
  SendCost slowest = price_send(flow, setup, tensor, first, StageId{setup.stages - 1});
  for (DeviceKind kind{1}; kind.index < setup.cluster.kinds.size(); kind = kind.next()) {
    const auto& stages = setup.cluster.stages;
    const StageId other{static_cast<int>(std::ranges::find(stages, kind, &StageDevice::kind) - stages.begin())};
    slowest.one_way_s = std::max(slowest.one_way_s, price_send(flow, setup, tensor, first, other).one_way_s);
  }
  return slowest;
}

}  // namespace stagecut
