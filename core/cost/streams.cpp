#include "core/cost/streams.h"

#include "core/base/lists.h"

namespace stagecut {
namespace {

/// Takes a pass's steps in order, with a clock for computation and, for each stream and level of links, the time at
/// which it is next free. The clock advances only by computing or through `charge`, so each second of the pass is put
/// down to one step.
class PassRunner {
 public:
  PassRunner(const Machine& machine, const Routine& routine, std::span<const double> seconds, Pass pass,
             std::span<OperationTime> operations)
      : machine_(machine), routine_(routine), operations_(operations), ready_(routine.buffers.size()) {
    for (int i = 0; i < length(routine.steps); ++i) {
      const Step& step = routine.steps[i];
      if (runs_in(step.phase, pass) && !step.is_traffic() && seconds[i] > 0) covers_.emplace_back(&step, seconds[i]);
    }
  }

  void add(const Step& step, double seconds) {
    operations_[step.operation].host_s += host_s(machine_.hardware, step);
    if (step.is_traffic()) {
      add_traffic(step, seconds);
    } else {
      add_computation(step, seconds);
    }
  }

  PassRun finish() && {
    wait_until(std::ranges::max(stream_free_));
    return std::move(run_);
  }

 private:
  /// A step that adds to a gradient also waits for the others that write it.
  double operands_ready(const Step& step) const {
    double time = 0;
    for (const auto* buffers : {&step.inputs, &step.outputs}) {
      for (const BufferId id : *buffers) time = std::max(time, ready_[id]);
    }
    return time;
  }

  void add_computation(const Step& step, double seconds) {
    wait_until(operands_ready(step));
    if (seconds == 0) return;
    std::vector<ComputeSpan>& spans = run_.computation;
    if (spans.empty() || spans.back().end != now_ || spans.back().phase != step.phase)
      spans.push_back({step.phase, now_});
    now_ += seconds;
    spans.back().end = now_;
    run_.time.compute_s += seconds;
    if (step.phase == Phase::Recompute) run_.time.recompute_s += seconds;
    operations_[step.operation].compute_s += seconds;
  }

  void add_traffic(const Step& step, double seconds) {
    const Exchange& exchange = *step.exchange;
    const LinkLevel level = link_level(machine_, exchange.axes);
    if (step.timing == Timing::Queued) {
      extend_traffic(step, level, 0, seconds);
      return;
    }
    if (step.timing == Timing::Chunked || step.timing == Timing::Crossed)
      return add_covered_traffic(step, level, seconds);
    double& stream_free = stream_free_[static_cast<int>(exchange.parallelism)];
    double& link_free = link_free_[static_cast<int>(level)];
    const double start = std::max({now_, operands_ready(step), stream_free, link_free});
    const double end = start + seconds;
    stream_free = end;
    link_free = end;
    for (const BufferId output : step.outputs) ready_[output] = end;
    TrafficSpan& span = extend_traffic(step, level, start, seconds);
    // Its kernel takes some of the device's units from whatever runs beside it.
    if (step.timing == Timing::Beside) charge(span, machine_.hardware.overlap_cost * seconds);
    if (step.timing == Timing::Blocking) wait_until(end);
  }

  /// Hides traffic under the pass's kernels, each second of which can hide one second of traffic. Chunked traffic can
  /// use only its own product. What is left over is charged here, and so is what the traffic slows those kernels by.
  void add_covered_traffic(const Step& step, LinkLevel level, double seconds) {
    wait_until(operands_ready(step));
    double left_s = seconds;
    for (auto& [cover, room_s] : covers_) {
      if (step.timing == Timing::Chunked && !is_its_product(*cover, step)) continue;
      const double hidden_s = std::min(left_s, room_s);
      room_s -= hidden_s;
      left_s -= hidden_s;
    }
    TrafficSpan& span = extend_traffic(step, level, now_, seconds);
    span.covered = true;
    charge(span, exposed_s(machine_.hardware, seconds, left_s));
  }

  /// Whether `product` reads what `traffic` brings, or makes what it sends. The experts' grouped products never count,
  /// since trainers do not cut those into chunks.
  bool is_its_product(const Step& product, const Step& traffic) const {
    const auto has = [&](const std::vector<BufferId>& buffers, BufferId wanted) {
      return std::ranges::any_of(
          buffers, [&](BufferId id) { return routine_.buffers[id].storage == routine_.buffers[wanted].storage; });
    };
    return product.kernel.product.flops() > 0 && !product.kernel.grouped &&
           (has(product.inputs, traffic.outputs[0]) || has(product.outputs, traffic.inputs[0]));
  }

