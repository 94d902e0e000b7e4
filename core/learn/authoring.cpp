#include "core/learn/authoring.h"

#include <nlohmann/json.hpp>

#include <cmath>

#include "core/base/error.h"
#include "core/solve/save.h"

namespace stagecut {
namespace {

using LessonJson = nlohmann::ordered_json;

std::string stem_of(const Path& lesson) {
  return replace_all(lesson.stem().string(), ".lesson", "");
}

/// A lesson's JSON as it was written, or that of a new one.
LessonJson lesson_to_extend(const Path& path) {
  std::error_code ignored;
  if (!std::filesystem::exists(path, ignored))
    return {{"format", kLessonFormat}, {"version", kLessonVersion}, {"title", stem_of(path)}};
  read_lesson(path);  // only to throw if it is not a valid lesson
  auto root = LessonJson::parse(read_text(path), nullptr, false);
  if (root.is_discarded())
    fail("{}: its comments or trailing commas would be lost; add the step by hand", path.string());
  root["version"] = kLessonVersion;
  return root;
}

/// Throws an Error if the step could not be played. Its texts are filled in only to find unknown figures.
void check_draft(const StepDraft& draft, const Figures& start) {
  const Figures figures = with_start(start, start);
  with_figures(draft.text, figures);
  if (!draft.task) return;
  const Task& task = *draft.task;
  if (trim(task.text).empty()) fail("a goal needs a task that tells the student about it");
  if (task.goals.empty()) fail("a task needs a goal");
  for (const std::string& text : {task.text, task.why}) with_figures(text, with_goals(figures, task));
  if (is_done(task, figures)) fail("the goals are met already, so the student would have nothing to do");
  if (draft.controls && draft.controls->empty()) fail("every control is locked, so the student could do nothing");
}

LessonJson step_json(const StepDraft& draft) {
  LessonJson step{{"text", draft.text}};
  if (draft.controls) step["controls"] = *draft.controls;
  if (!draft.task) return step;
  step["task"]["text"] = draft.task->text;
  for (const Task::Goal& goal : draft.task->goals) {
    LessonJson& ends = step["task"]["goal"][goal.figure];
    if (std::isfinite(goal.least)) ends["least"] = goal.least;
    if (std::isfinite(goal.most)) ends["most"] = goal.most;
  }
  if (!draft.task->why.empty()) step["task"]["why"] = draft.task->why;
  return step;
}

}  // namespace

Task::Goal typed_goal(const Figures& figures, const std::string& figure, std::string_view least,
                      std::string_view most) {
  const Figure& now = figure_named(figures, figure);
  return within(figure, [&] {
    Task::Goal goal{figure, trim(least).empty() ? -HUGE_VAL : parse_value(now, least),
                    trim(most).empty() ? HUGE_VAL : parse_value(now, most)};
    if (const std::string fault = goal.fault(); !fault.empty()) throw Error(fault);
    return goal;
  });
}

void add_lesson_step(const Path& path, const Solution& solution, const StepDraft& draft) {
  check_draft(draft, figures_of(solution));
  LessonJson root = lesson_to_extend(path);
  std::error_code ignored;
  Path plan;
  for (size_t number = root["steps"].size() + 1; plan.empty() || std::filesystem::exists(plan, ignored); ++number) {
    plan = path.parent_path() / fmt::format("{}-{}.plan.json", stem_of(path), number);
  }
  if (solution.model_path.empty() && !solution.model->launch)
    fail("this model is a part of another lesson, and has no file that a step could name");
  save_plan(solution, plan);
  root["steps"].push_back(step_json(draft));
  root["steps"].back()["model"] = plan.filename().string();
  write_file(path, to_text(root));
}

void add_lesson_step(const Path& path, const Board& board, const StepDraft& draft) {
  check_draft(draft, figures_of(board));
  LessonJson root = lesson_to_extend(path);
  root["steps"].push_back(step_json(draft));
  root["steps"].back()["options"] = board_json(board);
  write_file(path, to_text(root));
}

}  // namespace stagecut
