#include "core/learn/lesson.h"

#include <nlohmann/json.hpp>

#include "core/base/embedded.h"
#include "core/base/json.h"
#include "core/base/lists.h"
#include "core/options/options.h"
#include "core/read/read.h"
#include "core/solve/open.h"

namespace stagecut {
namespace {

OptionValues parse_settings(const std::optional<Field>& field) {
  OptionValues settings;
  if (!field) return settings;
  for (const auto& [name, value] : field->members()) {
    for (const Field& item : value.is_list() ? value.items() : std::vector{value})
      settings.emplace_back(name, item.is_flag() ? item.dump() : item.text());
  }
  // Lists of times need the number of stages.
  std::ranges::stable_partition(settings, [](const auto& setting) { return setting.first == "stages"; });
  return settings;
}

Task parse_task(const Field& field) {
  field.allow_only({"text", "goal", "solution"});
  Task task{.text = field.at("text").text(), .solution = parse_settings(field.find("solution"))};
  for (const auto& [figure, range] : field.at("goal").members()) {
    const std::vector<Field> ends = range.items();
    if (ends.size() != 2) range.reject("expected the least and the most value");
    task.goals.push_back({figure, ends[0].real(), ends[1].real()});
  }
  return task;
}

/// The position of the field's text among `names`, whatever its case.
int parse_name(const Field& field, const Strings& names) {
  const int index = index_of(mapped(names, lower), lower(field.text()));
  if (index < 0)
    field.reject(
        fmt::format("'{}' is none of {}{}", field.text(), listed(names, 10), did_you_mean(field.text(), names)));
  return index;
}

LessonStep parse_step(const Field& field) {
  field.allow_only({"text", "model", "options", "panel", "select", "point", "task"});
  LessonStep step{.text = field.at("text").text(),
                  .model = field.text_or("model", ""),
                  .options = parse_settings(field.find("options")),
                  .select = field.text_or("select", "")};
  if (const auto panel = field.find("panel")) {
    const Strings panels{"Timeline", "Memory", "Transfers", "Collectives", "Rank program",
                         "Problems", "Plans",  "Inspector", "Settings"};
    step.panel = panels[parse_name(*panel, panels)];
  }
  if (const auto point = field.find("point")) {
    step.point = static_cast<Sight>(parse_name(*point, {"nothing", "stages", "micro-batches", "schedule", "transfer",
                                                        "play", "bars", "timeline", "graph", "inspector"}));
  }
  if (const auto task = field.find("task")) step.task = parse_task(*task);
  return step;
}

OptionValues settings_of(const LessonStep& step, bool solved) {
  OptionValues settings = step.options;
  if (solved && step.task) append(settings, step.task->solution);
  return settings;
}

std::string stem_of(const Path& lesson) {
  return replace_all(lesson.stem().string(), ".lesson", "");
}

/// A lesson's JSON as it was written, or that of a new one.
nlohmann::ordered_json lesson_to_extend(const Path& path) {
  std::error_code ignored;
  if (!std::filesystem::exists(path, ignored))
    return {{"format", "stagecut-lesson"}, {"version", 1}, {"title", stem_of(path)}};
  read_lesson(path);
  auto root = nlohmann::ordered_json::parse(read_text(path), nullptr, false);
  if (root.is_discarded())
    fail("{}: its comments or trailing commas would be lost; add the step by hand", path.string());
  return root;
}

}  // namespace

Lesson parse_lesson(std::string text, const Path& folder) {
  const Field root = Field::parse(std::move(text));
  root.check_format("stagecut-lesson", 1);
  root.allow_only({"format", "version", "title", "models", "steps"});
  Lesson lesson{
      .title = root.at("title").text(), .folder = folder, .steps = mapped(root.at("steps").items(), parse_step)};
  if (lesson.steps.empty()) root.at("steps").reject("a lesson needs a step");
  if (const auto models = root.find("models")) {
    for (const auto& [name, model] : models->members()) lesson.models[name] = model.dump();
  }
  return lesson;
}

Lesson read_lesson(const Path& path) {
  const std::string text = read_text(path);
  return within(path.string(), [&] { return parse_lesson(text, path.parent_path()); });
}

std::vector<Lesson> built_in_lessons() {
  std::vector<Lesson> lessons;
  for (const EmbeddedFile& file : embedded_files()) {
    if (file.name.starts_with("lessons/")) lessons.push_back(parse_lesson(std::string(file.text)));
  }
  return lessons;
}

Board board_of(const LessonStep& step, bool solved) {
  Board board;
  for (const auto& [name, value] : settings_of(step, solved)) set_board_option(board, name, value);
  return board;
}

Solution solution_of(const Lesson& lesson, const LessonStep& step, bool solved, const Progress& progress) {
  const auto options = [&](Request& request) {
    for (const auto& [name, value] : settings_of(step, solved)) set_option(request, name, value);
  };
  const auto own = lesson.models.find(step.model);
  if (own == lesson.models.end())
    return open_solution({.path = lesson.folder / step.model, .options = options}, progress);
  Request request;
  options(request);
  return solve(std::make_shared<Model>(parse_model(own->second, own->first)), request, progress);
}

void add_lesson_step(const Path& path, const Solution& solution, const std::string& text) {
  with_figures(text, figures_of(solution));  // refuses a figure that there is not
  nlohmann::ordered_json root = lesson_to_extend(path);
  std::error_code ignored;
  Path plan;
  for (size_t number = root["steps"].size() + 1; plan.empty() || std::filesystem::exists(plan, ignored); ++number) {
    plan = path.parent_path() / fmt::format("{}-{}.plan.json", stem_of(path), number);
  }
  save_plan(solution, plan);
  root["steps"].push_back({{"text", text}, {"model", plan.filename().string()}});
  write_file(path, to_text(root));
}

void add_lesson_step(const Path& path, const Board& board, const std::string& text) {
  with_figures(text, figures_of(board));
  nlohmann::ordered_json root = lesson_to_extend(path);
  nlohmann::ordered_json options;
  for (const auto& [name, value] : board_options(board)) options[name] = value;
  root["steps"].push_back({{"text", text}, {"options", options}});
  write_file(path, to_text(root));
}

}  // namespace stagecut
