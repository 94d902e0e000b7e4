#include "core/learn/lesson.h"

#include "core/graph/queries.h"
#include "core/solve/open.h"
#include "tests/support/helpers.h"
#include "tests/support/scenes.h"

namespace stagecut {
namespace {

using testing::HasSubstr;

Figures figures_at(const Lesson& lesson, const LessonStep& step, bool solved) {
  return step.model.empty() ? figures_of(board_of(step, solved)) : figures_of(solution_of(lesson, step, solved));
}

TEST(Lessons, EveryTaskStartsOpenAndCanBeSolved) {
  const std::vector<Lesson> lessons = built_in_lessons();
  ASSERT_EQ(lessons.size(), 8);
  for (const Lesson& lesson : lessons) {
    for (const LessonStep& step : lesson.steps) {
      if (!step.task) continue;
      EXPECT_FALSE(is_done(*step.task, figures_at(lesson, step, false))) << step.task->text;
      EXPECT_TRUE(is_done(*step.task, figures_at(lesson, step, true))) << step.task->text;
    }
  }
}

TEST(Lessons, EveryNumberInTheTextComesFromTheAnalysis) {
  for (const Lesson& lesson : built_in_lessons()) {
    for (const LessonStep& step : lesson.steps) {
      const std::string text = step.text + " " + (step.task ? step.task->text : "");
      EXPECT_TRUE(std::ranges::none_of(replace_all(text, "p − 1", "the formula"), is_digit)) << text;
      EXPECT_THAT(with_figures(text, with_goals(figures_at(lesson, step, false), step.task.value_or(Task{}))),
                  testing::Not(HasSubstr("{")));
      EXPECT_NE(step.point, Sight::Nothing) << text;
      if (step.select.empty()) continue;
      EXPECT_FALSE(match_nodes(*solution_of(lesson, step).graph, step.select).empty());
    }
  }
}

TEST(Lessons, MistakesAreNamed) {
  EXPECT_THAT(test::error_of([] { parse_lesson(R"({"title": "t", "steps": [{"text": "a", "pannel": "b"}]})"); }),
              HasSubstr("pannel"));
  EXPECT_THAT(test::error_of([] { parse_lesson(R"({"title": "t", "steps": []})"); }), HasSubstr("needs a step"));
  EXPECT_THAT(test::error_of([] { parse_lesson(R"({"title": "t", "steps": [{"text": "a", "panel": "Memroy"}]})"); }),
              HasSubstr("did you mean 'Memory'"));
  EXPECT_THAT(test::error_of([] { with_figures("{buble}", figures_of(Board{})); }), HasSubstr("did you mean 'bubble'"));
  EXPECT_THAT(test::error_of([] { board_of({.options = {{"forward", "1,2"}}}); }), HasSubstr("each of 4 stages"));
}

TEST(Lessons, AnyPlanCanBeSavedAsAStep) {
  const test::Scratch scratch;
  const Solution solution = open_solution({.path = scratch.write("config.json", test::llama_config(6)),
                                           .options = [](Request& request) { request.cut.layers = "1,5"; }});
  add_lesson_step(scratch / "my.lesson.json", solution, "first");
  add_lesson_step(scratch / "my.lesson.json", solution, "second");
  const Lesson lesson = read_lesson(scratch / "my.lesson.json");
  ASSERT_EQ(lesson.steps.size(), 2);
  EXPECT_EQ(solution_of(lesson, lesson.steps[1]).plan.cut.pieces, solution.plan.cut.pieces);
}

TEST(Lessons, TheWhiteboardCanBeSavedAsAStep) {
  const test::Scratch scratch;
  const Board board{
      .micro_batches = 3, .rival = ScheduleKind::GPipe, .forward = {1, 2.5}, .backward = {2, 2}, .transfer = 0.25};
  add_lesson_step(scratch / "my.lesson.json", board, "look");
  EXPECT_EQ(board_of(read_lesson(scratch / "my.lesson.json").steps.at(0)), board);
}

TEST(Lessons, ATaskStatesItsGoalInTheFiguresUnit) {
  EXPECT_EQ(with_figures("{bubble.most}", with_goals(figures_of(Board{}), {.goals = {{"bubble", 0, 0.2}}})), "20%");
}

TEST(Board, GPipeAndOneFOneBTakeTheSameTimeAndDifferentMemory) {
  const Figures figures = figures_of(Board{.schedule = ScheduleKind::GPipe, .rival = ScheduleKind::OneFOneB});
  EXPECT_EQ(with_figures("{step} {rival_step} {held} {rival_held}", figures), "33 33 8 4");
  EXPECT_NEAR(figures.at("bubble").value, figures.at("formula").value, 1e-12);
  EXPECT_EQ(in_flight_at(run_board({}, ScheduleKind::GPipe).stages[StageId{0}], 2.5), 3);
}

}  // namespace
}  // namespace stagecut
