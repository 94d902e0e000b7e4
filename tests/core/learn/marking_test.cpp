#include "core/learn/marking.h"

#include "core/base/lists.h"
#include "core/learn/locks.h"
#include "core/solve/own_order.h"
#include "tests/support/helpers.h"
#include "tests/support/scenes.h"

namespace stagecut {
namespace {

using testing::AllOf;
using testing::HasSubstr;

class Marking : public testing::Test {
 protected:
  Path hand_in(const std::string& student, std::map<int, Answer> steps) {
    return scratch.write(fmt::format("{}.answers.json", ++files),
                         answers_text({lesson.title, student, std::move(steps)}));
  }

  Answer board_with(const OptionValues& options) const {
    return {.board = with_options(board_of(lesson.steps[0]), options)};
  }

  Answer plan_with(const OptionValues& options) const {
    LessonStep step = lesson.steps[1];
    append(step.options, options);
    return {.plan = answer_plan(solution_of(lesson, step))};
  }

  const Lesson lesson =
      parse_lesson(R"({"title": "Week 3", "models": {"m": )" + test::llama_config(8) + R"(}, "steps": [
    {"text": "", "options": {"micro-batches": 4}, "controls": ["micro-batches"],
     "task": {"text": "", "goal": {"bubble": {"most": 0.2}}}},
    {"text": "", "model": "m", "options": {"layers": "7,1", "micro-batches": 4}, "controls": ["cut"],
     "task": {"text": "", "goal": {"imbalance": {"most": 0.25}}}},
    {"text": "", "predict": {"text": "", "choices": ["Up", "Down"], "answer": "Down"}}]})");
  test::Scratch scratch;
  int files = 0;
};

TEST_F(Marking, AnswersAreCheckedAgainByTheEngine) {
  Answer helped = board_with({{"micro-batches", "16"}});
  helped.saw_solution = true;
  const std::vector<Path> paths{
      hand_in(
          "Good",
          {{0, board_with({{"micro-batches", "12"}})}, {1, plan_with({{"layers", "4,4"}})}, {2, {.choice = "Down"}}}),
      hand_in("Lazy", {{0, board_with({{"stages", "1"}})}, {1, plan_with({{"layers", "8"}})}, {2, {.choice = "Up"}}}),
      hand_in("Short", {{0, board_with({{"micro-batches", "11"}})}}), hand_in("Helped", {{0, helped}}),
      scratch.write("torn.answers.json", "{")};
  const std::vector<MarkSheet> sheets = mark_answers(lesson, paths);
  EXPECT_THAT(marks_csv(lesson, sheets),
              AllOf(HasSubstr(",right,right,right,2,1,"), HasSubstr(",wrong,wrong,wrong,0,0,"),
                    HasSubstr(",wrong,missing,missing,0,0,"), HasSubstr(",shown,missing,missing,0,0,")));
  EXPECT_THAT(marks_text(lesson, sheets),
              AllOf(HasSubstr("Lazy, step 1: stages is locked"), HasSubstr("Lazy, step 2: stages is locked"),
                    HasSubstr("Short, step 1: bubble 21% (goal: at most 20%)"), HasSubstr("Not marked: ")));
}

TEST_F(Marking, APlanWithOtherHardwareOrSizesIsWrong) {
  for (const auto& [name, value] : OptionValues{{"hardware", "h100"}, {"dim", "sequence=8"}, {"schedule", "gpipe"}}) {
    const std::vector paths{hand_in("", {{1, plan_with({{"layers", "4,4"}, {name, value}})}})};
    EXPECT_THAT(mark_answers(lesson, paths)[0].steps.at(1).reason, HasSubstr(name + " is locked"));
  }
}

TEST_F(Marking, APlanThatGainedAnErrorIsWrong) {
  LessonStep step = lesson.steps[1];
  step.options = {{"stages", "2"}, {"micro-batches", "4"}};
  for (const int layer : {0, 1, 2, 3, 4, 5, 6, 7})
    step.options.emplace_back("assign", fmt::format("model.layers.{}={}", layer, layer % 2));
  const std::vector paths{hand_in("", {{1, {.plan = answer_plan(solution_of(lesson, step))}}})};
  EXPECT_THAT(mark_answers(lesson, paths)[0].steps.at(1).reason, HasSubstr("an error that it did not start with"));
}

TEST_F(Marking, AnOrderMayBeEditedOnThePlacementOfAFreeSchedule) {
  LessonStep step = lesson.steps[1];
  step.options = {{"stages", "2"}, {"micro-batches", "4"}};
  const Solution start = solution_of(lesson, step);
  step.options.emplace_back("schedule", "zb-v");
  const Solution in_a_v = solution_of(lesson, step);
  Request request = in_a_v.plan.request;
  state_order(request, *in_a_v.plan.setup.schedule);
  const Solution edited = revise(in_a_v, request);
  EXPECT_THAT(changed_locks({.controls = Strings{"schedule", "order"}}, start, edited), testing::IsEmpty());
  EXPECT_THAT(changed_locks({.controls = Strings{"order"}}, start, edited), testing::Contains("schedule-file"));
}

TEST_F(Marking, NamesStayText) {
  for (const std::string name : {"TRUE", "May 5"})
    EXPECT_THAT(marks_csv(lesson, mark_answers(lesson, std::vector{hand_in(name, {})})), HasSubstr("\"'" + name));
  const std::vector paths{hand_in("=1+1", {}), hand_in("007", {}), hand_in("a,\"b\"\nc", {})};
  EXPECT_THAT(marks_csv(lesson, mark_answers(lesson, paths)),
              AllOf(HasSubstr("\n\"'=1+1\","), HasSubstr("\n\"'007\","), HasSubstr("\n\"a,\"\"b\"\"\uFFFDc\",")));
}

TEST_F(Marking, AGoalThatPassesOrFailsEveryoneIsRefused) {
  for (const auto& [goal, cause] : {std::pair{R"("bubble": {"most": 20})", "20% is 0.2"},
                                    {R"("step": {})", "its most, or both"},
                                    {R"("step": [5, 1])", "more than its most"},
                                    {"", "no goal"}}) {
    const Lesson odd = parse_lesson(
        fmt::format(R"({{"title": "t", "steps": [{{"text": "a", "task": {{"text": "b", "goal": {{{}}}}}}}]}})", goal));
    EXPECT_THAT(test::error_of([&] { mark_answers(odd, {}); }), HasSubstr(cause));
  }
}

TEST_F(Marking, AnswersThatDoNotBelongAreNamed) {
  const auto refusal = [&](std::string_view text) {
    return mark_answers(lesson, std::vector{scratch.write("a.json", text)})[0].error;
  };
  EXPECT_THAT(refusal(R"({"lesson": "Week 2", "answers": []})"), HasSubstr("it answers 'Week 2', not 'Week 3'"));
  EXPECT_THAT(refusal(R"({"lesson": "Week 3", "answers": [{"step": 9}]})"), HasSubstr("the lesson has 3 steps"));
  EXPECT_THAT(refusal(R"({"lesson": "Week 3", "answers": [{"step": 1}, {"step": 1}]})"), HasSubstr("twice"));
  EXPECT_THAT(refusal(R"({"lesson": "Week 3", "answers": [{"step": 2, "plan": {"options": {"times": "t.csv"}}}]})"),
              HasSubstr("cannot name a file"));
}

}  // namespace
}  // namespace stagecut
