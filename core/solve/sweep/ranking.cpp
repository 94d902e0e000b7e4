#include "core/solve/sweep/ranking.h"

#include "core/analysis/shares.h"
#include "core/base/in_parallel.h"
#include "core/base/lists.h"
#include "core/base/units.h"
#include "core/plan/choice_names.h"

namespace stagecut {
namespace {

std::string title_of(const Solution& solution) {
  const Setup& setup = solution.plan.setup;
  const Request& request = solution.plan.request;
  Strings parts = {counted(setup.stages, "stage") + (setup.chunks > 1 ? fmt::format(" x {} chunks", setup.chunks) : ""),
                   counted(setup.replicas, "replica"), counted(setup.shards, "shard"),
                   fmt::format("micro-batch {}", solution.graph->micro_batch_size)};
  if (request.search.context_parallel > 1)
    parts.push_back(fmt::format("context over {}", request.search.context_parallel));
  if (setup.schedule_kind && setup.stages > 1) parts.emplace_back(name_of(*setup.schedule_kind));
  if (request.search.expert_parallel > 1)
    parts.push_back(fmt::format("experts over {}", request.search.expert_parallel));
  if (request.search.expert_shards) parts.push_back(counted(*request.search.expert_shards, "expert shard"));
  if (!request.recompute_modules.empty()) parts.push_back("recompute " + join(request.recompute_modules, ","));
  if (request.zero > 0) parts.push_back(fmt::format("ZeRO {}", request.zero));
  if (request.recompute != Recompute::None) parts.push_back(fmt::format("recompute {}", name_of(request.recompute)));
  return join(parts, ", ");
}

std::vector<std::pair<double, std::string_view>> named_shares(const StepShares& shares) {
  std::vector<std::pair<double, std::string_view>> named = {{shares.computation_s, "slower kernels"},
                                                            {shares.recomputation_s, "recomputation"},
                                                            {shares.schedule_s, "the bubble"},
                                                            {shares.imbalance_s, "unequal stages"},
                                                            {shares.optimizer_s, "the optimizer"}};
  for (const Parallelism kind : kParallelisms) named.emplace_back(shares.exposure.waited[kind], traffic_words(kind));
  return named;
}

std::string why_it_trails(const Analysis& own, const StepShares& shares, double best_s, const StepShares& best_shares) {
  if (!own.fits) return fmt::format("needs {} too much", format_bytes(own.peak_bytes - own.usable_bytes));
  if (own.step_s <= best_s * (1 + 1e-4)) return "as fast";
  auto losses = named_shares(shares);
  const auto least = named_shares(best_shares);
  for (size_t i = 0; i < losses.size(); ++i) losses[i].first -= least[i].first;
  std::ranges::stable_sort(losses, std::greater());
  losses.resize(losses[1].first > losses[0].first / 2 ? 2 : 1);
  return "loses " + listed(mapped(losses, [](const auto& loss) {
           return fmt::format("{} to {}", format_seconds(loss.first), loss.second);
         }));
}

}  // namespace

std::optional<SweptPlan> summarise_plan(const Solution& solution) {
  const Analysis& analysis = *solution.analysis;
  const auto rules_it_out = [](const Problem& problem) {
    return problem.severity == Severity::Error && problem.code != Code::OutOfMemory;
  };
  if (std::ranges::any_of(analysis.problems, rules_it_out)) return std::nullopt;
  return SweptPlan{
      solution.plan.request,
      title_of(solution),
      analysis.step_s,
      analysis.peak_bytes,
      analysis.fits,
      analysis.tight,
      analysis.throughput,
      solution.plan.setup,
      solution.graph->micro_batch_size,
      join(mapped(analysis.pieces, [](const PieceFigures& piece) { return std::to_string(piece.layers.size()); }),
           ",")};
}

void rank_plans(std::vector<SweptPlan>& plans, int most) {
  const auto merit = [](const SweptPlan& plan) {
    return std::pair(!plan.fits, plan.fits ? plan.step_s : plan.peak_bytes);
  };
  std::ranges::stable_sort(plans, {},
                           [&](const SweptPlan& plan) { return std::tuple(!plan.fits, plan.tight, merit(plan)); });
  std::vector<Request> seen;
  std::vector<SweptPlan> best;
  for (SweptPlan& plan : plans) {
    Request shape = plan.request;
    shape.zero = 0;
    shape.cut = {};
    shape.recompute = Recompute::None;
    shape.recompute_modules.clear();
    if (intern(seen, shape) == length(best)) best.push_back(std::move(plan));
  }
  std::ranges::stable_sort(best, {}, merit);
  best.resize(std::min(length(best), most));
  plans = std::move(best);
}

Strings why_they_trail(std::span<const Solution* const> ranked) {
  // Sharing a step out takes several simulations.
  std::vector<StepShares> shares(ranked.size());
  in_parallel(length(ranked), [&](int i) { shares[i] = share_out_step(ranked[i]->plan.setup, *ranked[i]->analysis); });
  Strings reasons(ranked.size());
  for (int i = 1; i < length(ranked); ++i)
    reasons[i] = why_it_trails(*ranked[i]->analysis, shares[i], ranked[0]->analysis->step_s, shares[0]);
  return reasons;
}

}  // namespace stagecut
