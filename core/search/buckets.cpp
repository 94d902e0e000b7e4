#include "core/search/buckets.h"

#include <cmath>
#include <map>
#include <ranges>
#include <set>
#include <utility>

#include "core/base/lists.h"

namespace stagecut {

EliminationOrder order_variables(const Objective& objective, double most_entries) {
  const std::vector<int>& domains = objective.domains;
  std::vector<std::set<int>> neighbours(domains.size());
  for (const Term& term : objective.terms) {
    for (const int a : term.variables) {
      for (const int b : term.variables) {
        if (a != b && domains[a] > 1 && domains[b] > 1) neighbours[a].insert(b);
      }
    }
  }
  std::set<std::pair<double, int>> queue;  // smallest table first
  Values sizes(domains.size());
  const auto requeue = [&](int variable) {
    queue.erase({sizes[variable], variable});
    double size = domains[variable];
    for (auto other = neighbours[variable].begin(); other != neighbours[variable].end() && size <= most_entries;
         ++other)
      size *= domains[*other];
    sizes[variable] = size;
    queue.emplace(size, variable);
  };
  for (int variable = 0; variable < length(domains); ++variable) {
    if (domains[variable] > 1) requeue(variable);
  }

  EliminationOrder order;
  while (!queue.empty()) {
    int variable = queue.begin()->second;
    const bool too_large = sizes[variable] > most_entries && !neighbours[variable].empty();
    if (too_large)
      variable = std::ranges::max(neighbours[variable], {}, [&](int other) { return neighbours[other].size(); });
    if (!too_large) order.variables.push_back(variable);
    order.complete = order.complete && !too_large;
    queue.erase({sizes[variable], variable});
    for (const int other : neighbours[variable]) {
      if (!too_large) neighbours[other].insert(neighbours[variable].begin(), neighbours[variable].end());
      neighbours[other].erase(other);
      neighbours[other].erase(variable);
      requeue(other);
    }
    neighbours[variable].clear();
  }
  return order;
}

Buckets::Buckets(const Objective& objective, const EliminationOrder& order, std::vector<int> start, double most_work,
                 const Progress& progress)
    : objective_(objective),
      order_(order.variables),
      start_(std::move(start)),
      position_(objective.domains.size(), -1),
      buckets_(objective.domains.size()) {
  for (int i = 0; i < length(order_); ++i) position_[order_[i]] = i;
  for (const Term& term : objective.terms) file(term);

  std::map<std::vector<int>, int> solved;
  for (const int variable : order_) {
    if (position_[variable] % 256 == 0)
      progress.report("Searching strategies", static_cast<double>(position_[variable]) / length(order_));
    std::vector<int> scope;
    for (const Term& term : buckets_[variable])
      std::ranges::copy_if(term.variables, std::back_inserter(scope),
                           [&](int v) { return position_[v] > position_[variable]; });
    sort_unique(scope);
    if (scope.empty()) continue;

    // Equal layers give buckets with the same tables in the same arrangement, which are combined only once. The key
    // names a variable by its place in the scope, by -1 if it is the one to go, and by -2 or less if it is held.
    std::vector<int> key;
    for (const Term& term : buckets_[variable]) {
      key.push_back(term.table);
      for (const int v : term.variables)
        key.insert(key.end(), {objective.domains[v], position_[v] < 0 ? -2 - start_[v] : index_of(scope, v)});
    }
    const auto [entry, is_new] = solved.try_emplace(std::move(key), length(objective.tables) + length(derived_));
    if (is_new) {
      progress.check();
      derived_.push_back(combine(variable, scope));
      most_work -=
          static_cast<double>(derived_.back().size() * buckets_[variable].size()) * objective.domains[variable];
      if (most_work < 0) return;
    }
    file({std::move(scope), entry->second});
  }
  finished_ = true;
}

const Values& Buckets::table(int index) const {
  return index < length(objective_.tables) ? objective_.tables[index] : derived_[index - objective_.tables.size()];
}

void Buckets::file(Term term) {
  int first = -1;
  for (const int variable : term.variables) {
    if (position_[variable] >= 0 && (first < 0 || position_[variable] < position_[first])) first = variable;
  }
  if (first >= 0) buckets_[first].push_back(std::move(term));
}

Values Buckets::combine(int variable, const std::vector<int>& scope) const {
  struct Cursor {
    const double* at = nullptr;
    int64_t own_stride = 0;
    Ints strides;  ///< for the scope
  };
  const std::vector<int>& domains = objective_.domains;
  std::vector<Cursor> cursors;
  for (const Term& term : buckets_[variable]) {
    Cursor& cursor = cursors.emplace_back(Cursor{table(term.table).data(), 0, Ints(scope.size())});
    int64_t stride = 1;
    for (const int v : term.variables | std::views::reverse) {
      if (position_[v] < 0) {
        cursor.at += stride * start_[v];
      } else if (v == variable) {
        cursor.own_stride += stride;
      } else {
        cursor.strides[index_of(scope, v)] += stride;
      }
      stride *= domains[v];
    }
  }
  Values result(product(mapped(scope, [&](int v) { return int64_t{domains[v]}; })));
  Values totals(domains[variable]);
  std::vector<int> index(scope.size());
  for (double& least : result) {
    std::ranges::fill(totals, 0);
    for (const Cursor& cursor : cursors) {
      for (int value = 0; value < length(totals); ++value) totals[value] += cursor.at[value * cursor.own_stride];
    }
    least = std::ranges::min(totals);
    // On to the next combination, like an odometer: a variable at its last value goes back to 0 and carries.
    for (int d = length(scope) - 1; d >= 0; --d) {
      const bool carries = index[d] + 1 >= domains[scope[d]];
      const int step = carries ? -index[d] : 1;
      index[d] += step;
      for (Cursor& cursor : cursors) cursor.at += step * cursor.strides[d];
      if (!carries) break;
    }
  }
  return result;
}

Values Buckets::sums(int variable, std::vector<int>& choice) const {
  Values totals(objective_.domains[variable]);
  for (choice[variable] = 0; choice[variable] < length(totals); ++choice[variable]) {
    for (const Term& term : buckets_[variable]) {
      int64_t at = 0;
      for (const int v : term.variables) at = (at * objective_.domains[v]) + choice[v];
      totals[choice[variable]] += table(term.table)[at];
    }
  }
  return totals;
}

std::vector<int> Buckets::best() const {
  std::vector<int> choice = start_;
  for (const int variable : order_ | std::views::reverse) {
    const Values totals = sums(variable, choice);
    choice[variable] = index_of(totals, std::ranges::min(totals));
  }
  return choice;
}

bool Buckets::enumerate(double slack, int64_t most_steps,
                        const std::function<double(const std::vector<int>&)>& visit) const {
  // Depth first, from the last variable eliminated to the first. A choice exceeds the least by the sum of what each of
  // its variables loses against the best value in its own bucket. No loss is negative, so a beginning that has used up
  // the slack can be dropped.
  struct Frame {
    std::vector<std::pair<double, int>> options;  ///< the excess so far and the value, the best last
  };
  std::vector<int> choice = start_;
  std::vector<Frame> frames;
  const auto variable_at = [&](int depth) { return order_[order_.size() - 1 - depth]; };
  const auto descend = [&](double excess) {
    if (frames.size() == order_.size()) {
      slack = visit(choice);
      most_steps -= length(choice);
      return;
    }
    const Values totals = sums(variable_at(length(frames)), choice);
    const double least = std::ranges::min(totals);
    frames.push_back(
        {mapped(indices(length(totals)), [&](int value) { return std::pair(excess + totals[value] - least, value); })});
    std::ranges::sort(frames.back().options, std::greater());
  };
  for (descend(0); !frames.empty(); --most_steps) {
    auto& options = frames.back().options;
    if (most_steps < 0) return false;
    if (options.empty() || options.back().first >= slack) {
      frames.pop_back();
      continue;
    }
    const auto [excess, value] = options.back();
    options.pop_back();
    choice[variable_at(length(frames) - 1)] = value;
    descend(excess);
  }
  return true;
}

}  // namespace stagecut
