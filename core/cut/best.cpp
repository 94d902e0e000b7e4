#include "core/cut/best.h"

#include <cmath>

#include "core/base/lists.h"
#include "core/cut/chain_search.h"

namespace stagecut {
namespace {

// Work is counted in additions, of which a second has about a thousand million.
constexpr int64_t kStepWork = 400'000'000;
constexpr int64_t kFullnessWork = 100'000'000;
constexpr int64_t kBalanceWork = 30'000'000;

/// Figures that differ by a smaller share than this count as equal.
constexpr double kSameFigure = 1e-9;
/// A cut must stay strictly below a ceiling, and a stage that is exactly full still fits.
constexpr double kFull = 1 + 1e-12;

/// For each stage, the time after its gradient sum that no cut can avoid. That is the calibration's rest of the step,
/// and the sum of each weight that just the first and the last unit read, such as a tied embedding.
Table<StageId, double> times_after_updates(const ChainProblem& problem) {
  const Setup& setup = problem.plan.setup;
  const Graph& graph = problem.costs.flow.graph;
  std::vector<StageId> ends = {setup.stage_of(PieceId{0}), setup.stage_of(PieceId{setup.pieces() - 1})};
  sort_unique(ends);
  Table<StageId, double> seconds(setup.stages, problem.costs.calibration.rest_s);
  for (const TensorId id : graph.tensors.ids()) {
    const UpdateCost* update = problem.costs.update(id);
    if (update == nullptr || update->summed_bytes == 0 || graph[id].consumers.size() < 2 || ends.size() < 2) continue;
    std::vector<int> readers = mapped(graph[id].consumers, [&](NodeId reader) { return problem.units.of[reader]; });
    sort_unique(readers);
    if (readers != std::vector{0, problem.units.count() - 1}) continue;
    for (const StageId end : ends) seconds[end] += stage_sum_s(setup, ends, update->summed_bytes);
  }
  return seconds;
}

/// Over the cuts that may have a step of at most `step_s`. Nothing if there are none, or too many stretches to price.
std::optional<ChainSearch> search_for(const ChainProblem& problem, double step_s) {
  auto stretches =
      list_stretches(problem.plan, problem.costs, problem.units, problem.loads, problem.alike_recomputation, step_s);
  if (!stretches || stretches->empty()) return std::nullopt;
  return std::optional<ChainSearch>(std::in_place, problem.trials, problem.plan.setup,
                                    Witnesses(problem.plan, problem.costs, times_after_updates(problem)),
                                    *std::move(stretches));
}

/// Lowers one measure of `start`, while the others stay below their `ceilings`. It asks for a cut that is better by
/// 10%, again and again until there is none, and then does the same with ever narrower gaps. A wide gap is quick to
/// rule out, which gives a bound, and what it finds is a great gain. The last gap is mere rounding, so ruling it out is
/// the proof. The gaps between affect only how the work is spent. The search ends early at a figure that is `enough`.
Optimum minimise(ChainSearch& search, Measure measure, Ceilings ceilings, Trial start, int64_t work,
                 double enough = 0) {
  double& ceiling = figure_of(ceilings, measure);
  Optimum best{std::move(start)};
  const double& figure = figure_of(best.trial, measure);
  bool has_given_up = false;
  for (const double gap : {0.1, 0.04, 0.018, 0.006, kSameFigure}) {
    // Once a gap has run out of work, all that is left goes to the last one, which takes any gain.
    const bool is_last_gap = gap == kSameFigure;
    if (has_given_up && !is_last_gap) continue;
    while (work > 0 && figure > enough) {
      ceiling = figure * (1 + kSameFigure);
      search.lower_to(ceilings);
      ceiling = figure / (1 + gap);
      if (ceiling <= best.bound) break;
      int64_t share = is_last_gap ? work : work / 2;
      work -= share;
      ChainSearch::Outcome outcome = search.find_below(ceilings, share);
      work += share;  // what it did not use
      if (measure == Measure::Step) best.bound = std::max(best.bound, outcome.least_step_s);
      if (outcome.found) {
        best.trial = *std::move(outcome.found);
        continue;
      }
      if (outcome.is_complete) {
        best.bound = ceiling;
      } else {
        has_given_up = true;
      }
      break;
    }
  }
  best.is_proved = best.bound >= figure / (1 + (2 * kSameFigure));
  if (best.is_proved) best.bound = figure;
  return best;
}

}  // namespace

Optimum fastest_along_chain(const ChainProblem& problem, Trial start) {
  std::optional<ChainSearch> search = search_for(problem, start.step_s * (1 + kSameFigure));
  if (!search) return {std::move(start)};
  Ceilings ceilings = {.fullness = start.fits() ? kFull : HUGE_VAL};
  Optimum best = minimise(*search, Measure::Step, ceilings, std::move(start), kStepWork);
  ceilings.step_s = best.trial.step_s * (1 + kSameFigure);
  best.trial = minimise(*search, Measure::Imbalance, ceilings, std::move(best.trial), kBalanceWork).trial;
  return best;
}

Optimum most_frugal_along_chain(const ChainProblem& problem, Trial start) {
  std::optional<ChainSearch> search = search_for(problem, HUGE_VAL);
  if (!search) return {std::move(start)};
  return minimise(*search, Measure::Fullness, {}, std::move(start), kFullnessWork, 1);
}

}  // namespace stagecut
