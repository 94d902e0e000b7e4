#include "core/pipeline/transfers.h"

#include <fmt/core.h>

#include <map>

#include "core/base/lists.h"

namespace stagecut {
namespace {

struct Destination {
  PieceId piece;
  NodeId reader;

  auto operator<=>(const Destination&) const = default;
};

/// True of nearly every tensor, and quick to tell.
bool stays_on_one_piece(const Tensor& tensor, const Placement& placement) {
  if (tensor.consumers.empty()) return true;
  const PieceId home = placement.home(tensor.producer ? tensor.producer : tensor.consumers.front());
  for (const NodeId reader : tensor.consumers) {
    const auto pieces = placement.pieces_of(reader);
    if (pieces.size() > 1 || pieces.front() != home) return false;
  }
  return true;
}

Transfer make_transfer(const Graph& graph, const Setup& setup, const Costs& costs, TensorId tensor, PieceId from,
                       Destination to) {
  const StageId source = setup.stage_of(from);
  const StageId target = setup.stage_of(to.piece);
  const SendCost cost = price_send(costs.flow, setup, tensor, source, target);
  const double one_way_s = source == target || !graph[tensor].producer ? 0 : cost.one_way_s;
  return {.tensor = tensor,
          .parameter = !graph[tensor].producer,
          .from_piece = from,
          .to_piece = to.piece,
          .slice = costs.flow.slice(Flow::held(tensor)),
          .bytes = cost.bytes,
          .returns_gradient = cost.returns_gradient,
          .forward_s = one_way_s,
          .backward_s = cost.returns_gradient ? one_way_s : 0,
          .reader = to.reader};
}

}  // namespace

std::vector<Transfer> find_transfers(const Graph& graph, const Setup& setup, const Costs& costs,
                                     const Placement& placement) {
  std::vector<Transfer> transfers;
  std::vector<Destination> destinations;
  for (const TensorId id : graph.tensors.ids()) {
    const Tensor& tensor = graph[id];
    if (!tensor.producer && tensor.kind != TensorKind::Parameter) continue;
    if (stays_on_one_piece(tensor, placement)) continue;
    const auto made_on = tensor.producer ? placement.pieces_of(tensor.producer) : std::span<const PieceId>();
    destinations.clear();
    for (const NodeId reader : tensor.consumers) {
      for (const PieceId piece : placement.pieces_of(reader)) {
        if (!std::ranges::binary_search(made_on, piece)) destinations.push_back({piece, reader});
      }
    }
    if (length(destinations) < (tensor.producer ? 1 : 2)) continue;
    std::ranges::sort(destinations);
    const PieceId from = tensor.producer ? made_on.front() : destinations.front().piece;
    // A result goes to each piece that needs it, and a parameter to each stage.
    const auto key = [&](PieceId piece) { return tensor.producer ? piece.index : setup.stage_of(piece).index; };
    std::vector<int> served = {key(from)};
    for (const Destination& destination : destinations) {
      if (served.back() == key(destination.piece) || contains(served, key(destination.piece))) continue;
      served.push_back(key(destination.piece));
      transfers.push_back(make_transfer(graph, setup, costs, id, from, destination));
    }
  }
  std::ranges::stable_sort(transfers, {},
                           [](const Transfer& transfer) { return std::pair(transfer.from_piece, transfer.to_piece); });
  std::map<std::pair<StageId, StageId>, int> next_tag;
  for (Transfer& transfer : transfers) {
    const auto ends = std::minmax({setup.stage_of(transfer.from_piece), setup.stage_of(transfer.to_piece)});
    transfer.tag = next_tag[ends]++;
  }
  return transfers;
}

std::string forward_group(const Setup& setup, const Transfer& transfer) {
  return fmt::format("forward_{}_{}", setup.stage_of(transfer.from_piece), setup.stage_of(transfer.to_piece));
}

std::string backward_group(const Setup& setup, const Transfer& transfer) {
  return fmt::format("backward_{}_{}", setup.stage_of(transfer.to_piece), setup.stage_of(transfer.from_piece));
}

}  // namespace stagecut
