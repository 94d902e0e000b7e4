#include "core/analysis/portions.h"

#include "core/base/lists.h"
#include "core/cost/scaling.h"

namespace stagecut {
namespace {

void list_nodes_and_layers(const Graph& graph, const Plan& plan, const Placement& placement,
                           Table<PieceId, PieceContents>& pieces) {
  for (const NodeId id : graph.nodes.ids()) {
    const Node& node = graph[id];
    if (node.derived && plan.cut.pieces[id] == kWhereUsed) continue;
    for (const PieceId piece : placement.pieces_of(id)) {
      std::vector<int>& layers = pieces[piece].layers;
      ++pieces[piece].nodes;
      if (node.layer >= 0 && (layers.empty() || layers.back() != node.layer)) layers.push_back(node.layer);
    }
  }
  for (const PieceId id : pieces.ids()) {
    PieceContents& piece = pieces[id];
    sort_unique(piece.layers);
    piece.recomputed_layers = std::min(wanted_recomputed_layers(plan, id), length(piece.layers));
  }
}

class Dealer {
 public:
  Dealer(const Plan& plan, const Costs& costs, const Placement& placement, FragmentCache& cache,
         Table<PieceId, PieceContents>& pieces)
      : plan_(plan), costs_(costs), flow_(costs.flow), placement_(placement), cache_(cache), pieces_(pieces) {}

  void deal(SegmentId id) {
    const Segment& segment = flow_.segments[id];
    const PieceId home = placement_.home(flow_.operations[segment.first].node);
    bool is_whole = true;
    for_each_placement(segment, [&](OperationId, PieceId piece) { is_whole = is_whole && piece == home; });
    if (is_whole) return add_whole(id, home);

    std::map<PieceId, std::vector<OperationId>> shares;
    for_each_placement(segment, [&](OperationId operation, PieceId piece) {
      if (auto& share = shares[piece]; share.empty() || share.back() != operation) share.push_back(operation);
    });
    for (auto& [piece, operations] : shares) {
      pieces_[piece].portions.push_back(
          portion_of(plan_.setup, costs_, device_of(piece), mode_on(piece, id), std::move(operations), cache_));
    }
  }

 private:
  template <class Visit>
  void for_each_placement(const Segment& segment, const Visit& visit) const {
    for (OperationId id = segment.first; id.index < segment.first.index + segment.size; id = id.next()) {
      const Operation& operation = flow_.operations[id];
      const auto nodes = operation.redistributes() ? std::span(operation.readers) : std::span(&operation.node, 1);
      for (const NodeId node : nodes) {
        for (const PieceId piece : placement_.pieces_of(node)) visit(id, piece);
      }
    }
  }

  Mode mode_on(PieceId id, SegmentId segment) const {
    const PieceContents& piece = pieces_[id];
    return mode_of(plan_, flow_.segments[segment], std::span(piece.layers).first(piece.recomputed_layers));
  }

  DeviceKind device_of(PieceId piece) const { return plan_.setup.cluster.stages[plan_.setup.stage_of(piece)].kind; }

  void add_whole(SegmentId id, PieceId piece) {
    const Mode mode = mode_on(piece, id);
    pieces_[piece].portions.push_back({id, mode, costs_.segment(id, mode, device_of(piece))});
  }

  const Plan& plan_;
  const Costs& costs_;
  const Flow& flow_;
  const Placement& placement_;
  FragmentCache& cache_;
  Table<PieceId, PieceContents>& pieces_;
};

}  // namespace

std::vector<OperationId> Portion::operations(const Flow& flow) const {
  return fragment ? fragment->operations : flow.segments[segment].operations();
}

std::span<const Port> Portion::ports(const Flow& flow) const {
  return fragment ? fragment->ports : flow.segments[segment].ports;
}

NodeId Portion::node(const Flow& flow, int place) const {
  return flow
      .operations[fragment ? fragment->operations[place] : OperationId{flow.segments[segment].first.index + place}]
      .node;
}

Table<PieceId, PieceContents> deal_segments(const Plan& plan, const Costs& costs, const Placement& placement,
                                            FragmentCache& cache) {
  Table<PieceId, PieceContents> pieces(plan.setup.pieces());
  list_nodes_and_layers(costs.flow.graph, plan, placement, pieces);
  Dealer dealer(plan, costs, placement, cache, pieces);
  for (const SegmentId id : costs.flow.segments.ids()) dealer.deal(id);
  return pieces;
}

Portion portion_of(const Setup& setup, const Costs& costs, DeviceKind device, Mode mode,
                   std::vector<OperationId> operations, FragmentCache& cache) {
  const Flow& flow = costs.flow;
  const SegmentId id = flow.operations[operations.front()].segment;
  const std::shared_ptr<const SegmentCost>& whole = costs.segment(id, mode, device);
  if (length(operations) == flow.segments[id].size) return {id, mode, whole};
  const auto [entry, is_new] = cache.try_emplace({device, mode, operations});
  if (is_new) {
    std::vector<Port> ports = flow.ports_of(operations);
    const auto cost = std::make_shared<const SegmentCost>(
        scaled(price_segment(flow, machine_of(setup, device), operations, ports, mode, whole.get()), costs.scales[id],
               costs.calibration.activations));
    entry->second = {id, mode, cost,
                     std::make_shared<const Fragment>(Fragment{std::move(operations), std::move(ports)})};
  }
  return entry->second;
}

int wanted_recomputed_layers(const Plan& plan, PieceId piece) {
  if (usual_mode(plan) == Mode::Recomputed) return std::numeric_limits<int>::max();
  const auto& counts =
      plan.request.recompute_layers.empty() ? plan.cut.recompute_layers : plan.request.recompute_layers;
  if (counts.empty() || !plan.setup.training) return 0;
  return counts[std::min(piece.index, length(counts) - 1)];
}

Mode mode_of(const Plan& plan, const Segment& segment, std::span<const int> recomputed_layers) {
  if (std::ranges::binary_search(recomputed_layers, segment.layer)) return Mode::Recomputed;
  if (segment.is_tower_layer && usual_mode(plan) == Mode::Recomputed) return Mode::Recomputed;
  return usual_mode(plan) == Mode::Selective ? Mode::Selective : Mode::Stored;
}

Mode usual_mode(const Plan& plan) {
  const Request& request = plan.request;
  if (!plan.setup.training) return Mode::Stored;
  if (request.recompute == Recompute::Full && request.recompute_layers.empty()) return Mode::Recomputed;
  return request.recomputes_modules() ? Mode::Selective : Mode::Stored;
}

}  // namespace stagecut
