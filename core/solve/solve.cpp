#include "core/solve/solve.h"

#include "core/base/error.h"
#include "core/base/lists.h"
#include "core/cut/automatic.h"
#include "core/cut/recompute.h"
#include "core/graph/queries.h"
#include "core/search/search.h"
#include "core/solve/calibrate.h"
#include "core/solve/label_settings.h"
#include "core/solve/searched_order.h"
#include "core/solve/settle.h"
#include "core/trainers/module_cut.h"
#include "core/trainers/rules.h"
#include "core/trainers/table.h"

namespace stagecut {
namespace {

bool recomputes_alike(const Request& request) {
  return !trainer_of(request).recompute_per_piece;
}

/// With what the request's trainer has against the plan among its problems.
std::shared_ptr<const Analysis> analysis_of(const Solution& solution) {
  Analysis analysis = analyse(*solution.graph, solution.plan, *solution.costs);
  append(analysis.problems, trainer_problems({*solution.graph, solution.plan, *solution.costs, analysis}));
  append(analysis.problems, solution.frame->run_problems);
  if (solution.plan.cut.is_stale && solution.plan.cut.origin == CutOrigin::Automatic) {
    analysis.problems.push_back(
        {Severity::Note, Code::StaleCut,
         "The cut was found before the plan or the model changed, so another may be better now."});
  }
  if (auto difference = label_file_difference(solution)) analysis.problems.push_back(*std::move(difference));
  std::ranges::stable_sort(analysis.problems, {}, &Problem::severity);
  return std::make_shared<const Analysis>(std::move(analysis));
}

void set_strategies(Solution& solution, std::shared_ptr<const Strategies> strategies) {
  Plan& plan = solution.plan;
  plan.strategies = std::move(strategies);
  solution.costs = std::make_shared<const Costs>(price(*solution.graph, plan.request, plan.setup, plan.strategies));
}

void set_cut(Solution& solution, const Settled& settled, const Progress& progress) {
  Plan& plan = solution.plan;
  const Request& request = plan.request;
  if (settled.cut) {
    plan.cut = *settled.cut;
    plan.cut.recompute_layers.clear();
    FragmentCache cache;
    if (request.recompute == Recompute::Auto)
      plan.cut.recompute_layers =
          fit_recomputation(*solution.graph, plan, *solution.costs, recomputes_alike(request), cache);
  } else {
    // Even a trainer that can cut inside layers cannot cut between any two operators.
    const Granularity granularity = request.trainer == kNoTrainer ? request.cut.granularity : Granularity::Layer;
    const CutSearch search{request.cut.kind.value_or(CutKind::Best), granularity, settled.locks,
                           recomputes_alike(request), settled.effort};
    plan.cut = plan.setup.schedule_kind == ScheduleKind::Auto
                   ? cut_for_searched_order(solution, search, progress)
                   : find_cut(*solution.graph, plan, *solution.costs, search, progress);
    plan.cut = cut_at_module_edges(*solution.graph, plan, *solution.costs);
  }
  search_order_if_asked(solution);
  solution.analysis = analysis_of(solution);
}

/// For a plan that does not fit: looks for slower strategies with which its cut does, and then cuts again for those.
/// The search only estimates memory, so it may need another try from where the last one ended. If none fits, the plan
/// stays as it is, with a note.
Solution fitted_by_strategies(Solution fastest, const Settled& settled, const Progress& progress) {
  constexpr int kTries = 3;
  Solution frugal = fastest;
  for (int i = 0; i < kTries; ++i) {
    auto strategies = search_within_memory(*frugal.graph, frugal.plan, *frugal.analysis, progress);
    if (!strategies) break;
    set_strategies(frugal, std::make_shared<const Strategies>(*std::move(strategies)));
    set_cut(frugal, {.cut = frugal.plan.cut}, progress);
    if (!frugal.analysis->fits) continue;
    Solution recut = frugal;
    set_cut(recut, settled, progress);
    if (recut.analysis->fits) return recut;
    frugal.plan.cut.problems.clear();
    return with_cut(frugal, frugal.plan.cut);
  }
  Strategies noted = *fastest.plan.strategies;
  noted.problems.push_back({Severity::Note, Code::NoStrategiesFit,
                            "No strategies were found with which this cut fits in memory, so these are the fastest."});
  fastest.plan.strategies = std::make_shared<const Strategies>(std::move(noted));
  return with_cut(fastest, fastest.plan.cut);
}

/// "Re-run cut" asks for an automatic cut. Labels that were the cut go, and labels that were locks stay.
Request asking_for_a_new_cut(Request request) {
  CutOptions& cut = request.cut;
  if (!cut.kind && cut.layers.empty()) cut.labels.clear();
  cut.layers.clear();
  cut.label_file = {};
  cut.kind = cut.kind.value_or(CutKind::Best);
  return request;
}

/// A cut that stays under new costs no longer has the bound that was found with it.
Cut made_stale(Cut cut) {
  cut.drop_proof();
  cut.is_stale = true;
  cut.problems.clear();
  return cut;
}

/// An edit changes one option, and may leave older ones that contradict it, such as a layer split for another number of
/// pieces. This lets the changed option win, and drops or adjusts the others.
Request reconciled(const Plan& old, Request request) {
  const Request& before = old.request;
  const Setup& was = old.setup;
  if (request.cut.layers != before.cut.layers && !request.cut.layers.empty() && request.stages == before.stages &&
      request.chunks == before.chunks) {
    const int pieces = length(within("--layers", [&] { return parse_layer_split(request.cut.layers); }).counts);
    if (pieces != was.pieces()) request.chunks.reset();
    if (pieces % was.stages != 0) request.stages.reset();
    return request;
  }
  const bool reschedules = request.schedule && request.schedule != before.schedule && request.chunks == before.chunks &&
                           !allows_chunks(*request.schedule, was.chunks);
  if (request.schedule != before.schedule && request.max_in_flight == before.max_in_flight)
    request.max_in_flight.reset();
  if (reschedules) request.chunks = default_chunks(*request.schedule);
  if (request.stages.value_or(was.stages) * request.chunks.value_or(was.chunks) != was.pieces() &&
      request.cut == before.cut) {
    if (request.recompute_layers.size() > 1 && request.recompute_layers == before.recompute_layers)
      request.recompute_layers.clear();
    request = asking_for_a_new_cut(std::move(request));
  }
  // A stated cut also stated the piece count, which an automatic one in its place must keep.
  if (request.cut.kind && !before.cut.kind && !request.schedule_file) {
    request.stages = request.stages.value_or(was.stages);
    if (!request.schedule && was.chunks > 1) request.chunks = request.chunks.value_or(was.chunks);
  }
  return request;
}

bool needs_new_cut(const Request& before, const Setup& was, const Request& request, const Setup& setup) {
  return was.pieces() != setup.pieces() || before.cut != request.cut || before.graph.mtp != request.graph.mtp;
}

bool needs_new_search(const Request& before, const Setup& was, const Request& request, const Setup& setup) {
  return was.shards != setup.shards || was.search != setup.search || was.sequence_parallel != setup.sequence_parallel ||
         before.search != request.search || before.graph.combine != request.graph.combine ||
         before.graph.combine_least != request.graph.combine_least ||
         before.graph.attention != request.graph.attention || before.graph.lora_rank != request.graph.lora_rank ||
         before.graph.mtp != request.graph.mtp;
}

}  // namespace

Solution settle(std::shared_ptr<const Model> model, const Request& request, Frame frame, Settled settled,
                const Progress& progress) {
  if (!settled.cut && !frame.is_automatic()) settled.cut = stated_cut(frame, request);
  Solution solution{.model = std::move(model),
                    .graph = frame.graph,
                    .plan = {request, frame.setup},
                    .frame = std::make_shared<const Frame>(std::move(frame))};
  const Setup& setup = solution.plan.setup;
  const bool searches = !settled.strategies;
  set_strategies(solution, searches ? std::make_shared<const Strategies>(
                                          search_strategies(*solution.graph, request, setup, progress))
                                    : settled.strategies);
  const bool may_trade =
      searches && setup.search == SearchKind::Dp && setup.shards > 1 && settled.effort != Effort::Quick;
  if (may_trade) settled.effort = Effort::Full;  // the trade starts from the cut that does not fit
  set_cut(solution, settled, progress);
  return may_trade && !solution.analysis->fits ? fitted_by_strategies(std::move(solution), settled, progress)
                                               : solution;
}

Settled recall(const Choices& choices, const Frame& frame, const Request& request, bool same) {
  Settled settled;
  if (choices.cut) settled.cut = restore_cut(*choices.cut, frame);
  if (settled.cut && !same) {
    std::vector<Problem> problems = settled.cut->problems;
    if (problems.empty() && settled.cut->origin == CutOrigin::Automatic)
      problems.push_back(
          {Severity::Note, Code::StalePlan, "The model's graph or sizes have changed since the plan was made."});
    settled.cut = made_stale(*std::move(settled.cut));
    settled.cut->problems = std::move(problems);
  }
  if (choices.strategies && same) {
    if (auto strategies = restore_strategies(*choices.strategies, frame, request))
      settled.strategies = std::make_shared<const Strategies>(*std::move(strategies));
  }
  return settled;
}

Solution solve(std::shared_ptr<const Model> model, const Request& request, const Progress& progress) {
  const Request complete = calibrated(model, request, progress);
  Frame frame = make_frame(*model, complete);
  return settle(std::move(model), complete, std::move(frame), {}, progress);
}

Solution revise(const Solution& before, Request request, Redo redo, const Progress& progress) {
  const Plan& old = before.plan;
  request = calibrated(before.model, without_stale_calibration(old.request, std::move(request)), progress);
  request = reconciled(old, redo.cut ? asking_for_a_new_cut(std::move(request)) : std::move(request));
  Frame frame = make_frame(*before.model, request, before.frame.get());

  Settled settled{.cut = old.cut, .strategies = old.strategies};
  if (frame.graph != before.graph) settled = recall(name_choices(*before.graph, old), frame, request, true);
  const std::optional<Cut> current = frame.setup.pieces() == old.setup.pieces() ? settled.cut : std::nullopt;
  if (settled.cut && request != old.request) settled.cut = made_stale(*std::move(settled.cut));
  if (redo.cut || needs_new_cut(old.request, old.setup, request, frame.setup)) settled.cut.reset();
  if (redo.strategies || needs_new_search(old.request, old.setup, request, frame.setup)) settled.strategies.reset();
  // Asking for another kind of cut by name means that cut, not one around the boundaries that were moved.
  const bool keeps_locks = redo.cut || request.cut.kind == old.request.cut.kind;
  if (redo.only_if_it_fits) settled.effort = Effort::IfItFits;
  settled.locks = current && keeps_locks ? &*current : nullptr;

  Solution solution = settle(before.model, request, std::move(frame), std::move(settled), progress);
  solution.model_path = before.model_path;
  return solution;
}

const MeasuredRun* Solution::run() const {
  return frame->run.get();
}

Solution rebase(const Solution& before, std::shared_ptr<const Model> model, const Progress& progress) {
  const Request& request = before.plan.request;
  const Choices choices = name_choices(*before.graph, before.plan);
  Frame frame = make_frame(*model, request);
  Settled settled = recall(choices, frame, request, choices.fingerprint == fingerprint(*frame.graph));
  Solution solution = settle(std::move(model), request, std::move(frame), std::move(settled), progress);
  solution.model_path = before.model_path;
  return solution;
}

Solution with_cut(const Solution& before, Cut cut) {
  Solution solution = before;
  solution.plan.cut = std::move(cut);
  search_order_if_asked(solution);
  solution.analysis = analysis_of(solution);
  return solution;
}

}  // namespace stagecut
