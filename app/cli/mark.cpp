#include <CLI/CLI.hpp>

#include "app/cli/command.h"
#include "core/base/lists.h"
#include "core/learn/marking.h"

namespace stagecut {
namespace {

/// A file, or else the number of a built-in lesson.
Lesson lesson_named(const std::string& name) {
  std::error_code ignored;
  if (!is_number(name) || std::filesystem::exists(name, ignored)) return read_lesson(name);
  const std::vector<Lesson> lessons = built_in_lessons();
  const int64_t number = parse_integer(name).value_or(0);
  if (number < 1 || number > length(lessons)) fail("the built-in lessons are 1 to {}, not {}", lessons.size(), name);
  return lessons[number - 1];
}

}  // namespace

Command mark_command(CLI::App& program) {
  CLI::App& app =
      *program.add_subcommand("mark", "Checks students' answers to a lesson again, and prints their marks.");
  const auto name = std::make_shared<std::string>();
  const auto files = std::make_shared<Strings>();
  app.add_option("LESSON", *name, "A *.lesson.json, or the number of a built-in lesson.")->type_name("")->required();
  app.add_option("ANSWERS", *files, "The *.answers.json files that the students saved.")->type_name("")->required();
  const CLI::Option* csv = app.add_flag("--csv")->description("Prints CSV for a spreadsheet.");
  app.footer(
      "Examples:\n"
      "  stagecut-cli mark week3.lesson.json handed-in/*.answers.json\n"
      "  stagecut-cli mark 9 handed-in/*.answers.json --csv > marks.csv");
  return {&app, [=] {
            const Lesson lesson = lesson_named(*name);
            const std::vector<MarkSheet> sheets =
                mark_answers(lesson, std::vector<Path>(files->begin(), files->end()), terminal_progress());
            print(csv->count() > 0 ? marks_csv(lesson, sheets) : marks_text(lesson, sheets));
            const auto unmarked =
                std::ranges::count_if(sheets, [](const MarkSheet& sheet) { return !sheet.error.empty(); });
            if (unmarked > 0) fail("{} could not be marked; the remarks say why", counted(unmarked, "file"));
            return Status::Fine;
          }};
}

}  // namespace stagecut
