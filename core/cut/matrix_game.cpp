#include "core/cut/matrix_game.h"

#include <cmath>
#include <numeric>
#include <ranges>
#include <utility>

#include "core/base/lists.h"

namespace stagecut {
namespace {

constexpr double kNegligible = 1e-11;
constexpr double kLeastPivot = 1e-9;

/// The usual linear programme of a matrix game: maximise the sum of y, where (matrix + 1) y <= 1 and y >= 0. Adding 1
/// to every entry makes the value positive and changes neither mix. At the optimum, the sum of y is 1 / (value + 1), y
/// scaled to a sum of 1 is the columns' mix, and the dual solution scaled likewise is the rows'. The tableau's last row
/// is the objective, and its last column the right side.
class Tableau {
 public:
  explicit Tableau(std::vector<Values> matrix)
      : rows_(length(matrix)),
        columns_(length(matrix.front())),
        cells_(std::move(matrix)),
        outside_(indices(columns_)) {
    for (Values& row : cells_) {
      for (double& cell : row) cell += 1;
      row.push_back(1);
      inside_.push_back(columns_ + length(inside_));
    }
    cells_.emplace_back(columns_, -1).push_back(0);
  }

  /// One pivot, on the column that gains most and the row that limits it first. False if no step is left to take.
  bool improve() {
    const Values& gains = cells_.back();
    const auto column = static_cast<int>(std::min_element(gains.begin(), gains.end() - 1) - gains.begin());
    if (gains[column] > -kNegligible) return false;
    const auto room = [&](int row) {
      return cells_[row][column] > kLeastPivot ? cells_[row].back() / cells_[row][column] : HUGE_VAL;
    };
    const int row = std::ranges::min(std::views::iota(0, rows_), {}, room);
    if (room(row) == HUGE_VAL) return false;
    exchange(row, column);
    return true;
  }

  GameSolution solution() const {
    GameSolution found{(1 / cells_.back().back()) - 1, Values(rows_), Values(columns_)};
    for (int row = 0; row < rows_; ++row) {
      if (inside_[row] < columns_) found.columns[inside_[row]] = std::max(cells_[row].back(), 0.0);
    }
    for (int column = 0; column < columns_; ++column) {
      if (outside_[column] >= columns_) found.rows[outside_[column] - columns_] = std::max(cells_.back()[column], 0.0);
    }
    for (Values* shares : {&found.rows, &found.columns}) {
      const double total = std::reduce(shares->begin(), shares->end());
      for (double& share : *shares) share /= std::max(total, kNegligible);
    }
    return found;
  }

 private:
  void exchange(int row, int column) {
    Values& pivot_row = cells_[row];
    const double pivot = std::exchange(pivot_row[column], 1);
    for (double& cell : pivot_row) cell /= pivot;
    for (Values& other : cells_) {
      if (&other == &pivot_row) continue;
      const double factor = std::exchange(other[column], 0);
      for (int i = 0; i <= columns_; ++i) other[i] -= factor * pivot_row[i];
    }
    std::swap(inside_[row], outside_[column]);
  }

  int rows_;
  int columns_;
  std::vector<Values> cells_;
  // The variables in the basis and outside it. The columns' come first, and then the rows' slacks.
  std::vector<int> inside_;
  std::vector<int> outside_;
};

}  // namespace

GameSolution solve_game(const std::vector<Values>& matrix) {
  const int size = length(matrix) + length(matrix.front());
  Tableau tableau(matrix);
  int steps = 1;
  while (tableau.improve() && steps < 10 * size) ++steps;
  GameSolution solution = tableau.solution();
  solution.work = int64_t{steps} * length(matrix) * length(matrix.front()) / 2;
  return solution;
}

}  // namespace stagecut
