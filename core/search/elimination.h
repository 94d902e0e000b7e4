#pragma once

#include <vector>

#include "core/base/progress.h"
#include "core/graph/types.h"

/// Minimising a sum of tables over discrete variables, by eliminating one variable at a time.
namespace stagecut {

/// A table applied to some variables. The last of them changes fastest.
struct Term {
  std::vector<int> variables;
  int table = 0;
};

/// Terms that share a table are recognised as equal, so equal layers are solved once.
struct Objective {
  std::vector<int> domains;  ///< the number of values of each variable
  std::vector<Values> tables;
  std::vector<Term> terms;

  int add_table(Values table);
  double value_of(const std::vector<int>& choice) const;
};

struct Minimum {
  std::vector<int> choice;  ///< empty if nothing is within the budgets
  bool proved = true;
};

/// Where a table would have more than `most_entries`, the best connected variables keep their values in `start`.
/// The result is then not proved, but it is never worse than `start`.
Minimum minimise(const Objective& objective, const std::vector<int>& start, const Progress& progress = {},
                 double most_entries = 8e6);

/// The sum of `terms`, each on one variable and with its table in the objective, must not exceed `limit`.
struct Budget {
  std::vector<Term> terms;
  double limit = 0;
};

/// The least choice that keeps within all budgets. It adds each budget's use to the objective at a price (a Lagrange
/// multiplier), and bisects for the lowest prices at which the budgets hold. The priced minimum gives a lower bound,
/// and only a choice near it can beat the best one found, so those are enumerated. `proved` is false if they were too
/// many.
Minimum minimise_within(const Objective& objective, const std::vector<Budget>& budgets, const std::vector<int>& start,
                        const Progress& progress = {});

}  // namespace stagecut
