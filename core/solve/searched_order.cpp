#include "core/solve/searched_order.h"

#include <cmath>

#include "core/analysis/figures.h"
#include "core/base/error.h"
#include "core/base/lists.h"
#include "core/schedule/order_search.h"

namespace stagecut {
namespace {

/// Less is better. Plans that fit come first, by their steps, and the others follow by their peaks.
struct Merit {
  bool is_too_large = false;
  double figure = 0;

  auto operator<=>(const Merit&) const = default;
};

/// A plan with more in flight than `--max-in-flight` comes last.
Merit merit_of(const Plan& plan, const Analysis& analysis) {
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

/// Gives the plan the best of the built-in orders and of those searched from them, and returns its merit. The search
/// sees the update only as a fixed time, so the full analysis has the last word.
Merit adopt_best_order(const Graph& graph, Plan& plan, const Costs& costs) {
  const Setup& setup = plan.setup;
  FragmentCache cache;
  struct Order {
    Merit merit;
    std::shared_ptr<const Schedule> schedule;
  };
  std::vector<Order> tried;
  const auto attempt = [&](Schedule schedule) {
    plan.setup.schedule = std::make_shared<const Schedule>(std::move(schedule));
    Analysis analysis = measure(graph, plan, costs, cache);
    tried.push_back({merit_of(plan, analysis), setup.schedule});
    return analysis;
  };
  for (const std::vector<Schedule>& rivals : builtin_rivals(setup.stages, setup.chunks, setup.micro_batches)) {
    const size_t of_other_placements = tried.size();
    Analysis analysis;
    for (const Schedule& rival : rivals) analysis = attempt(rival);
    OrderLimits limits = limits_of(plan, analysis);
    // A stage that has no room even for one micro-batch is not helped by a slow order. This placement then offers
    // only its fastest order, and not the built-in one with the least peak.
    const auto lacks_room = [&](PieceId piece) {
      return limits.memory[piece].saved_bytes > limits.room_bytes[setup.stage_of(piece)];
    };
    if (std::ranges::any_of(setup.piece_ids(), lacks_room)) {
      limits = {.max_in_flight = limits.max_in_flight.value_or(setup.pieces()), .update = limits.update};
      tried.resize(of_other_placements);
    }
    attempt(search_order(rivals, analysis.workload, limits));
  }
  const Order& best = *std::ranges::min_element(tried, {}, &Order::merit);
  plan.setup.schedule = best.schedule;
  return best.merit;
}

/// The order that holds least: each micro-batch is done before the next starts.
Schedule one_at_a_time(Schedule schedule) {
  for (std::vector<Action>& order : schedule.orders) order.clear();
  for (int micro_batch = 0; micro_batch < schedule.micro_batches; ++micro_batch) {
    const auto add = [&](PieceId piece, Pass pass) {
      schedule.orders[schedule.stage_of_piece[piece]].push_back({piece, pass, micro_batch});
    };
    for (const PieceId piece : schedule.piece_ids()) add(piece, Pass::Forward);
    for (const PieceId piece : schedule.piece_ids() | std::views::reverse) {
      add(piece, Pass::InputGrad);
      add(piece, Pass::WeightGrad);
    }
  }
  return schedule;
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
  struct Tried {
    Merit merit;
    Plan plan;  ///< with the order that was searched for its cut
  };
  std::vector<Tried> tried;
  const auto best = [&] { return *std::ranges::min_element(tried, {}, &Tried::merit); };
  // Finds the best cut for a schedule, and the best order for that cut. The cut's proof and problems hold only for the
  // schedule, so the proof is dropped and the problems are returned.
  const auto try_cut_for = [&](const Schedule& schedule) {
    Plan plan = solution.plan;
    plan.setup.schedule = std::make_shared<const Schedule>(schedule);
    plan.cut = find_cut(*solution.graph, plan, *solution.costs, search, progress);
    plan.cut.drop_proof();
    std::vector<Problem> problems = std::exchange(plan.cut.problems, {});
    if (std::ranges::none_of(tried, [&](const Tried& known) { return known.plan.cut == plan.cut; })) {
      const Merit merit = adopt_best_order(*solution.graph, plan, *solution.costs);
      tried.push_back({merit, std::move(plan)});
    }
    return problems;
  };

  const auto by_placement = builtin_rivals(setup.stages, setup.chunks, setup.micro_batches);
  for (const Schedule& rival : by_placement | std::views::join) try_cut_for(rival);
  std::vector<Problem> problems;
  if (best().merit.is_too_large) problems = try_cut_for(one_at_a_time(by_placement.front().front()));
  // A cut suits an order and an order suits a cut, so they take turns.
  constexpr int kMostTurns = 3;
  for (size_t turn = 0, known = 0; turn < kMostTurns && known < tried.size(); ++turn) {
    known = tried.size();
    try_cut_for(*best().plan.setup.schedule);
  }
  Tried found = best();
  if (found.merit.is_too_large) found.plan.cut.problems = problems;
  return found.plan.cut;
}

}  // namespace stagecut
