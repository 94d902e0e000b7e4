#include "core/solve/searched_order.h"

#include "core/analysis/figures.h"
#include "core/base/error.h"
#include "core/base/lists.h"
#include "core/schedule/order_search.h"

namespace stagecut {
namespace {

/// Less is better: whether it is too large, and then its step, or else its peak.
std::pair<bool, double> merit_of(const Plan& plan, const Analysis& analysis) {
  const int most = std::ranges::max(analysis.timeline.stages, {}, &StageTimeline::peak_in_flight).peak_in_flight;
  if (most > plan.request.max_in_flight.value_or(most)) return {true, HUGE_VAL};
  return {!analysis.fits, analysis.fits ? analysis.step_s : analysis.peak_bytes};
}

OrderLimits limits_of(const Plan& plan, const Analysis& analysis) {
  OrderLimits limits{plan.request.max_in_flight};
  for (const PieceFigures& piece : analysis.pieces) limits.memory.add(piece.memory);
  for (const StageId stage : plan.setup.stage_ids()) {
    limits.room_bytes.add(plan.setup.usable_bytes(stage) - analysis.stages[stage].memory.fixed());
    limits.update.add(analysis.stages[stage].reduce_s);
  }
  return limits;
}

/// The search sees the update only as a fixed time, so the full analysis has the last word.
std::pair<bool, double> adopt_best_order(const Graph& graph, Plan& plan, const Costs& costs) {
  const Setup& setup = plan.setup;
  FragmentCache cache;
  std::shared_ptr<const Schedule> best;
  std::pair<bool, double> best_merit;
  const auto attempt = [&](Schedule schedule) {
    plan.setup.schedule = std::make_shared<const Schedule>(std::move(schedule));
    Analysis analysis = measure(graph, plan, costs, cache);
    if (const auto merit = merit_of(plan, analysis); !best || merit < best_merit)
      std::tie(best, best_merit) = std::pair(setup.schedule, merit);
    return analysis;
  };
  for (const std::vector<Schedule>& rivals : builtin_rivals(setup.stages, setup.chunks, setup.micro_batches)) {
    Analysis analysis;
    for (const Schedule& rival : rivals) analysis = attempt(rival);
    OrderLimits limits = limits_of(plan, analysis);
    // A stage that has no room even for one micro-batch is not helped by a slow order.
    const auto lacks_room = [&](PieceId piece) {
      return limits.memory[piece].saved_bytes > limits.room_bytes[setup.stage_of(piece)];
    };
    if (std::ranges::any_of(setup.piece_ids(), lacks_room)) {
      limits = {.max_in_flight = limits.max_in_flight.value_or(setup.pieces()), .update = limits.update};
      best.reset();
    }
    attempt(search_order(rivals, analysis.workload, limits));
  }
  plan.setup.schedule = best;
  return best_merit;
}

}  // namespace

void search_order_if_asked(Solution& solution) {
  const Setup& setup = solution.plan.setup;
  if (setup.schedule_kind != ScheduleKind::Auto || !setup.training) return;
  if (solution.plan.request.max_in_flight.value_or(setup.chunks) < setup.chunks)
    fail("--max-in-flight: one micro-batch alone has {} forward passes on a stage", setup.chunks);
  adopt_best_order(*solution.graph, solution.plan, *solution.costs);
}

Cut cut_for_searched_order(const Solution& solution, const CutSearch& search, const Progress& progress) {
  const Setup& setup = solution.plan.setup;
  if (!setup.training) return find_cut(*solution.graph, solution.plan, *solution.costs, search, progress);
  std::vector<std::pair<std::pair<bool, double>, Cut>> cuts;
  for (const std::vector<Schedule>& rivals : builtin_rivals(setup.stages, setup.chunks, setup.micro_batches)) {
    for (const Schedule& rival : rivals) {
      Plan plan = solution.plan;
      plan.setup.schedule = std::make_shared<const Schedule>(rival);
      plan.cut = find_cut(*solution.graph, plan, *solution.costs, search, progress);
      // Its proof was for that schedule alone.
      plan.cut.proved = false;
      plan.cut.step_bound_s = plan.cut.lower_bound_s = 0;
      plan.cut.problems.clear();
      if (std::ranges::any_of(cuts, [&](const auto& known) { return known.second == plan.cut; })) continue;
      cuts.emplace_back(adopt_best_order(*solution.graph, plan, *solution.costs), plan.cut);
    }
  }
  return std::ranges::min(cuts, {}, [](const auto& each) { return each.first; }).second;
}

}  // namespace stagecut
