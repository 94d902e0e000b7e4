#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/learn/board.h"
#include "core/options/options.h"
#include "core/solve/solve.h"

/// Lessons are data: docs/lessons.md has the format.
namespace stagecut {

struct Task {
  struct Goal {
    std::string figure;
    double least = 0;
    double most = 0;
  };
  std::string text;
  std::vector<Goal> goals;
  OptionValues solution;  ///< on top of the step's own
};

/// What a step can draw a ring round. The whiteboard and the model's window each have their own of most.
enum class Sight : uint8_t {
  Nothing,
  Stages,
  MicroBatches,
  Schedule,
  Transfer,
  Play,
  Bars,
  Timeline,
  Graph,
  Inspector
};

struct LessonStep {
  std::string text;   ///< in which "{bubble}" stands for that figure
  std::string model;  ///< one of the lesson's own, or a file beside it; none for the whiteboard
  OptionValues options;
  std::string panel;   ///< to bring to the front
  std::string select;  ///< a node or a scope
  Sight point = Sight::Nothing;
  std::optional<Task> task;
};

struct Lesson {
  std::string title;
  Path folder;
  std::map<std::string, std::string> models;  ///< the text of each
  std::vector<LessonStep> steps;              ///< at least one
};

/// Errors name the place.
Lesson parse_lesson(std::string text, const Path& folder = {});
Lesson read_lesson(const Path& path);
std::vector<Lesson> built_in_lessons();

/// What a step sets up, or with `solved` what its task's solution does.
Board board_of(const LessonStep& step, bool solved = false);
Solution solution_of(const Lesson& lesson, const LessonStep& step, bool solved = false, const Progress& progress = {});

/// Appends a step to the lesson at `path`, which need not exist yet, and saves the step's plan beside it.
void add_lesson_step(const Path& path, const Solution& solution, const std::string& text);

/// The same for what is on the whiteboard.
void add_lesson_step(const Path& path, const Board& board, const std::string& text);

struct Figure {
  double value = 0;
  std::string (*format)(double) = nullptr;
};
using Figures = std::map<std::string, Figure>;

Figures figures_of(const Board& board);
Figures figures_of(const Solution& solution);

/// Throws an Error with a suggestion if the text or a goal names a figure that there is not.
std::string with_figures(std::string_view text, const Figures& figures);
/// The figures, and for each of the task's goals "bubble.least" and "bubble.most".
Figures with_goals(Figures figures, const Task& task);
bool is_done(const Task& task, const Figures& figures);

}  // namespace stagecut
