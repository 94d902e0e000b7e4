#pragma once

#include "core/learn/lesson.h"

/// What a student hands in, as *.answers.json. It holds what they made and no figures, which marking works out again.
namespace stagecut {

/// The answer to one step. Just one of `board`, `plan` and `choice` is set.
struct Answer {
  std::optional<Board> board;
  std::string plan;    ///< the text of a plan file, without a model
  std::string choice;  ///< of a prediction
  bool saw_solution = false;

  bool operator==(const Answer&) const = default;
};

struct Answers {
  std::string lesson;  ///< its title
  std::string student;
  std::map<int, Answer> steps;  ///< by index

  bool operator==(const Answers&) const = default;
};

/// The solution as the text for Answer::plan.
std::string answer_plan(const Solution& solution);

/// Solves an Answer::plan on the model of `start`, the solution that its step began with. Throws an Error if the text
/// is not a plan.
Solution replay_answer(const Solution& start, const std::string& plan, const Progress& progress = {});

std::string answers_text(const Answers& answers);
Answers parse_answers(std::string text);

/// Throws an Error that names the path, also if they answer another lesson.
Answers read_answers(const Path& path, const Lesson& lesson);

}  // namespace stagecut
