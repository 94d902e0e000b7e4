#pragma once

#include <vector>

#include "core/graph/types.h"

namespace stagecut {

/// One player mixes the columns of a matrix to make its largest row least. The other mixes the rows against that.
struct GameSolution {
  double value = 0;
  Values rows;  ///< shares, which add up to 1
  Values columns;
  int64_t work = 0;  ///< in additions
};

/// By the simplex method. `matrix` has a list for each row, and no entry below 0. Rounding can leave the mixes short of
/// the best, so a caller must take no bound from `value`.
GameSolution solve_game(const std::vector<Values>& matrix);

}  // namespace stagecut
