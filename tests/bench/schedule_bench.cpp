#include <benchmark/benchmark.h>

#include "core/schedule/order_search.h"
#include "core/schedule/schedules.h"
#include "core/schedule/simulate.h"

namespace stagecut {
namespace {

void simulate_interleaved(benchmark::State& state) {
  const Schedule schedule =
      make_schedule(ScheduleKind::Interleaved, static_cast<int>(state.range(0)), 2, static_cast<int>(state.range(1)));
  Workload workload{.pieces = Table<PieceId, PieceTimes>(schedule.pieces(), PieceTimes{.forward = 1, .backward = 2})};
  for (int piece = 1; piece < schedule.pieces(); ++piece)
    workload.links.push_back({PieceId{piece - 1}, PieceId{piece}, 0.1, 0.1});
  for ([[maybe_unused]] auto iteration : state) benchmark::DoNotOptimize(simulate(schedule, workload));
  state.SetItemsProcessed(state.iterations() * 2 * schedule.pieces() * schedule.micro_batches);
}
BENCHMARK(simulate_interleaved)->Args({8, 32})->Args({64, 512})->Unit(benchmark::kMicrosecond);

void search_an_order(benchmark::State& state) {
  const auto stages = static_cast<int>(state.range(0));
  Workload workload{.pieces = Table<PieceId, PieceTimes>(stages, {10.4, 17.9, 7.7})};
  for (int piece = 1; piece < stages; ++piece) workload.links.push_back({PieceId{piece - 1}, PieceId{piece}, 0.4, 0.4});
  for ([[maybe_unused]] auto iteration : state) {
    const auto rivals = builtin_rivals(stages, 1, static_cast<int>(state.range(1)));
    benchmark::DoNotOptimize(search_order(rivals.front(), workload, {2 * stages}));
  }
}
BENCHMARK(search_an_order)->Args({32, 256})->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace stagecut
