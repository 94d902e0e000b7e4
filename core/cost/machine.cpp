#include "core/cost/machine.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace stagecut {
namespace {

/// Filling and draining a tile costs as much as this many more steps of the inner dimension.
constexpr double kTileOverheadSteps = 192;

/// The last wave of tiles leaves units idle, on average as if the result had this many more elements for each FLOP/s.
constexpr double kTailElementsPerFlops = 1.6e-9;

/// How many of a group's members share a node.
double members_per_node(const Setup& setup, std::span<const Axis> axes) {
  const int64_t node = setup.hardware.devices_per_node;
  if (setup.devices() <= node) return static_cast<double>(size_of(axes));
  int64_t members = 1;
  for (const Axis& axis : axes) {
    if (node % axis.stride == 0) members *= std::gcd(axis.size, node / axis.stride);
  }
  return static_cast<double>(members);
}

}  // namespace

double streaming_s(const Hardware& hardware, double bytes) {
  return hardware.launch_s + (bytes / (hardware.memory_bytes_per_s * hardware.memory_efficiency));
}

double product_s(const Hardware& hardware, const Product& product, DType dtype, double bytes) {
  const double peak = bytes_of(dtype) > 2 ? hardware.fp32_flops : hardware.flops;
  const double elements = product.batches * product.m * product.n;
  const double padded = elements + std::min(kTailElementsPerFlops * hardware.flops, 3 * elements);
  const double compute_s = 2 * padded * (product.k + kTileOverheadSteps) / (peak * hardware.matmul_efficiency);
  return std::max(hardware.launch_s + compute_s, streaming_s(hardware, bytes));
}

double collective_s(const Setup& setup, Motion motion, double bytes, std::span<const Axis> axes) {
  const Hardware& hardware = setup.hardware;
  const auto members = static_cast<double>(size_of(axes));
  if (members == 1 || motion == Motion::Slice) return 0;
  const double local = members_per_node(setup, axes);
  const double intra = hardware.intra_node_bytes_per_s * hardware.link_efficiency;
  const double inter = hardware.inter_node_bytes_per_s * hardware.link_efficiency;
  const double latency_s =
      ((local - 1) * hardware.intra_node_latency_s) + (std::log2(members / local) * hardware.inter_node_latency_s);
  if (motion == Motion::AllToAll) {
    return hardware.launch_s + latency_s + (bytes / members * std::max((local - 1) / intra, (members - local) / inter));
  }
  // A ring. Between nodes there is one for each local member, so their links add up.
  const double ring_s = bytes * (members - 1) / members / (local < members ? std::min(intra, inter * local) : intra);
  return hardware.launch_s + ((motion == Motion::AllReduce ? 2 : 1) * (latency_s + ring_s));
}

double moves_s(const Setup& setup, const Type& type, const Layout& from, const Moves& moves) {
  double seconds = 0;
  int64_t slices = slice_count(from);
  for (const Move& move : coalesced(moves)) {
    const int64_t before = std::exchange(slices, slice_count(move.after));
    seconds +=
        collective_s(setup, move.motion, type.bytes() / static_cast<double>(std::min(before, slices)), move.axes);
  }
  return seconds;
}

bool share_nodes(const Setup& setup, StageId stage, StageId other) {
  const int first = setup.rank_of(std::min(stage, other), 0, 0).index;
  const int last = setup.rank_of(std::max(stage, other), setup.replicas - 1, setup.shards - 1).index;
  return first / setup.hardware.devices_per_node == last / setup.hardware.devices_per_node;
}

double send_s(const Setup& setup, double bytes, const Axes& copies, bool within_node) {
  const Hardware& hardware = setup.hardware;
  if (within_node)
    return hardware.intra_node_latency_s + (bytes / (hardware.intra_node_bytes_per_s * hardware.link_efficiency));
  const double wire_s = bytes / (hardware.inter_node_bytes_per_s * hardware.link_efficiency);
  if (setup.search != SearchKind::Megatron) return hardware.inter_node_latency_s + wire_s;
  // Megatron has each copy send only its share, and gathers the shares again inside the receiving node.
  return hardware.inter_node_latency_s + (wire_s / static_cast<double>(size_of(copies))) +
         collective_s(setup, Motion::AllGather, bytes, copies);
}

}  // namespace stagecut
