#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/learn/figures.h"

/// Lessons are data: docs/lessons.md has the format. In all their texts, "{bubble}" stands for that figure.
namespace stagecut {

struct Task {
  struct Goal {
    std::string figure;
    double least = 0;
    double most = 0;

    /// Why it would pass or fail everyone, or nothing.
    std::string fault() const;
  };
  std::string text;
  std::vector<Goal> goals;
  OptionValues solution;  ///< on top of the step's own
  std::string why;        ///< said once it is done
};

/// A question that the student answers before the screen does.
struct Prediction {
  std::string text;
  Strings choices;
  int answer = 0;
  OptionValues reveal;  ///< on top of the step's own, once the student has chosen
  std::string why;
};

/// A part of the screen that a step can show or draw a ring round. Most exist both on the whiteboard and in the model's
/// window. parse_sight lists their names in this order.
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
  Inspector,
  Machine,
  Controls
};

struct LessonStep {
  std::string text;
  std::string model;  ///< one of the lesson's own, or a file beside it; none for the whiteboard
  OptionValues options;
  std::optional<Strings> controls;         ///< what the student may change; without a list, everything
  std::optional<std::vector<Sight>> show;  ///< beside the timeline or the graph; without a list, everything
  std::string panel;                       ///< to bring to the front
  std::string select;                      ///< a node or a scope
  Sight point = Sight::Nothing;
  std::optional<Task> task;
  std::optional<Prediction> prediction;  ///< never with a task

  bool allows(std::string_view control) const;
  bool shows(Sight sight) const;
  /// The task's solution, or what the prediction reveals.
  OptionValues outcome() const;
};

struct Lesson {
  std::string title;
  Path folder;
  std::map<std::string, std::string> models;  ///< the text of each
  std::map<std::string, std::string> runs;    ///< summaries of measured runs, which the option "measured" can name
  std::vector<LessonStep> steps;              ///< at least one
};

inline constexpr std::string_view kLessonFormat = "stagecut-lesson";
inline constexpr int kLessonVersion = 2;

/// Files that the lesson names are looked for in `folder`. Throws an Error that says where in the JSON the fault is.
Lesson parse_lesson(std::string text, const Path& folder = {});
Lesson read_lesson(const Path& path);
std::vector<Lesson> built_in_lessons();

/// The names that a step's `controls` can have: the whiteboard's settings, or a plan's options with "shards" and
/// "order". On a model "cut" also stands for the boundaries, and "pin" for the strategies.
Strings control_names(bool on_model);

/// The board or the plan that a step starts with. With `solved`, LessonStep::outcome is applied on top.
Board board_of(const LessonStep& step, bool solved = false);
Solution solution_of(const Lesson& lesson, const LessonStep& step, bool solved = false, const Progress& progress = {});

/// Adds the ends of the task's goals, under names such as "bubble.least" and "bubble.most". Throws an Error if a goal's
/// figure is unknown.
Figures with_goals(Figures figures, const Task& task);

/// "bubble 27% (goal: at most 20%)", for each goal that is not met. A schedule that hangs meets none.
/// If the figures have their starting values too, a plan must not have gained an error.
Strings missed_goals(const Task& task, const Figures& figures);
bool is_done(const Task& task, const Figures& figures);

}  // namespace stagecut
