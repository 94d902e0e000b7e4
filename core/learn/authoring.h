#pragma once

#include "core/learn/lesson.h"

/// Making lessons from what is on the screen.
namespace stagecut {

/// What a teacher writes for a step.
struct StepDraft {
  std::string text;
  std::optional<Task> task;
  std::optional<Strings> controls;
};

/// A goal from the least and the most value as they were typed. One of them may be empty. Throws an Error that names
/// the figure.
Task::Goal typed_goal(const Figures& figures, const std::string& figure, std::string_view least, std::string_view most);

/// Appends a step to the lesson at `path`, which need not exist yet, and saves the step's plan beside it. Throws an
/// Error if a text names an unknown figure, or if the task has no goal or is done from the start.
void add_lesson_step(const Path& path, const Solution& solution, const StepDraft& draft);

/// The same for what is on the whiteboard.
void add_lesson_step(const Path& path, const Board& board, const StepDraft& draft);

}  // namespace stagecut
