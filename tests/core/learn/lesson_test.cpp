#include "core/learn/lesson.h"

#include <regex>

#include "core/base/lists.h"
#include "core/graph/queries.h"
#include "core/learn/authoring.h"
#include "core/learn/locks.h"
#include "core/solve/open.h"
#include "tests/support/helpers.h"
#include "tests/support/scenes.h"

namespace stagecut {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

Figures figures_at(const Lesson& lesson, const LessonStep& step, bool solved) {
  return step.model.empty() ? figures_of(board_of(step, solved)) : figures_of(solution_of(lesson, step, solved));
}

/// What a student is told who changes these options.
Strings faults_with(const Lesson& lesson, const LessonStep& step, const OptionValues& options) {
  LessonStep tried = step;
  tried.task->solution = options;
  if (step.model.empty()) {
    const Board made = board_of(tried, true);
    return faults_of(*step.task, changed_locks(step, board_of(step), made), figures_of(made));
  }
  const Solution made = solution_of(lesson, tried, true);
  return faults_of(*step.task, changed_locks(step, solution_of(lesson, step), made), figures_of(made));
}

void for_each_task(const std::function<void(const Lesson&, const LessonStep&)>& check) {
  int tasks = 0;
  for (const Lesson& lesson : built_in_lessons()) {
    for (const LessonStep& step : lesson.steps) {
      if (!step.task) continue;
      SCOPED_TRACE(step.task->text);
      check(lesson, step);
      ++tasks;
    }
  }
  EXPECT_EQ(tasks, 20);
}

TEST(Lessons, EveryTaskStartsOpenAndIsSolvedWithItsOwnControls) {
  for_each_task([](const Lesson& lesson, const LessonStep& step) {
    EXPECT_FALSE(is_done(*step.task, figures_at(lesson, step, false)));
    EXPECT_THAT(faults_with(lesson, step, step.task->solution), IsEmpty());
    EXPECT_NE(step.task->why, "");
  });
}

TEST(Lessons, LazyAnswersDoNotPass) {
  for_each_task([](const Lesson& lesson, const LessonStep& step) {
    std::vector<OptionValues> lazy{{{"stages", "1"}}};
    if (step.model.empty()) {
      append(lazy, std::vector<OptionValues>{{{"times-for", "micro-batch"}, {"micro-batches", "64"}},
                                             {{"forward", "0.01"}, {"backward", "0.02"}}});
    } else {
      lazy = {{{"stages", "1"}, {"cut", "even"}}, {{"memory", "1TiB"}}, {{"micro-batches", "64"}}};
    }
    for (const OptionValues& options : lazy) {
      Strings faults;
      const std::string refusal = test::error_of([&] { faults = faults_with(lesson, step, options); });
      EXPECT_TRUE(!faults.empty() || refusal != "no error") << options.front().first;
    }
  });
}

TEST(Lessons, EveryNumberInTheTextComesFromTheAnalysis) {
  const std::regex names(R"(p − 1|1F1B|ZB-H\d|\b[FB]\d\b|\(\([\d,()]+)");
  ASSERT_EQ(built_in_lessons().size(), 12);
  for (const Lesson& lesson : built_in_lessons()) {
    for (const LessonStep& step : lesson.steps) {
      const Task task = step.task.value_or(Task{});
      const Prediction prediction = step.prediction.value_or(Prediction{});
      const std::string text = join(Strings{step.text, task.text, task.why, prediction.text, prediction.why}, " ");
      EXPECT_TRUE(std::ranges::none_of(std::regex_replace(text, names, ""), is_digit)) << text;
      const Figures figures = figures_at(lesson, step, true);
      EXPECT_THAT(with_figures(text, with_goals(with_start(figures, figures), task)), testing::Not(HasSubstr("{")));
      EXPECT_NE(step.point, Sight::Nothing) << text;
      if (step.select.empty()) continue;
      EXPECT_FALSE(match_nodes(*solution_of(lesson, step).graph, step.select).empty());
    }
  }
}

TEST(Lessons, TheFiguresBearTheirClaimsOut) {
  const std::vector<Lesson> lessons = built_in_lessons();
  const auto value = [&](int lesson, int step, const std::string& name, bool solved) {
    return figures_at(lessons[lesson - 1], lessons[lesson - 1].steps[step - 1], solved).at(name).value;
  };
  const auto ratio = [&](int lesson, int step, const std::string& name) {
    return value(lesson, step, name, true) / value(lesson, step, name, false);
  };
  EXPECT_NEAR(ratio(1, 1, "passes"), 1, 0.02) << "stages give room, not speed";
  EXPECT_NEAR(ratio(2, 1, "step"), 0.44, 0.01) << "a little under half";
  EXPECT_EQ(value(2, 2, "step", true), 14.25) << "the batch is cut, and does not grow";
  EXPECT_EQ(value(3, 1, "gain", true), 0);
  EXPECT_LT(value(6, 2, "gain", false), value(6, 1, "gain", false)) << "transfers narrow interleaving's lead";
  EXPECT_EQ(value(6, 4, "bubble", false), value(6, 4, "rival_bubble", false));
  EXPECT_EQ(value(6, 4, "overlapped_bubble", false), 0);
  EXPECT_EQ(value(9, 2, "hangs", true), 1);
  EXPECT_NEAR(ratio(10, 1, "step"), 1.33, 0.05);
  EXPECT_EQ(ratio(11, 1, "states"), 1);
  EXPECT_EQ(value(12, 1, "measured_slowest", false), 2);
}

TEST(Lessons, TheTuplesInTheTextAreThoseOfThePlan) {
  const Lesson lesson = built_in_lessons()[10];
  const LessonStep& step = lesson.steps.back();
  LessonStep pinned = step;
  pinned.options.emplace_back("pin", step.select + "=((1,1,1),(1,2))");
  pinned.options.emplace_back("pin",
                              "model.layers.0.mlp.down_proj=" + step.prediction->choices[step.prediction->answer]);
  EXPECT_THAT(step.text, HasSubstr("((1,1,1),(1,2))"));
  EXPECT_TRUE(solution_of(lesson, pinned).plan.strategies->of == solution_of(lesson, step, true).plan.strategies->of);
}

TEST(Lessons, MistakesAreNamed) {
  const auto refusal = [](std::string_view step) {
    return test::error_of([&] { parse_lesson(fmt::format(R"({{"title": "t", "steps": [{}]}})", step)); });
  };
  EXPECT_THAT(refusal(R"({"text": "a", "pannel": "b"})"), HasSubstr("pannel"));
  EXPECT_THAT(refusal(""), HasSubstr("needs a step"));
  EXPECT_THAT(refusal(R"({"text": "a", "panel": "Memroy"})"), HasSubstr("did you mean 'Memory'"));
  EXPECT_THAT(refusal(R"({"text": "a", "controls": ["stagse"]})"), HasSubstr("did you mean 'stages'"));
  EXPECT_THAT(refusal(R"({"text": "a", "predict": {"text": "?", "choices": ["Up", "Down"], "answer": "Left"}})"),
              HasSubstr("'Left' is none of Up and Down"));
  EXPECT_THAT(test::error_of([] { with_figures("{buble}", figures_of(Board{})); }), HasSubstr("did you mean 'bubble'"));
  EXPECT_THAT(test::error_of([] { board_of({.options = {{"forward", "1,2"}}}); }), HasSubstr("each of 4 stages"));
}

TEST(Lessons, AWholeNumberMayHaveAPoint) {
  const Lesson lesson = parse_lesson(fmt::format(
      R"({{"title": "t", "models": {{"m": {}}}, "steps": [{{"text": "", "options": {{"stages": 3.0}}}},
          {{"text": "", "model": "m", "options": {{"stages": 3.0}}}}]}})",
      test::llama_config(6)));
  EXPECT_EQ(board_of(lesson.steps[0]).stages(), 3);
  EXPECT_EQ(solution_of(lesson, lesson.steps[1]).plan.setup.stages, 3);
}

