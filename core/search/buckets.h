#pragma once

#include <functional>

#include "core/search/elimination.h"

namespace stagecut {

/// The order in which variables are eliminated, which depends only on which terms they share.
struct EliminationOrder {
  std::vector<int> variables;  ///< without those that are held at their starting values
  bool complete = true;        ///< none that has a choice is held
};

/// Greedy: the variable with the smallest table goes next, and its neighbours become each other's. If even that table
/// would have more than `most_entries`, the best connected neighbour is held at its starting value instead.
EliminationOrder order_variables(const Objective& objective, double most_entries);

/// Bucket elimination. Each term goes into the bucket of whichever of its variables is eliminated first. Eliminating a
/// variable sums its bucket and takes the least over its values, for each combination of the other variables there. The
/// result is a new term for a later bucket. No other term has that variable, so the minimum stays the same. Going back
/// through the buckets then gives each variable its best value, given the later ones.
class Buckets {
 public:
  /// Gives up, with `finished()` false, past `most_work` additions.
  Buckets(const Objective& objective, const EliminationOrder& order, std::vector<int> start, double most_work,
          const Progress& progress);

  bool finished() const { return finished_; }
  /// A value for each variable, with the least sum. It needs `finished()`.
  std::vector<int> best() const;

  /// Calls `visit` with each choice whose sum is less than `slack` above the least. `visit` returns the slack to go on
  /// with, so it can narrow the search. False if it stopped after `most_steps`.
  bool enumerate(double slack, int64_t most_steps, const std::function<double(const std::vector<int>&)>& visit) const;

 private:
  const Values& table(int index) const;
  /// Puts a term into the bucket of its first variable to be eliminated. One whose variables are all held is a
  /// constant.
  void file(Term term);
  /// The table over `scope` of the least sum of the variable's bucket.
  Values combine(int variable, const std::vector<int>& scope) const;

  /// The sum of a variable's bucket for each of its values, with later variables as in `choice`.
  Values sums(int variable, std::vector<int>& choice) const;

  const Objective& objective_;
  const std::vector<int>& order_;
  std::vector<int> start_;
  std::vector<int> position_;  ///< in the order, or -1
  std::vector<std::vector<Term>> buckets_;
  std::vector<Values> derived_;  ///< numbered after the objective's tables
  bool finished_ = false;
};

}  // namespace stagecut
