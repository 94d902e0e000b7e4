#pragma once

#include <map>
#include <string>
#include <vector>

#include "core/learn/board_run.h"
#include "core/solve/solve.h"

/// The numbers that a lesson can quote and set goals for. docs/lessons.md lists them.
namespace stagecut {

struct Figure {
  double value = 0;
  std::string (*format)(double) = nullptr;

  std::string text() const { return format(value); }
};
using Figures = std::map<std::string, Figure>;

/// `runs` are the board's own and its rival's.
Figures figures_of(const Board& board, const std::vector<BoardRun>& runs);
Figures figures_of(const Board& board);
Figures figures_of(const Solution& solution);

// These two throw an Error with a suggestion if a figure is unknown.
const Figure& figure_named(const Figures& figures, const std::string& name);
/// "{bubble}" becomes that figure.
std::string with_figures(std::string_view text, const Figures& figures);

/// Adds each of the figures that a step started with, under a name such as "bubble.before".
Figures with_start(Figures figures, const Figures& start);

/// A value of the figure as it is shown, such as "20%", "300 ms" or "40 GiB", or a plain number.
double parse_value(const Figure& figure, std::string_view text);

}  // namespace stagecut
