#include "core/search/elimination.h"

#include <cmath>
#include <map>

#include "core/base/lists.h"
#include "core/search/buckets.h"

namespace stagecut {
namespace {

constexpr double kMostAdditions = 1.5e9;
constexpr int64_t kMostEnumerationSteps = 200'000;

double sum_of(const Objective& objective, const std::vector<Term>& terms, const std::vector<int>& choice) {
  double sum = 0;
  for (const Term& term : terms) {
    int64_t at = 0;
    for (const int variable : term.variables) at = (at * objective.domains[variable]) + choice[variable];
    sum += objective.tables[term.table][at];
  }
  return sum;
}

/// The objective with each budget's use added at a price.
Objective priced(Objective objective, const std::vector<Budget>& budgets, const Values& prices) {
  for (int b = 0; b < length(budgets); ++b) {
    std::map<int, int> scaled;
    for (const Term& term : prices[b] > 0 ? budgets[b].terms : std::vector<Term>()) {
      const auto [entry, is_new] = scaled.try_emplace(term.table);
      if (is_new)
        entry->second =
            objective.add_table(mapped(objective.tables[term.table], [&](double use) { return use * prices[b]; }));
      objective.terms.push_back({term.variables, entry->second});
    }
  }
  return objective;
}

}  // namespace

int Objective::add_table(Values table) {
  tables.push_back(std::move(table));
  return length(tables) - 1;
}

double Objective::value_of(const std::vector<int>& choice) const {
  return sum_of(*this, terms, choice);
}

Minimum minimise(const Objective& objective, const std::vector<int>& start, const Progress& progress,
                 double most_entries) {
  constexpr double kShrink = 16;
  constexpr double kAlwaysAffordable = 1e4;
  // Each time that the work runs out, smaller tables hold more variables at their starting values.
  for (;; most_entries /= kShrink) {
    const EliminationOrder order = order_variables(objective, most_entries);
    const Buckets buckets(objective, order, start, most_entries > kAlwaysAffordable ? kMostAdditions : HUGE_VAL,
                          progress);
    if (buckets.finished()) return {buckets.best(), order.complete};
  }
}

Minimum minimise_within(const Objective& objective, const std::vector<Budget>& budgets, const std::vector<int>& start,
                        const Progress& progress) {
  constexpr int kRounds = 10;
  constexpr double kPriceRange = 1e4;  // each way from the price at which a budget is worth the whole objective
  constexpr double kMostEntries = 1e6;
  const EliminationOrder order = order_variables(objective, kMostEntries);
  const auto holds = [&](int b, const std::vector<int>& choice) {
    return sum_of(objective, budgets[b].terms, choice) <= budgets[b].limit;
  };
  Minimum best{.proved = false};
  double best_value = HUGE_VAL;
  const auto consider = [&](const std::vector<int>& choice) {
    const bool allowed = std::ranges::all_of(indices(length(budgets)), [&](int b) { return holds(b, choice); });
    if (!allowed || objective.value_of(choice) >= best_value) return;
    best.choice = choice;
    best_value = objective.value_of(choice);
  };

  // Each budget's price is bisected, all at once: they hardly affect each other.
  const double scale = std::max(objective.value_of(start), 1e-300);
  const Values fair =
      mapped(budgets, [&](const Budget& budget) { return scale / std::max(std::abs(budget.limit), 1e-300); });
  Values too_low = mapped(fair, [](double price) { return price / kPriceRange; });
  Values enough = mapped(fair, [](double price) { return price * kPriceRange; });
  for (int round = 0; round < kRounds; ++round) {
    progress.report("Trading time for memory", static_cast<double>(round) / kRounds);
    const Values prices = mapped(indices(length(budgets)),
                                 [&](int b) { return round == 0 ? enough[b] : std::sqrt(too_low[b] * enough[b]); });
    const Objective relaxed = priced(objective, budgets, prices);
    const Buckets buckets(relaxed, order, start, kMostAdditions, progress.silent());
    if (!buckets.finished()) return best;
    const std::vector<int> choice = buckets.best();
    consider(choice);
    if (best.choice.empty()) break;  // not even the most frugal choice fits
    for (int b = 0; b < length(budgets); ++b) {
      if (holds(b, choice)) {
        enough[b] = prices[b];
      } else {
        too_low[b] = prices[b];
      }
    }
  }

  // A choice within the budgets uses at most their limits, so its objective is at least its priced objective less the
  // price of those limits. It can thus beat the best only if it is within `best_value - bound` of the priced minimum.
  const Objective relaxed = priced(objective, budgets, enough);
  const Buckets buckets(relaxed, order, start, kMostAdditions, progress.silent());
  if (!buckets.finished()) return best;
  double bound = relaxed.value_of(buckets.best());
  for (int b = 0; b < length(budgets); ++b) bound -= enough[b] * budgets[b].limit;
  const bool saw_all =
      buckets.enumerate(best_value - bound, kMostEnumerationSteps, [&](const std::vector<int>& choice) {
        consider(choice);
        return best_value - bound;
      });
  best.proved = saw_all && order.complete;
  return best;
}

}  // namespace stagecut
