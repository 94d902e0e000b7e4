#include <benchmark/benchmark.h>

#include <chrono>
#include <fstream>

#include "core/measured/read/read_run.h"
#include "tests/support/helpers.h"
#include "tests/support/traces.h"

namespace stagecut::test {
namespace {

/// The most that the process has held since it last asked, in MiB. Linux keeps that figure, and resets it on request.
double take_peak_mib() {
  std::ifstream status("/proc/self/status");
  double kib = 0;
  for (std::string word; status >> word && word != "VmHWM:";) continue;
  status >> kib;
  std::ofstream("/proc/self/clear_refs") << 5;
  return kib / 1024;
}

/// Python's rate for one of the files, in MB/s, or 0 without Python.
double json_load_rate(const Path& file) {
  const auto start = std::chrono::steady_clock::now();
  const std::string command = "python3 -c 'import json, sys; json.load(sys.stdin)' < " + file.string();
  if (std::system(command.c_str()) != 0) return 0;  // NOLINT(cert-env33-c): the path is our own
  const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
  return static_cast<double>(std::filesystem::file_size(file)) / 1e6 / taken.count();
}

/// Eight GPU ranks of about 125 MB each.
void read_a_gigabyte_of_traces(benchmark::State& state) {
  StagedRun staged = staged_1f1b(std::vector(8, 0.05), 32);
  staged.is_on_gpu = true;
  staged.steps = 4;
  staged.operators = 850;
  const Scratch scratch;
  uintmax_t bytes = 0;
  for (int rank = 0; rank < staged.ranks(); ++rank)
    bytes += std::filesystem::file_size(scratch.write("rank" + std::to_string(rank) + ".json", trace_of(staged, rank)));
  state.counters["json.load_MB/s"] = json_load_rate(scratch / "rank0.json");
  take_peak_mib();
  while (state.KeepRunning()) benchmark::DoNotOptimize(read_run(std::array{scratch / ""}));
  state.counters["peak_MiB"] = take_peak_mib();
  state.counters["MB"] = static_cast<double>(bytes) / 1e6;
  state.SetBytesProcessed(state.iterations() * static_cast<int64_t>(bytes));
}
BENCHMARK(read_a_gigabyte_of_traces)->Unit(benchmark::kMillisecond)->UseRealTime()->Iterations(1);

}  // namespace
}  // namespace stagecut::test
