#include "core/cost/machine.h"

#include <cmath>
#include <numeric>

namespace stagecut {
namespace {

/// Filling and draining a tile costs as much as this many more steps of the inner dimension.
constexpr double kTileOverheadSteps = 192;
/// The last wave of tiles leaves units idle, on average as if the result had this many more elements for each FLOP/s.
constexpr double kTailElementsPerFlops = 1.6e-9;
/// Flash attention's products run at this share of a plain product's speed.
constexpr double kStreamedEfficiency = 0.75;

/// How many of a group's members share a node.
double members_per_node(const Machine& machine, std::span<const Axis> axes) {
  const int64_t node = machine.hardware.devices_per_node;
  if (machine.devices <= node) return static_cast<double>(size_of(axes));
  int64_t members = 1;
  for (const Axis& axis : axes) {
    if (node % axis.stride == 0) members *= std::gcd(axis.size, node / axis.stride);
  }
  return static_cast<double>(members);
}

double arithmetic_s(const Hardware& hardware, const Kernel& kernel) {
  const double speed = hardware.peak_flops(kernel.dtype) * hardware.matmul_efficiency;
  const Product& product = kernel.product;
  if (kernel.streamed) return product.flops() / (speed * kStreamedEfficiency);
  const double elements = product.batches * product.m * product.n;
  const double padded = elements + std::min(kTailElementsPerFlops * hardware.flops, 3 * elements);
  return 2 * padded * (product.k + kTileOverheadSteps) / speed;
}

}  // namespace

double kernel_s(const Hardware& hardware, const Kernel& kernel) {
  const double bytes_per_s = hardware.memory_bytes_per_s * hardware.memory_efficiency;
  const double accumulating_s = kernel.accumulated_bytes / bytes_per_s;
  if (kernel.bytes == 0 && kernel.product.flops() == 0) return accumulating_s;
  return hardware.launch_s + std::max(arithmetic_s(hardware, kernel), kernel.bytes / bytes_per_s) + accumulating_s;
}

double exchange_s(const Machine& machine, const Exchange& exchange) {
  const Hardware& hardware = machine.hardware;
  const auto members = static_cast<double>(size_of(exchange.axes));
  if (members == 1 || exchange.motion == Motion::Slice) return 0;
  const double local = members_per_node(machine, exchange.axes);
  const double intra = hardware.intra_node_bytes_per_s * hardware.link_efficiency;
  const double inter = hardware.inter_node_bytes_per_s * hardware.link_efficiency;
  const double share_bytes = exchange.bytes / members;
  // All but an AllToAll run as rings. Between nodes there is one for each local member, so their links add up.
  const double wire_s = exchange.motion == Motion::AllToAll
                            ? share_bytes * std::max((local - 1) / intra, (members - local) / inter)
                            : share_bytes * (members - 1) / (local < members ? std::min(intra, inter * local) : intra);
  const double rounds = exchange.motion == Motion::AllReduce ? 2 : 1;
  if (exchange.bucketed) return rounds * wire_s;
  const double latency_s =
      ((local - 1) * hardware.intra_node_latency_s) + (std::log2(members / local) * hardware.inter_node_latency_s);
  return hardware.launch_s + (rounds * (latency_s + wire_s));
}

LinkLevel link_level(const Machine& machine, const Axes& axes) {
  return members_per_node(machine, axes) < static_cast<double>(size_of(axes)) ? LinkLevel::BetweenNodes
                                                                              : LinkLevel::WithinNode;
}

double step_s(const Machine& machine, const Step& step) {
  return step.is_traffic() ? exchange_s(machine, *step.exchange) : kernel_s(machine.hardware, step.kernel);
}

LinkLevel link_level(const Setup& setup, StageId stage, StageId other) {
  const RankId first = setup.rank_of(std::min(stage, other), 0, 0);
  const RankId last = setup.rank_of(std::max(stage, other), setup.replicas - 1, setup.shards - 1);
  const int node = setup.cluster.hardware(stage).devices_per_node;
  const bool alike = setup.cluster.stages[stage].kind == setup.cluster.stages[other].kind;
  return alike && first.index / node == last.index / node ? LinkLevel::WithinNode : LinkLevel::BetweenNodes;
}

double send_s(const Setup& setup, StageId stage, StageId other, double bytes, const Axes& copies) {
  const auto from_one_end = [&](StageId end) {
    const Hardware& hardware = setup.cluster.hardware(end);
    if (link_level(setup, stage, other) == LinkLevel::WithinNode)
      return hardware.intra_node_latency_s + (bytes / (hardware.intra_node_bytes_per_s * hardware.link_efficiency));
    const double wire_s = bytes / (hardware.inter_node_bytes_per_s * hardware.link_efficiency);
    if (setup.search != SearchKind::Megatron) return hardware.inter_node_latency_s + wire_s;
    // Megatron has each copy send only its share, and gathers the shares again inside the receiving node.
    return hardware.inter_node_latency_s + (wire_s / static_cast<double>(size_of(copies))) +
           exchange_s({hardware, setup.devices()}, {.motion = Motion::AllGather, .axes = copies, .bytes = bytes});
  };
  return std::max(from_one_end(stage), from_one_end(other));
}

double stage_sum_s(const Setup& setup, const std::vector<StageId>& stages, double bytes) {
  const auto members = static_cast<double>(stages.size());
  return 2 * (members - 1) * send_s(setup, stages.front(), stages.back(), bytes / members);
}

}  // namespace stagecut
