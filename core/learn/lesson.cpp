#include "core/learn/lesson.h"

#include <cmath>

#include "core/base/embedded.h"
#include "core/base/json.h"
#include "core/base/lists.h"
#include "core/read/read.h"
#include "core/solve/open.h"

namespace stagecut {
namespace {

/// The position of the field's text among `names`, whatever its case.
int parse_name(const Field& field, const Strings& names) {
  const int index = index_of(mapped(names, lower), lower(trim(field.text())));
  if (index < 0)
    field.reject(
        fmt::format("'{}' is none of {}{}", field.text(), listed(names, 12), did_you_mean(field.text(), names)));
  return index;
}

Sight parse_sight(const Field& field) {
  return static_cast<Sight>(parse_name(field, {"nothing", "stages", "micro-batches", "schedule", "transfer", "play",
                                               "bars", "timeline", "graph", "inspector", "machine", "controls"}));
}

Task::Goal parse_goal(const std::string& figure, const Field& range) {
  Task::Goal goal{figure, -HUGE_VAL, HUGE_VAL};
  if (range.is_object()) {
    range.allow_only({"least", "most"});
    if (const auto least = range.find("least")) goal.least = least->real();
    if (const auto most = range.find("most")) goal.most = most->real();
    return goal;
  }
  const std::vector<Field> ends = range.items();
  if (ends.size() != 2) range.reject("expected the least and the most value");
  return {figure, ends[0].real(), ends[1].real()};
}

Task parse_task(const Field& field) {
  field.allow_only({"text", "goal", "solution", "why"});
  Task task{.text = field.at("text").text(),
            .solution = parse_options(field.find("solution")),
            .why = field.text_or("why", "")};
  for (const auto& [figure, range] : field.at("goal").members()) task.goals.push_back(parse_goal(figure, range));
  return task;
}

Prediction parse_prediction(const Field& field) {
  constexpr int kMostChoices = 6;
  field.allow_only({"text", "choices", "answer", "reveal", "why"});
  const Strings choices = mapped(field.at("choices").items(), [](const Field& choice) { return choice.text(); });
  if (choices.size() < 2 || choices.size() > kMostChoices)
    field.at("choices").reject(fmt::format("a prediction has from 2 to {} choices", kMostChoices));
  return {.text = field.at("text").text(),
          .choices = choices,
          .answer = parse_name(field.at("answer"), choices),
          .reveal = parse_options(field.find("reveal")),
          .why = field.text_or("why", "")};
}

LessonStep parse_step(const Field& field) {
  field.allow_only({"text", "model", "options", "controls", "show", "panel", "select", "point", "task", "predict"});
  LessonStep step{.text = field.at("text").text(),
                  .model = field.text_or("model", ""),
                  .options = parse_options(field.find("options")),
                  .select = field.text_or("select", "")};
  if (const auto controls = field.find("controls")) {
    const Strings names = control_names(!step.model.empty());
    step.controls = mapped(controls->items(), [&](const Field& item) { return names[parse_name(item, names)]; });
  }
  if (const auto show = field.find("show")) {
    step.show = mapped(show->items(), [](const Field& item) {
      parse_name(item, {"bars", "machine", "inspector"});  // rejects the sights that cannot be hidden
      return parse_sight(item);
    });
  }
  if (const auto panel = field.find("panel")) {
    const Strings panels{"Timeline", "Memory", "Transfers", "Collectives", "Rank program",
                         "Problems", "Plans",  "Inspector", "Settings"};
    step.panel = panels[parse_name(*panel, panels)];
  }
  if (const auto point = field.find("point")) step.point = parse_sight(*point);
  if (const auto task = field.find("task")) step.task = parse_task(*task);
  if (const auto prediction = field.find("predict")) step.prediction = parse_prediction(*prediction);
  if (step.task && step.prediction) field.reject("a step has a task or a prediction, not both");
  return step;
}

std::map<std::string, std::string> parse_inline_files(const std::optional<Field>& field) {
  std::map<std::string, std::string> texts;
  if (!field) return texts;
  for (const auto& [name, file] : field->members()) texts[name] = file.dump();
  return texts;
}

}  // namespace

std::string Task::Goal::fault() const {
  if (least == -HUGE_VAL && most == HUGE_VAL) return "give its least value, its most, or both";
  if (least > most) return "its least value is more than its most";
  const bool is_share = matches_any("*bubble *formula", figure);
  if (is_share && (least > 1 || (least <= 0 && most > 1))) return "it is a share of at most 1, so 20% is 0.2";
  return "";
}

bool LessonStep::allows(std::string_view control) const {
  return !controls || contains(*controls, control);
}

bool LessonStep::shows(Sight sight) const {
  return !show || contains(*show, sight);
}

OptionValues LessonStep::outcome() const {
  if (task) return task->solution;
  return prediction ? prediction->reveal : OptionValues();
}

Lesson parse_lesson(std::string text, const Path& folder) {
  const Field root = Field::parse(std::move(text));
  root.check_format(kLessonFormat, kLessonVersion);
  root.allow_only({"format", "version", "title", "models", "runs", "steps"});
  Lesson lesson{.title = root.at("title").text(),
                .folder = folder,
                .models = parse_inline_files(root.find("models")),
                .runs = parse_inline_files(root.find("runs")),
                .steps = mapped(root.at("steps").items(), parse_step)};
  if (lesson.steps.empty()) root.at("steps").reject("a lesson needs a step");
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

Strings control_names(bool on_model) {
  if (!on_model) return board_option_names();
  Strings names{"shards", "order"};
  for (const Option& option : plan_options()) names.push_back(option.name);
  return names;
}

Board board_of(const LessonStep& step, bool solved) {
  return with_options(with_options({}, step.options), solved ? step.outcome() : OptionValues());
}

Solution solution_of(const Lesson& lesson, const LessonStep& step, bool solved, const Progress& progress) {
  OptionValues values = step.options;
  if (solved) append(values, step.outcome());
  const auto options = [&](Request& request) {
    for (const auto& [name, value] : values) {
      if (name == "measured" && lesson.runs.contains(value)) {
        request.measured.run = {value, lesson.runs.at(value)};
      } else {
        set_option(request, name, value);
      }
    }
  };
  const auto own = lesson.models.find(step.model);
  if (own == lesson.models.end())
    return open_solution({.path = lesson.folder / step.model, .options = options}, progress);
  Request request;
  options(request);
  return solve(std::make_shared<Model>(parse_model(own->second, own->first)), request, progress);
}

Figures with_goals(Figures figures, const Task& task) {
  for (const Task::Goal& goal : task.goals) {
    const auto format = figure_named(figures, goal.figure).format;
    if (std::isfinite(goal.least)) figures[goal.figure + ".least"] = {goal.least, format};
    if (std::isfinite(goal.most)) figures[goal.figure + ".most"] = {goal.most, format};
  }
  return figures;
}

Strings missed_goals(const Task& task, const Figures& figures) {
  if (const auto hangs = figures.find("hangs"); hangs != figures.end() && hangs->second.value > 0)
    return {"the schedule hangs"};
  Strings missed;
  if (figures.contains("errors.before") && figures.at("errors").value > figures.at("errors.before").value)
    missed.emplace_back("the plan has an error that it did not start with");
  for (const Task::Goal& goal : task.goals) {
    const Figure& figure = figure_named(figures, goal.figure);
    const double rounding = 1e-9 * std::max(1e-3, std::abs(figure.value));
    const bool is_low = figure.value < goal.least - rounding;
    if (!is_low && figure.value <= goal.most + rounding) continue;
    missed.push_back(fmt::format("{} {} (goal: at {} {})", replace_all(goal.figure, "_", " "), figure.text(),
                                 is_low ? "least" : "most", figure.format(is_low ? goal.least : goal.most)));
  }
  return missed;
}

bool is_done(const Task& task, const Figures& figures) {
  return missed_goals(task, figures).empty();
}

}  // namespace stagecut
