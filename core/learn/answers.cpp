#include "core/learn/answers.h"

#include <nlohmann/json.hpp>

#include "core/base/error.h"
#include "core/base/lists.h"
#include "core/graph/queries.h"
#include "core/solve/plan_file.h"
#include "core/solve/settle.h"

namespace stagecut {
namespace {

constexpr std::string_view kAnswersFormat = "stagecut-answers";

/// A plan file may name other files, which would be read on the teacher's machine. An answer must carry them.
void check_names_no_file(const Field& plan) {
  const auto options = plan.find("options");
  const auto attachments = plan.find("attachments");
  if (!options) return;
  for (const auto& [key, value] : options->members()) {
    const Option& option = find_option(replace_all(key, "_", "-"));
    if (option.kind != OptionKind::File || (attachments && attachments->find(option.name))) continue;
    for (const std::string names = lower(value.text()); const std::string_view name : split(names, ',')) {
      if (!contains(option.choices, trim(name))) value.reject("an answer cannot name a file that it does not carry");
    }
  }
}

Answer parse_answer(const Field& field) {
  field.allow_only({"step", "board", "plan", "choice", "saw_solution"});
  Answer answer{.choice = field.text_or("choice", ""), .saw_solution = field.flag_or("saw_solution", false)};
  if (const auto board = field.find("board")) answer.board = with_options({}, parse_options(board));
  if (const auto plan = field.find("plan")) {
    check_names_no_file(*plan);
    answer.plan = plan->dump();
  }
  return answer;
}

}  // namespace

std::string answer_plan(const Solution& solution) {
  return plan_file_text({"", solution.plan.request, name_choices(*solution.graph, solution.plan)});
}

Solution replay_answer(const Solution& start, const std::string& plan, const Progress& progress) {
  const std::optional<PlanFile> saved = parse_plan_file(plan, {});
  if (!saved) fail("the answer is not a plan");
  Frame frame = make_frame(*start.model, saved->request, start.frame.get());
  const bool same = saved->choices.fingerprint == fingerprint(*frame.graph);
  Settled settled = recall(saved->choices, frame, saved->request, same);
  Solution solution = settle(start.model, saved->request, std::move(frame), std::move(settled), progress);
  solution.model_path = start.model_path;
  return solution;
}

std::string answers_text(const Answers& answers) {
  auto steps = nlohmann::ordered_json::array();
  for (const auto& [index, answer] : answers.steps) {
    nlohmann::ordered_json step{{"step", index + 1}};
    if (answer.saw_solution) step["saw_solution"] = true;
    if (!answer.choice.empty()) step["choice"] = answer.choice;
    if (answer.board) step["board"] = board_json(*answer.board);
    if (!answer.plan.empty()) step["plan"] = nlohmann::ordered_json::parse(answer.plan);
    steps.push_back(std::move(step));
  }
  return to_text({{"format", kAnswersFormat},
                  {"version", 1},
                  {"lesson", answers.lesson},
                  {"student", answers.student},
                  {"answers", steps}});
}

Answers parse_answers(std::string text) {
  constexpr int kMostSteps = 100'000;
  const Field root = Field::parse(std::move(text));
  root.check_format(kAnswersFormat, 1);
  root.allow_only({"format", "version", "lesson", "student", "answers"});
  Answers answers{.lesson = root.at("lesson").text(), .student = root.text_or("student", "")};
  for (const Field& item : root.at("answers").items()) {
    const int number = static_cast<int>(item.at("step").integer(1, kMostSteps));
    if (!answers.steps.emplace(number - 1, parse_answer(item)).second)
      item.reject(fmt::format("step {} is answered twice", number));
  }
  return answers;
}

Answers read_answers(const Path& path, const Lesson& lesson) {
  const std::string text = read_text(path);
  return within(path.string(), [&] {
    Answers answers = parse_answers(text);
    if (answers.lesson != lesson.title) fail("it answers '{}', not '{}'", answers.lesson, lesson.title);
    if (!answers.steps.empty() && answers.steps.rbegin()->first >= length(lesson.steps))
      fail("it answers step {}, and the lesson has {}", answers.steps.rbegin()->first + 1,
           counted(length(lesson.steps), "step"));
    return answers;
  });
}

}  // namespace stagecut
