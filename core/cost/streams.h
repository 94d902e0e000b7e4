#pragma once

#include <span>
#include <string>
#include <vector>

#include "core/cost/machine.h"

/// Times one pass of a routine on a device's streams and links.
namespace stagecut {

/// The traffic that computation waits for, and what traffic beside it slows it by.
struct Exposure {
  TrafficTimes waited;
  TrafficTimes between_nodes;  ///< the part of that on links between nodes

  void add_wait(Parallelism parallelism, LinkLevel level, double seconds);
};

/// Where the time of a pass goes.
struct PassTime : Exposure {
  double compute_s = 0;
  double recompute_s = 0;  ///< the part of `compute_s` that repeats the forward pass
  double stall_s = 0;      ///< the part of `compute_s` in which the device waits for the host

  double seconds() const { return compute_s + waited.total(); }
  PassTime& operator+=(const PassTime& other);
};

/// One collective of a pass. A run of parameters' collectives of one kind is one bucket.
struct TrafficSpan {
  std::string op;
  Phase phase = Phase::Forward;
  Parallelism parallelism = Parallelism::Tensor;
  LinkLevel level = LinkLevel::WithinNode;
  int operation = 0;
  bool bucket = false;
  bool queued = false;   ///< it runs beside other segments, so its start and what is waited for are not known here
  bool covered = false;  ///< kernels of this pass hide it; what they do not hide is waited for at its start
  double bytes = 0;
  double start = 0;
  double seconds = 0;
  double waited_s = 0;
};

/// Computation without a wait in it.
struct ComputeSpan {
  Phase phase = Phase::Forward;
  double start = 0;
  double end = 0;
};

struct PassRun {
  PassTime time;
  std::vector<ComputeSpan> computation;
  std::vector<TrafficSpan> traffic;

  /// For how long it leaves a level of links free.
  double room_s(LinkLevel level) const;
};

/// What one of a routine's operations adds to a pass.
struct OperationTime {
  double compute_s = 0;
  double waited_s = 0;
  double host_s = 0;
};

/// A step starts when its stream is free, its operands are there and, if it is traffic, its links are free. Nothing
/// starts before the steps ahead of it have been started, and the pass ends when all its traffic has.
/// `seconds` has each step's own time. Each operation's time is added to `operations`.
PassRun run_pass(const Machine& machine, const Routine& routine, std::span<const double> seconds, Pass pass,
                 std::span<OperationTime> operations);

/// How long the device waits for the host at each operation of a layer's pass. The host launches steps ahead of the
/// device, so only the totals matter: the pass takes at least the host's time. Any excess is shared among the
/// operations that take the host longer than the device, in proportion to that difference.
std::vector<double> host_stalls(std::span<const OperationTime> operations);

/// Lengthens a pass and its operations by such stalls.
void add_stalls(PassRun& run, std::span<OperationTime> operations, std::span<const double> stalls);

/// Traffic that waits in line and drains while other work runs.
class Backlog {
 public:
  void add(double seconds) {
    left_s_ += seconds;
    total_s_ += seconds;
  }
  void drain(double room_s) { left_s_ = std::max(left_s_ - room_s, 0.0); }

  double left_s() const { return left_s_; }
  double total_s() const { return total_s_; }

 private:
  double left_s_ = 0;
  double total_s_ = 0;
};

/// How much longer computation takes for `total_s` of traffic. It waits for `left_s` of that in full. The rest runs
/// beside it, and slows it by `overlap_cost` for each second.
inline double exposed_s(const Hardware& hardware, double total_s, double left_s) {
  return left_s + (hardware.overlap_cost * (total_s - left_s));
}

}  // namespace stagecut
