#include "tests/support/traces.h"

#include <fmt/ranges.h>

#include "core/base/lists.h"
#include "core/schedule/schedules.h"

namespace stagecut::test {
namespace {

constexpr double kLaunchTime = 1e-6;

Timeline timeline_of(const StagedRun& run, int replica) {
  Workload workload = run.workload;
  for (const PieceId piece : run.schedule.piece_ids()) {
    if ((run.schedule.stage_of_piece[piece].index * run.replicas) + replica != run.slow_rank) continue;
    workload.pieces[piece].forward *= 1.5;
    workload.pieces[piece].backward *= 1.5;
  }
  return simulate(run.schedule, workload);
}

class TraceWriter {
 public:
  TraceWriter(const StagedRun& run, int rank) : run_(run), rank_(rank) {}

  std::string write() && {
    const int replica = rank_ % run_.replicas;
    const Timeline timeline = timeline_of(run_, replica);
    const double step_s = timeline_of(run_, std::max(run_.slow_rank, 0) % run_.replicas).length + run_.update_s;
    for (int step = 0; step < run_.steps; ++step) {
      origin_ = 1 + (step * step_s) + (rank_ * run_.clock_skew_s);
      add("user_annotation", fmt::format("ProfilerStep#{}", step), 1, 0, step_s);
      double host_s = 0;
      for (const Block& block : timeline.stages[StageId{rank_ / run_.replicas}].blocks)
        host_s = add_pass(block, host_s);
    }
    const auto group =
        mapped(indices(run_.schedule.stages()), [&](int stage) { return (stage * run_.replicas) + replica; });
    return fmt::format(R"({{"distributedInfo": {{"rank": {}, "world_size": {}, "pg_config": [)"
                       R"({{"pg_desc": "PIPELINE_MODEL_PARALLEL_GROUP", "ranks": [{}]}}]}}, "traceEvents": [{}{{}}]}})",
                       rank_, run_.ranks(), fmt::join(group, ", "), events_);
  }

 private:
  void add(std::string_view category, std::string_view name, int thread, double start_s, double seconds) {
    events_ +=
        fmt::format(R"({{"ph": "X", "cat": "{}", "name": "{}", "pid": 4242, "tid": {}, "ts": {:.3f}, "dur": {:.3f}, )"
                    R"("args": {{"correlation": {}, "External id": {}, "Record function id": 0, "Ev Idx": 7}}}},)"
                    "\n",
                    category, name, thread, (origin_ + start_s) * 1e6, seconds * 1e6, correlation_, correlation_);
  }

  /// Returns when the host is done with it. On a GPU the host runs far ahead of the kernels.
  double add_pass(const Block& block, double host_s) {
    const bool forward = block.action.pass == Pass::Forward;
    const int thread = run_.is_on_gpu && !forward ? 2 : 1;
    const double each_s = (block.end - block.start) / run_.operators;
    const double began_s = host_s;
    add("cpu_op", "c10d::recv_", 1, host_s, 0);
    host_s = std::max(host_s + (kLaunchTime / 100), run_.is_on_gpu ? 0 : block.start);
    for (int i = 0; i < run_.operators; ++i) {
      const double seconds = run_.is_on_gpu ? 3 * kLaunchTime : each_s;
      ++correlation_;
      add("cpu_op", forward ? "aten::mm" : "autograd::engine::evaluate_function: MmBackward0", thread, host_s, seconds);
      if (run_.is_on_gpu) {
        add("cuda_runtime", "cudaLaunchKernel", thread, host_s + kLaunchTime, kLaunchTime);
        add("kernel", "sm90_gemm", 7, block.start + (i * each_s), each_s);
      }
      host_s += seconds;
    }
    if (run_.is_annotated) add("user_annotation", "PP:" + to_string(block.action), 1, began_s, host_s - began_s);
    return host_s + kLaunchTime;
  }

  const StagedRun& run_;
  int rank_;
  double origin_ = 0;
  int correlation_ = 0;
  std::string events_;
};

}  // namespace

StagedRun staged_1f1b(const std::vector<double>& forward_s, int micro_batches) {
  StagedRun run{make_schedule(ScheduleKind::OneFOneB, length(forward_s), 1, micro_batches)};
  for (const double seconds : forward_s) {
    const PieceId piece = run.workload.pieces.add({seconds, 2 * seconds});
    if (piece.index > 0) run.workload.links.push_back({piece.previous(), piece, 1e-4, 1e-4});
  }
  return run;
}

std::string trace_of(const StagedRun& run, int rank) {
  return TraceWriter(run, rank).write();
}

}  // namespace stagecut::test
