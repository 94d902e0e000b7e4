#include "core/cost/machine.h"

#include <cmath>
#include <numeric>

namespace stagecut {
namespace {

// These two are judgements, and were not fitted.
/// Filling and draining a tile costs as much as this many more steps of the inner dimension, in 16 bits.
constexpr double kTileOverheadSteps = 192;
/// The last wave of tiles leaves units idle, on average as if the result had this many more elements for each FLOP/s.
constexpr double kTailElementsPerFlops = 1.6e-9;

// Flash attention is slower with small heads and with short sequences. Both constants are judgements that follow that
// trend, and were not fitted or measured.
/// The softmax of a score costs as much as this many more steps of its two products.
constexpr double kSoftmaxSteps = 128;
/// Loading a block of queries and writing its results costs as much as this many more keys.
constexpr double kAttentionOverheadKeys = 512;
/// The steps of both products for heads of 128, to which `attention_efficiency` refers.
constexpr double kUsualAttentionSteps = 256;

/// What a host's processors move when they run Adam: 28 bytes for each of a billion parameters in 0.22 s. It is a
/// judgement for DeepSpeed's CPU Adam, and no offloaded run was checked.
constexpr double kHostBytesPerS = 127e9;
/// A node that joins more devices than this is a rack of several hosts.
constexpr int kMostDevicesOnAHost = 8;

/// In FLOP/s, without FP8.
double plain_peak(const Hardware& hardware, DType dtype) {
  return bytes_of(dtype) > 2 ? hardware.fp32_flops : hardware.flops;
}

/// How many of a group's members share a node. A node holds consecutive ranks, so it has room for node / stride members
/// along an axis. If the stride does not divide the node, that axis is taken to cross nodes at every member.
double members_per_node(const Machine& machine, std::span<const Axis> axes) {
  const int64_t node = machine.hardware.devices_per_node;
  if (machine.devices <= node) return static_cast<double>(size_of(axes));
  int64_t members = 1;
  for (const Axis& axis : axes) {
    if (node % axis.stride == 0) members *= std::gcd(axis.size, node / axis.stride);
  }
  return static_cast<double>(members);
}

/// For each query and key, the two products take a multiply and an add in each of `steps`, which is the sum of the
/// query's and the value's head sizes. The softmax adds to those steps. The sum is scaled so that heads of 128 come out
/// at their own 256 steps, since `attention_efficiency` already includes their softmax.
double attention_s(const Hardware& hardware, const Kernel& kernel) {
  const auto [rows, queries, keys, steps] = kernel.product;
  const double peak = plain_peak(hardware, kernel.dtype);
  const double usual_steps = (steps + kSoftmaxSteps) * kUsualAttentionSteps / (kUsualAttentionSteps + kSoftmaxSteps);
  return 2 * rows * queries * (keys + kAttentionOverheadKeys) * usual_steps / (peak * hardware.attention_efficiency);
}

/// A product of m x k by k x n takes 2 m n k FLOPs. The idle tail of the last wave adds to m n, and filling and
/// draining each tile adds to k. The tail is capped, so that a tiny result costs at most four times its own size.
double product_s(const Hardware& hardware, const Kernel& kernel) {
  const bool fp8 = kernel.dtype == DType::Float8 && hardware.has_fp8();
  const double peak = plain_peak(hardware, kernel.dtype);
  double speed = fp8 ? hardware.fp8_flops * hardware.fp8_efficiency : peak * hardware.matmul_efficiency;
  if (kernel.grouped) speed *= hardware.grouped_efficiency;
  const Product& product = kernel.product;
  const double elements = product.batches * product.m * product.n;
  const double padded = elements + std::min(kTailElementsPerFlops * hardware.flops, 3 * elements);
  // A tile takes as long to write in FP8, in which twice as many steps fit into that time.
  return 2 * padded * (product.k + ((fp8 ? 2 : 1) * kTileOverheadSteps)) / speed;
}

/// What one device gets out of the links within its node when it talks to `peers` others.
double intra_node_speed(const Hardware& hardware, double peers) {
  const double wired = hardware.peer_bytes_per_s > 0 ? hardware.peer_bytes_per_s * std::max(peers, 1.0) : HUGE_VAL;
  return std::min(hardware.intra_node_bytes_per_s, wired) * hardware.link_efficiency;
}

double network_speed(const Hardware& hardware) {
  return hardware.inter_node_bytes_per_s * hardware.network_efficiency;
}

/// A gather or a scatter. In a ring each device passes on all shares but one, which is (members - 1) / members of
/// `bytes`, at the speed of the slowest link. `local` members share a node. Between nodes there is a ring for each of
/// them, so their network links add up.
double ring_s(const Hardware& hardware, double bytes, double members, double local) {
  double speed = local > 1 ? intra_node_speed(hardware, local - 1) : HUGE_VAL;
  if (local < members) speed = std::min(speed, network_speed(hardware) * local);
  return bytes * (members - 1) / members / speed;
}

/// Each device sends a share straight to each other, over both levels of links at once.
double all_to_all_s(const Hardware& hardware, double bytes, double members, double local) {
  const double between_s = (members - local) / (hardware.inter_node_bytes_per_s * hardware.all_to_all_efficiency);
  return bytes / members * std::max((local - 1) / intra_node_speed(hardware, local - 1), between_s);
}

/// A token goes once to each node that has one of its experts, and there once to each such device. Of n places, k
/// choices hit n (1 - (1 - 1/n)^k) on average, and a share of 1/n of those hits is the sender's own place.
double forwarded_s(const Hardware& hardware, const Exchange& exchange, double members, double local) {
  const auto hits = [&](double places) { return places * (1 - std::pow(1 - (1 / places), exchange.copies)); };
  const double nodes = members / local;
  const double between_s = hits(nodes) * (nodes - 1) / nodes / network_speed(hardware);
  const double within_s = hits(members) * (local - 1) / local / intra_node_speed(hardware, local - 1);
  return exchange.bytes / exchange.copies * std::max(within_s, between_s);
}

double wire_s(const Hardware& hardware, const Exchange& exchange, double members, double local) {
  if (exchange.motion != Motion::AllToAll) return ring_s(hardware, exchange.bytes, members, local);
  if (exchange.copies > 0) return forwarded_s(hardware, exchange, members, local);
  return all_to_all_s(hardware, exchange.bytes, members, local);
}

/// An offloaded optimizer's copies to the host and back, and its work there. The devices of a host share its
/// processors.
double offloaded_s(const Machine& machine, const Kernel& kernel) {
  const Hardware& hardware = machine.hardware;
  const int sharers = std::min({machine.devices, hardware.devices_per_node, kMostDevicesOnAHost});
  return (kernel.host_link_bytes / hardware.host_link_bytes_per_s) + (kernel.host_bytes * sharers / kHostBytesPerS);
}

}  // namespace

double kernel_s(const Hardware& hardware, const Kernel& kernel) {
  const double bytes_per_s = hardware.memory_bytes_per_s * hardware.memory_efficiency;
  const double aside_s = kernel.side_bytes / bytes_per_s;
  if (kernel.bytes == 0 && kernel.product.flops() == 0) return hardware.slowness * aside_s;
  const double arithmetic_s = kernel.streamed ? attention_s(hardware, kernel) : product_s(hardware, kernel);
  const double once_s = hardware.launch_s + std::max(arithmetic_s, kernel.bytes / bytes_per_s);
  return hardware.slowness * ((kernel.times * once_s) + aside_s);
}

double host_s(const Hardware& hardware, const Step& step) {
  if (step.is_traffic()) return step.exchange->bucketed ? 0 : hardware.slowness * hardware.host_s;
  const Kernel& kernel = step.kernel;
  // A grouped product is one call, which launches a kernel for each expert.
  const double experts_s = kernel.grouped ? kernel.product.batches * hardware.launch_s : 0;
  return hardware.slowness *
         ((kernel.calls * (hardware.host_s + experts_s)) + (kernel.routes ? hardware.routing_s : 0));
}

double exchange_s(const Machine& machine, const Exchange& exchange) {
  const Hardware& hardware = machine.hardware;
  const auto members = static_cast<double>(size_of(exchange.axes));
  if (members == 1 || exchange.motion == Motion::Slice) return 0;
  const double local = members_per_node(machine, exchange.axes);
  // An AllReduce is a ReduceScatter and then an AllGather.
  const double rounds = exchange.motion == Motion::AllReduce ? 2 : 1;
  const double seconds = rounds * wire_s(hardware, exchange, members, local);
  if (exchange.bucketed) return hardware.slowness * seconds;
  // The hops are those of a ring within a node, and of a binary tree over the nodes.
  const double latency_s =
      ((local - 1) * hardware.intra_node_latency_s) + (std::log2(members / local) * hardware.inter_node_latency_s);
  return hardware.slowness * (hardware.launch_s + (rounds * latency_s) + seconds);
}

LinkLevel link_level(const Machine& machine, const Axes& axes) {
  return members_per_node(machine, axes) < static_cast<double>(size_of(axes)) ? LinkLevel::BetweenNodes
                                                                              : LinkLevel::WithinNode;
}

double step_s(const Machine& machine, const Step& step) {
  if (step.is_traffic()) return exchange_s(machine, *step.exchange);
  return kernel_s(machine.hardware, step.kernel) + (machine.hardware.slowness * offloaded_s(machine, step.kernel));
}

LinkLevel link_level(const Setup& setup, StageId stage, StageId other) {
  const RankId first = setup.rank_of(std::min(stage, other), 0, 0);
  const RankId last = setup.rank_of(std::max(stage, other), setup.replicas - 1, setup.shards - 1);
  const int node = setup.cluster.hardware(stage).devices_per_node;
  const bool alike = setup.cluster.stages[stage].kind == setup.cluster.stages[other].kind ||
                     setup.cluster.hardware(stage).name == setup.cluster.hardware(other).name;
  return alike && first.index / node == last.index / node ? LinkLevel::WithinNode : LinkLevel::BetweenNodes;
}

double send_s(const Setup& setup, StageId stage, StageId other, double bytes, const Axes& copies) {
  const auto from_one_end = [&](StageId end) {
    const Hardware& hardware = setup.cluster.hardware(end);
    if (link_level(setup, stage, other) == LinkLevel::WithinNode)
      return hardware.slowness * (hardware.intra_node_latency_s + (bytes / intra_node_speed(hardware, 1)));
    const double whole_s = bytes / network_speed(hardware);
    if (setup.search != SearchKind::Megatron) return hardware.slowness * (hardware.inter_node_latency_s + whole_s);
    // Megatron has each copy send only its share, and gathers the shares again inside the receiving node.
    return (hardware.slowness * (hardware.inter_node_latency_s + (whole_s / static_cast<double>(size_of(copies))))) +
           exchange_s({hardware, setup.devices()}, {.motion = Motion::AllGather, .axes = copies, .bytes = bytes});
  };
  return std::max(from_one_end(stage), from_one_end(other));
}

double stage_sum_s(const Setup& setup, const std::vector<StageId>& stages, double bytes) {
  const auto members = static_cast<double>(stages.size());
  // A ring: members - 1 sends of one share to scatter the sum, and as many to gather it, all over the longest link.
  return 2 * (members - 1) * send_s(setup, stages.front(), stages.back(), bytes / members);
}

}  // namespace stagecut