  /// Records a collective: as a new span, or as part of the last one if both belong to one bucket.
  TrafficSpan& extend_traffic(const Step& step, LinkLevel level, double start, double seconds) {
    const Exchange& exchange = *step.exchange;
    std::vector<TrafficSpan>& spans = run_.traffic;
    const bool same_bucket = exchange.bucketed && !spans.empty() && spans.back().bucket && spans.back().op == step.op &&
                             spans.back().level == level;
    if (!same_bucket) {
      spans.push_back({.op = step.op,
                       .phase = step.phase,
                       .parallelism = exchange.parallelism,
                       .level = level,
                       .operation = step.operation,
                       .bucket = exchange.bucketed,
                       .queued = step.timing == Timing::Queued,
                       .start = start});
    }
    // A bucket is put down to the last member that is larger than all those before it together.
    if (exchange.bytes > spans.back().bytes) spans.back().operation = step.operation;
    spans.back().bytes += exchange.bytes;
    spans.back().seconds += seconds;
    return spans.back();
  }

  /// Makes computation wait for `seconds`, on account of `span`.
  void charge(TrafficSpan& span, double seconds) {
    now_ += seconds;
    span.waited_s += seconds;
    run_.time.add_wait(span.parallelism, span.level, seconds);
    operations_[span.operation].waited_s += seconds;
  }

  /// The wait is put down to the traffic that is under way during it.
  void wait_until(double time) {
    for (int i = first_unfinished_; i < length(run_.traffic) && now_ < time; ++i) {
      TrafficSpan& span = run_.traffic[i];
      const double end = std::min(span.start + span.seconds, time);
      if (!span.queued && !span.covered && end > now_) charge(span, end - now_);
    }
    const auto is_finished = [&](const TrafficSpan& span) {
      return span.queued || span.covered || span.start + span.seconds <= now_;
    };
    while (first_unfinished_ + 1 < length(run_.traffic) && is_finished(run_.traffic[first_unfinished_]))
      ++first_unfinished_;
  }

  const Machine& machine_;
  const Routine& routine_;
  std::span<OperationTime> operations_;
  std::vector<std::pair<const Step*, double>> covers_;  ///< computation, and how much traffic it can still hide
  double now_ = 0;                                      ///< on the stream of computation
  std::array<double, kParallelisms.size()> stream_free_{};
  std::array<double, 2> link_free_{};
  Table<BufferId, double> ready_;  ///< for what traffic writes
  int first_unfinished_ = 0;
  PassRun run_;
};

}  // namespace

void Exposure::add_wait(Parallelism parallelism, LinkLevel level, double seconds) {
  waited[parallelism] += seconds;
  if (level == LinkLevel::BetweenNodes) between_nodes[parallelism] += seconds;
}

PassTime& PassTime::operator+=(const PassTime& other) {
  compute_s += other.compute_s;
  recompute_s += other.recompute_s;
  stall_s += other.stall_s;
  waited.add(other.waited);
  between_nodes.add(other.between_nodes);
  return *this;
}

double PassRun::room_s(LinkLevel level) const {
  double room = time.seconds();
  for (const TrafficSpan& span : traffic) {
    if (span.level == level && !span.queued) room -= span.seconds;
  }
  return std::max(room, 0.0);
}

PassRun run_pass(const Machine& machine, const Routine& routine, std::span<const double> seconds, Pass pass,
                 std::span<OperationTime> operations) {
  PassRunner runner(machine, routine, seconds, pass, operations);
  for (int i = 0; i < length(routine.steps); ++i) {
    if (runs_in(routine.steps[i].phase, pass)) runner.add(routine.steps[i], seconds[i]);
  }
  return std::move(runner).finish();
}

std::vector<double> host_stalls(std::span<const OperationTime> operations) {
  double behind_s = 0;  // the host's lag in all
  double lags_s = 0;    // and over the operations at which it loses ground
  std::vector<double> stalls;
  for (const OperationTime& operation : operations) {
    const double lag_s = operation.host_s - operation.compute_s - operation.waited_s;
    behind_s += lag_s;
    stalls.push_back(std::max(lag_s, 0.0));
    lags_s += stalls.back();
  }
  for (double& stall : stalls) stall *= behind_s > 0 ? behind_s / lags_s : 0;
  return stalls;
}

void add_stalls(PassRun& run, std::span<OperationTime> operations, std::span<const double> stalls) {
  const double stall_s = std::accumulate(stalls.begin(), stalls.end(), 0.0);
  if (stall_s == 0) return;
  if (!run.computation.empty())
    run.computation.push_back({run.computation.back().phase, run.time.seconds(), run.time.seconds() + stall_s});
  run.time.compute_s += stall_s;
  run.time.stall_s = stall_s;
  for (int i = 0; i < length(stalls); ++i) operations[i].compute_s += stalls[i];
}

}  // namespace stagecut
