#include "core/learn/marking.h"

#include "core/base/error.h"
#include "core/base/lists.h"
#include "core/base/table_text.h"
#include "core/learn/locks.h"

namespace stagecut {
namespace {

std::vector<int> marked_steps(const Lesson& lesson) {
  std::vector<int> steps = indices(length(lesson.steps));
  std::erase_if(steps, [&](int index) { return !lesson.steps[index].task && !lesson.steps[index].prediction; });
  return steps;
}

/// Marks one step for a whole class, so that what it starts with is solved once.
class StepMarker {
 public:
  StepMarker(const Lesson& lesson, const LessonStep& step, const Progress& progress)
      : step_(step), progress_(progress) {
    if (!step.task) return;
    // Such a lesson still opens, but its marks would mean nothing.
    if (step.task->goals.empty()) fail("its task has no goal");
    for (const Task::Goal& goal : step.task->goals) {
      if (const std::string fault = goal.fault(); !fault.empty()) fail("the goal for {}: {}", goal.figure, fault);
    }
    if (step.model.empty()) {
      board_ = board_of(step);
    } else {
      solution_ = solution_of(lesson, step, false, progress);
    }
    // This throws if a goal's figure is unknown, which is the lesson's fault and must not count against the students.
    with_goals(step.model.empty() ? figures_of(board_) : figures_of(solution_), *step.task);
  }

  StepMark mark(const Answer& answer) const {
    try {
      const Strings faults = step_.task ? task_faults(answer) : prediction_faults(answer);
      if (!faults.empty()) return {Grade::Wrong, join(faults, "; ")};
      return {answer.saw_solution ? Grade::Shown : Grade::Right};
    } catch (const Error& error) {
      return {Grade::Wrong, error.what()};
    }
  }

 private:
  Strings task_faults(const Answer& answer) const {
    if (step_.model.empty()) {
      if (!answer.board) fail("the answer has no board");
      return faults_of(*step_.task, changed_locks(step_, board_, *answer.board), figures_of(*answer.board));
    }
    const Solution made = replay_answer(solution_, answer.plan, progress_);
    return faults_of(*step_.task, changed_locks(step_, solution_, made),
                     with_start(figures_of(made), figures_of(solution_)));
  }

  Strings prediction_faults(const Answer& answer) const {
    const Prediction& prediction = *step_.prediction;
    if (answer.choice == prediction.choices[prediction.answer]) return {};
    return {fmt::format("chose '{}'", answer.choice)};
  }

  const LessonStep& step_;
  const Progress& progress_;
  Board board_;
  Solution solution_;
};

/// "step 2: bubble 27% (goal: at most 20%)"
Strings remarks_on(const MarkSheet& sheet) {
  if (!sheet.error.empty()) return {printable(sheet.error)};
  Strings remarks;
  for (const auto& [index, mark] : sheet.steps) {
    if (!mark.reason.empty()) remarks.push_back(fmt::format("step {}: {}", index + 1, printable(mark.reason)));
  }
  return remarks;
}

/// The first row is the header, and the first two columns are the user's own text.
std::vector<Strings> marks_table(const Lesson& lesson, std::span<const MarkSheet> sheets) {
  const std::vector<int> steps = marked_steps(lesson);
  std::vector<Strings> rows{{"student", "file"}};
  for (const int index : steps)
    rows[0].push_back(fmt::format("{} {}", lesson.steps[index].task ? "task" : "prediction", index + 1));
  append(rows[0], Strings{"tasks done", "predictions right"});
  for (const MarkSheet& sheet : sheets) {
    Strings row{printable(sheet.student), printable(sheet.file)};
    int tasks = 0;
    int predictions = 0;
    for (const auto& [index, mark] : sheet.steps) {
      row.emplace_back(std::array{"right", "shown", "wrong", "missing"}[static_cast<int>(mark.grade)]);
      if (mark.grade != Grade::Right) continue;
      if (lesson.steps[index].task) {
        ++tasks;
      } else {
        ++predictions;
      }
    }
    if (sheet.error.empty()) append(row, std::array{std::to_string(tasks), std::to_string(predictions)});
    row.resize(rows[0].size());
    rows.push_back(std::move(row));
  }
  return rows;
}

/// Whether a spreadsheet would read the text as a formula, a number, a truth value or a date such as "May 5".
bool is_converted_by_spreadsheets(std::string_view text) {
  const std::string plain = lower(trim(text));
  if (plain.empty()) return false;
  const bool starts_with_a_month = matches_any("jan feb mar apr may jun jul aug sep oct nov dec", plain.substr(0, 3));
  return plain.find_first_of("=+-@.0123456789") == 0 || plain == "true" || plain == "false" ||
         (starts_with_a_month && is_digit(plain.back()));
}

std::string spreadsheet_text(std::string_view text) {
  return fmt::format("\"{}{}\"", is_converted_by_spreadsheets(text) ? "'" : "", replace_all(text, "\"", "\"\""));
}

}  // namespace

std::vector<MarkSheet> mark_answers(const Lesson& lesson, std::span<const Path> files, const Progress& progress) {
  std::map<int, StepMarker> markers;
  for (const int index : marked_steps(lesson))
    within(fmt::format("step {}", index + 1),
           [&] { markers.try_emplace(index, lesson, lesson.steps[index], progress); });
  if (markers.empty()) fail("'{}' has no task and no prediction to mark", lesson.title);
  return mapped(files, [&](const Path& file) {
    MarkSheet sheet{.file = file.string()};
    try {
      const Answers answers = read_answers(file, lesson);
      sheet.student = answers.student;
      for (const auto& [index, marker] : markers)
        sheet.steps[index] = answers.steps.contains(index) ? marker.mark(answers.steps.at(index)) : StepMark{};
    } catch (const Error& error) {
      sheet.error = error.what();
    }
    return sheet;
  });
}

std::string marks_text(const Lesson& lesson, std::span<const MarkSheet> sheets) {
  const std::vector<Strings> rows = marks_table(lesson, sheets);
  std::string remarks;
  for (const MarkSheet& sheet : sheets) {
    const std::string who =
        sheet.error.empty() ? printable(sheet.student.empty() ? sheet.file : sheet.student) + ", " : "Not marked: ";
    for (const std::string& remark : remarks_on(sheet)) remarks += who + remark + '\n';
  }
  return fmt::format("{}\n\n{}{}{}", printable(lesson.title),
                     format_table(rows, std::string(rows[0].size() - 2, 'l') + "rr"), remarks.empty() ? "" : "\n",
                     remarks);
}

std::string marks_csv(const Lesson& lesson, std::span<const MarkSheet> sheets) {
  std::vector<Strings> rows = marks_table(lesson, sheets);
  std::string csv = join(rows[0], ",") + ",remarks\r\n";
  for (int i = 0; i < length(sheets); ++i) {
    Strings& row = rows[i + 1];
    for (const int column : {0, 1}) row[column] = spreadsheet_text(row[column]);
    row.push_back(spreadsheet_text(join(remarks_on(sheets[i]), ". ")));
    csv += join(row, ",") + "\r\n";
  }
  return csv;
}

}  // namespace stagecut
