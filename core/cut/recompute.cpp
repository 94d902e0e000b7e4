#include "core/cut/recompute.h"

#include "core/analysis/figures.h"
#include "core/base/lists.h"

namespace stagecut {

std::vector<int> fit_recomputation(const Graph& graph, Plan plan, const Costs& costs, bool alike,
                                   FragmentCache& cache) {
  const auto stages = plan.setup.stage_ids();
  std::vector<int>& counts = plan.cut.recompute_layers;
  counts.assign(plan.setup.pieces(), 0);
  const Analysis plain = measure_memory(graph, plan, costs, cache);
  const auto fits = [&](const Analysis& analysis, StageId stage) {
    return analysis.stages[stage].memory.peak() <= plan.setup.cluster.stages[stage].roomy_bytes;
  };

  // A stage's layers go to its pieces in turn, earliest first, since those hold most micro-batches.
  const auto deal = [&](StageId stage, int total) {
    for (const PieceId piece : plain.stages[stage].pieces) {
      counts[piece.index] = std::min(total, length(plain.pieces[piece].layers));
      total -= counts[piece.index];
    }
  };

  // Stages do not affect each other's memory, so all are bisected at once. `enough` is known to fit, or is everything.
  Table<StageId, int> too_few(plan.setup.stages);
  Table<StageId, int> enough(plan.setup.stages);
  for (const StageId stage : stages) {
    for (const PieceId piece : plain.stages[stage].pieces)
      enough[stage] += fits(plain, stage) ? 0 : length(plain.pieces[piece].layers);
  }
  const auto open = [&](StageId stage) { return enough[stage] - too_few[stage] > 1; };
  const auto middle = [&](StageId stage) { return (too_few[stage] + enough[stage]) / 2; };
  while (std::ranges::any_of(stages, open)) {
    for (const StageId stage : stages) deal(stage, middle(stage));
    const Analysis tried = measure_memory(graph, plan, costs, cache);
    for (const StageId stage : stages) {
      if (!open(stage)) continue;
      if (fits(tried, stage)) {
        enough[stage] = middle(stage);
      } else {
        too_few[stage] = middle(stage);
      }
    }
  }
  for (const StageId stage : stages) deal(stage, enough[stage]);
  if (alike) std::ranges::fill(counts, std::ranges::max(counts));
  return counts;
}

}  // namespace stagecut