TEST(Lessons, AnyPlanCanBeSavedAsAStep) {
  const test::Scratch scratch;
  const Solution solution = open_solution({.path = scratch.write("config.json", test::llama_config(6)),
                                           .options = [](Request& request) { request.cut.layers = "1,5"; }});
  add_lesson_step(scratch / "my.lesson.json", solution, {"first"});
  add_lesson_step(scratch / "my.lesson.json", solution, {"second"});
  const Lesson lesson = read_lesson(scratch / "my.lesson.json");
  ASSERT_EQ(lesson.steps.size(), 2);
  EXPECT_EQ(solution_of(lesson, lesson.steps[1]).plan.cut.pieces, solution.plan.cut.pieces);
}

TEST(Lessons, ATeachersTaskKeepsItsBoardItsGoalsAndItsLocks) {
  const test::Scratch scratch;
  const Path path = scratch / "my.lesson.json";
  const Board board{.micro_batches = 3, .rival = "gpipe", .forward = {1, 2.5}, .backward = {2, 2}, .transfer = 0.25};
  const auto draft = [&](std::string_view most) {
    return StepDraft{"look", Task{"do", {typed_goal(figures_of(board), "bubble", "", most)}}, Strings{"order"}};
  };
  EXPECT_THAT(test::error_of([&] { draft("20"); }), HasSubstr("write 20 as 20%"));
  EXPECT_THAT(test::error_of([&] { add_lesson_step(path, board, draft("99%")); }), HasSubstr("met already"));
  add_lesson_step(path, board, draft("20 %"));
  const LessonStep step = read_lesson(path).steps.at(0);
  EXPECT_EQ(board_of(step), board);
  EXPECT_THAT(*step.controls, ElementsAre("order"));
  EXPECT_EQ(with_figures("{bubble.most}", with_goals(figures_of(board), *step.task)), "20%");
}

TEST(Locks, WhatFollowsFromAFreeControlIsFree) {
  const auto changed = [](const Strings& controls, const OptionValues& options) {
    return changed_locks({.controls = controls}, Board{}, with_options({}, options));
  };
  EXPECT_THAT(changed({"schedule"}, {{"schedule", "zb-v"}}), IsEmpty());
  EXPECT_THAT(changed({"chunks"}, {{"chunks", "3"}}), IsEmpty());
  EXPECT_THAT(changed({"stages"}, {{"stages", "6"}}), IsEmpty());
  EXPECT_THAT(changed({"placement"}, {{"placement", "v"}}), IsEmpty());
  EXPECT_THAT(changed({"placement"}, {{"placement", "v"}, {"placement", "loop"}}), IsEmpty());
  EXPECT_THAT(changed({"placement"}, {{"chunks", "3"}}), ElementsAre("schedule", "chunks"));
  EXPECT_THAT(changed({"schedule"}, {{"transfer", "1"}, {"schedule", "gpipe"}}), ElementsAre("transfer"));
  EXPECT_THAT(changed({"order"}, {{"order", "0F0,0B0"}}), ElementsAre("stages"));
}

}  // namespace
}  // namespace stagecut
