#include "core/analysis/shares.h"

#include "core/base/lists.h"

namespace stagecut {
namespace {

Exposure exposure_in_passes(const Setup& setup, const Analysis& analysis) {
  const Table<PieceId, PerPass<int>> counts = count_passes(*setup.schedule);
  Exposure exposure;
  for (const PieceId piece : setup.piece_ids()) {
    for (const Pass pass : kPasses) {
      const double share = static_cast<double>(counts[piece][pass]) / setup.stages;
      exposure.waited.add(analysis.pieces[piece].passes[pass].waited, share);
      exposure.between_nodes.add(analysis.pieces[piece].passes[pass].between_nodes, share);
    }
  }
  return exposure;
}

/// The update's parts that the step waits for: the sums of the stage that is last to have them, and then the optimizer
/// and the gather of the stage that ends the step.
std::vector<std::pair<StageId, UpdateBlock>> awaited_update(const Timeline& timeline) {
  const auto is_sum = [](const UpdateBlock& block) { return block.part <= UpdatePart::TiedSum; };
  std::vector<std::pair<StageId, UpdateBlock>> blocks;
  for (const bool sums : {true, false}) {
    const auto belongs = [&](const UpdateBlock& block) {
      return block.part != UpdatePart::Rest && is_sum(block) == sums;
    };
    const StageId last = std::ranges::max(timeline.stages.ids(), {}, [&](StageId id) {
      double end = 0;
      for (const UpdateBlock& block : timeline.stages[id].update) end = belongs(block) ? block.end : end;
      return end;
    });
    for (const UpdateBlock& block : timeline.stages[last].update) {
      if (belongs(block)) blocks.emplace_back(last, block);
    }
  }
  return blocks;
}

/// Adds the traffic after the last pass, and returns the optimizer's time there.
double add_update(const Analysis& analysis, Exposure& exposure) {
  double optimizer_s = 0;
  double since = analysis.timeline.passes_end;
  for (const auto& [stage, block] : awaited_update(analysis.timeline)) {
    // A wait for another stage counts with the sum that follows it.
    const double seconds = std::max(block.end - since, 0.0);
    since = std::max(since, block.end);
    if (block.part == UpdatePart::Optimizer) optimizer_s += seconds;
    for (const TrafficSpan& span : analysis.stages[stage].traffic_of(block.part))
      exposure.add_wait(span.parallelism, span.level, seconds * span.waited_s / (block.end - block.start));
  }
  return optimizer_s;
}

void add_transfer_waits(const Setup& setup, double seconds, Exposure& exposure) {
  exposure.add_wait(Parallelism::Pipeline, link_level(setup, StageId{0}, StageId{setup.stages - 1}), seconds);
}

}  // namespace

Table<PieceId, PerPass<int>> count_passes(const Schedule& schedule) {
  Table<PieceId, PerPass<int>> counts(schedule.pieces());
  for (const std::vector<Action>& order : schedule.orders) {
    for (const Action& action : order) ++counts[action.piece][action.pass];
  }
  return counts;
}

Exposure exposure_of(const Setup& setup, const Analysis& analysis) {
  Exposure exposure = exposure_in_passes(setup, analysis);
  const double free_s = simulate(*setup.schedule, with_free_transfers(analysis.workload)).length;
  add_transfer_waits(setup, analysis.timeline.passes_end - free_s, exposure);
  add_update(analysis, exposure);
  return exposure;
}

Exposure longest_exposures(const Setup& setup, const Analysis& analysis) {
  Exposure exposure = exposure_in_passes(setup, analysis);
  add_update(analysis, exposure);
  // Free transfers can save no more than the time in which the busiest stage is idle.
  const Timeline& timeline = analysis.timeline;
  const double idle_s = timeline.passes_end -
                        std::ranges::max(mapped(timeline.stages, [](const StageTimeline& row) { return row.busy; }));
  const auto is_longer = [&](Parallelism kind) {
    return exposure.waited[kind] > exposure.waited[Parallelism::Pipeline] + idle_s;
  };
  return std::ranges::any_of(kParallelisms, is_longer) ? exposure : exposure_of(setup, analysis);
}

StepShares share_out_step(const Setup& setup, const Analysis& analysis) {
  const StepParts passes = split_step(*setup.schedule, analysis.workload);
  StepShares shares{.recomputation_s = passes.recomputation,
                    .exposure = exposure_in_passes(setup, analysis),
                    .schedule_s = passes.schedule,
                    .imbalance_s = passes.imbalance,
                    .passes = passes};
  shares.computation_s = passes.work - shares.exposure.waited.total();
  add_transfer_waits(setup, passes.transfers, shares.exposure);
  shares.optimizer_s = add_update(analysis, shares.exposure);
  for (const UpdateBlock& block : analysis.timeline.stages.front().update) {
    if (block.part == UpdatePart::Rest) shares.rest_s = block.end - block.start;
  }
  return shares;
}

}  // namespace stagecut
