#include "core/solve/open.h"

#include "core/base/lists.h"
#include "core/graph/queries.h"
#include "core/measured/read/read_run.h"
#include "core/measured/run_file.h"
#include "core/options/options.h"
#include "core/read/read.h"
#include "core/solve/calibrate.h"
#include "core/solve/launch/open_launch.h"
#include "core/solve/plan_file.h"
#include "core/solve/settle.h"

namespace stagecut {
namespace {

constexpr std::string_view kPastedName = "pasted launch";

/// Only a regular file is looked into, since a pipe can be read just once.
std::optional<PlanFile> plan_in(const Path& path) {
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(path, ignored)) return std::nullopt;
  return within(path.string(), [&] { return parse_plan_file(FileBytes(path).view(), folder_of(path)); });
}

/// Restores a saved plan under its own request, searching again for whatever no longer suits the model, and then
/// revises it to the request that is `asked` for now. With `cuts_anew`, the saved cut and its locks give way even if
/// the options stay the same.
Solution replay(const std::shared_ptr<const Model>& model, const PlanFile& saved, const Request& asked, bool cuts_anew,
                const Progress& progress) {
  const Request request = calibrated(model, saved.request, progress);  // a typed plan may only name its run
  Frame frame = make_frame(*model, request);
  const bool same = saved.choices.fingerprint.empty() || saved.choices.fingerprint == fingerprint(*frame.graph);
  if (!saved.choices.cut && !saved.choices.strategies && frame.is_automatic()) {
    return solve(model, asked, progress);  // nothing was chosen, so nothing needs solving twice
  }
  Settled settled = recall(saved.choices, frame, request, same);
  const auto says_names_changed = [](const Problem& each) {
    return each.code == Code::StalePlan && each.severity == Severity::Warning;
  };
  const bool is_outdated = settled.cut && !same && settled.cut->origin == CutOrigin::Automatic &&
                           std::ranges::any_of(settled.cut->problems, says_names_changed);
  const bool cut_again = saved.choices.cut && (!settled.cut || is_outdated);
  const bool search_again = saved.choices.strategies && !settled.strategies;
  if (cut_again) settled.cut.reset();
  Solution solution = settle(model, request, std::move(frame), std::move(settled), progress);
  if (cuts_anew) solution.plan.cut.locked.clear();
  if (asked != saved.request || cuts_anew) solution = revise(solution, asked, {.cut = cuts_anew}, progress);
  if (!cut_again && !search_again) return solution;
  Cut cut = solution.plan.cut;
  const std::string_view what =
      cut_again && search_again ? "cut and strategies were" : (cut_again ? "cut was" : "strategies were");
  cut.problems.push_back({Severity::Warning, Code::StalePlan,
                          fmt::format("The model has changed since the plan was saved, so its {} found again.", what)});
  return with_cut(solution, std::move(cut));
}

LaunchInput launch_in(const Path& file, std::string_view bytes) {
  return {within(file.string(), [&] { return launch_source(file.filename().string(), bytes); }),
          folder_of(file) / file.filename()};
}

LaunchInput with_answers(LaunchInput input, const LaunchChoice& choice) {
  for (const auto& [name, value] : choice.answers) input.source.answers[name] = value;
  if (choice.command) input.source.command = choice.command;
  return input;
}

/// For a file that is no model. One that only may be a launch is left to the model's readers, whose errors say more.
std::optional<LaunchInput> launch_in_place_of_model(const Path& file, std::string_view bytes,
                                                    const LaunchChoice& choice) {
  constexpr size_t kStart = 4096;
  if (trim(bytes).empty() || (!is_utf16(bytes) && contains(bytes.substr(0, kStart), '\0'))) return std::nullopt;
  if (bytes.starts_with("#!") ||
      matches_any(".sh .bash .slurm .sbatch .yaml .yml .toml .log .py", file.extension().string()))
    return launch_in(file, bytes);
  try {
    LaunchInput input = launch_in(file, bytes);
    if (holds_a_launch(with_answers(input, choice))) return input;
  } catch (const Error&) {
    return std::nullopt;
  }
  return std::nullopt;
}

struct Inputs {
  std::optional<Model> model;
  std::optional<LaunchInput> launch;
};

/// The file is read only once, since it may be a pipe.
Inputs model_or_launch(const Path& path, const LaunchChoice& choice) {
  const Path file = model_file(path);
  const auto bytes = within(file.string(), [&] { return std::make_unique<FileBytes>(file); });
  try {
    return {.model = within(file.string(), [&] { return parse_model(bytes->view(), model_name(file)); })};
  } catch (const Error&) {
    std::optional<LaunchInput> launch = launch_in_place_of_model(file, bytes->view(), choice);
    if (!launch) throw;
    if (choice.is_given()) fail("{}: it is no model, and only one launch can be opened at a time", file.string());
    return {.launch = std::move(launch)};
  }
}

Inputs read_inputs(const Path& model_path, const LaunchChoice& choice, const PlanFile* saved) {
  Inputs inputs = model_path.empty() ? Inputs() : model_or_launch(model_path, choice);
  if (model_path.empty() && saved != nullptr && !saved->model_text.empty()) {
    inputs.model = within("model_text", [&] { return parse_model(saved->model_text, saved->model); });
    if (!saved->model.empty()) inputs.model->name = saved->model;
  }
  if (!choice.pasted.empty()) {
    inputs.launch = {within(kPastedName, [&] { return launch_source(std::string(kPastedName), choice.pasted); })};
  } else if (!choice.path.empty()) {
    const auto bytes = within(choice.path.string(), [&] { return std::make_unique<FileBytes>(choice.path); });
    inputs.launch = launch_in(choice.path, bytes->view());
  } else if (!inputs.launch && saved != nullptr && saved->launch) {
    inputs.launch = {*saved->launch};
  }
  if (inputs.launch) inputs.launch = with_answers(*std::move(inputs.launch), choice);
  if (!inputs.launch && (choice.command || !choice.answers.empty()))
    fail("{} is for a launch, and none is opened", choice.command ? "--launch-command" : "--set");
  return inputs;
}

/// Finds the plan, if there is one, and the path of the model.
Sources plan_and_model_path(const Opening& opening) {
  Sources sources{opening.path};
  std::optional<PlanFile> saved = plan_in(opening.path);
  if (saved && opening.takes_baseline) {
    saved = within(opening.path.string() + ": baseline",
                   [&] { return parse_plan_file(saved->baseline, folder_of(opening.path)); });
    if (!saved) fail("{}: its baseline is not a plan", opening.path.string());
  }
  if (saved && !saved->model_text.empty()) {
    sources.model_path.clear();
  } else if (saved) {
    std::error_code ignored;
    sources.model_path = saved->model.empty() ? Path() : (folder_of(opening.path) / saved->model).lexically_normal();
    if (saved->model.empty() ? !saved->launch : !std::filesystem::exists(sources.model_path, ignored)) {
      const std::string fault =
          saved->model.empty() ? "it names no model" : fmt::format("its model '{}' is not there", saved->model);
      throw ModelMissing(fmt::format("{}: {}; give the model, with this file as --plan", opening.path.string(), fault));
    }
  }
  if (!opening.plan.empty()) {
    saved = within(opening.plan.string(),
                   [&] { return parse_plan_file(FileBytes(opening.plan).view(), folder_of(opening.plan)); });
    if (!saved) fail("{}: it is not a plan, or a report with a plan in it", opening.plan.string());
  }
  if (saved) sources.saved = std::make_shared<const PlanFile>(*std::move(saved));
  return sources;
}

/// A misspelt answer would leave the launch's own value in its place.
void check_answers(const LaunchChoice& choice, const OpenedLaunch& launch) {
  for (const auto& [name, value] : choice.answers) {
    if (!launch.used_answers.contains(name))
      fail("--set {}: {} does not take such a value from outside; use an option to change its plan", name,
           launch.source.name);
  }
}

/// The request under which a measured run was made, for calibrating. A launch or a saved plan says that, so options on
/// top of it are changes to try, and are left out. There are two exceptions. An option that gives a split describes the
/// run itself, and then this returns nothing, as it does without a launch or a plan: the options say how the run went.
/// And under a launch, which seldom names its hardware, `--hardware` holds.
std::optional<Request> request_as_stated(const Opening& opening, const Sources& sources,
                                         const std::optional<LaunchInput>& launch, std::optional<Model> given_model) {
  const auto is_given = [&](const char* name) { return opening.given.contains(name); };
  if (std::ranges::any_of(std::array{"layers", "labels", "assign", "stages", "chunks", "measured-step"}, is_given))
    return std::nullopt;
  if (sources.saved) return sources.saved->request;
  if (!launch) return std::nullopt;
  const auto on_its_hardware = [&](Request& request) { request.hardware = sources.request.hardware; };
  try {
    return open_launch(*launch, std::move(given_model), {on_its_hardware, {"hardware"}}).request;
  } catch (const Error&) {
    return std::nullopt;  // the launch needs the options
  }
}

}  // namespace

std::string Opening::title() const {
  if (!path.empty()) return path.string();
  return launch.path.empty() ? std::string(kPastedName) : launch.path.string();
}

Sources find_sources(const Opening& opening, const Progress& progress) {
  Sources sources = plan_and_model_path(opening);
  const auto apply_options = [&](Request& request) {
    if (!sources.saved && !opening.usual_hardware.empty()) set_option(request, "hardware", opening.usual_hardware);
    if (opening.options) opening.options(request);
  };
  auto [model, launch] = read_inputs(sources.model_path, opening.launch, sources.saved.get());
  if (!model && !launch) fail("there is no model to open");
  if (!model) sources.model_path.clear();
  std::optional<Model> given_model = launch && !opening.measured.empty() ? model : std::nullopt;
  if (launch && !sources.saved) {
    LaunchedPlan plan = open_launch(*launch, std::move(model), {apply_options, opening.given});
    model = std::move(plan.model);
    sources.request = std::move(plan.request);
  } else {
    if (sources.saved) sources.request = sources.saved->request;
    apply_options(sources.request);
    if (launch) model = attach_launch(*launch, std::move(model), sources.request);
    if (launch && (!launch->path.empty() || !opening.launch.pasted.empty())) {
      model->problems.push_back(
          {Severity::Warning, Code::LaunchAssumed,
           "The saved plan's settings hold, and not the launch's. Export the launch to see how they differ."});
    }
  }
  if (!opening.measured.empty())
    sources.request.measured.run = {opening.measured.front().string(),
                                    run_file_text(read_run(opening.measured, progress))};
  if (sources.saved) sources.request = without_stale_calibration(sources.saved->request, std::move(sources.request));
  if (launch) check_answers(opening.launch, *model->launch);
  sources.model = std::make_shared<const Model>(*std::move(model));
  if (opening.measured.empty() || sources.request.calibration) return sources;
  if (auto stated = request_as_stated(opening, sources, launch, std::move(given_model))) {
    stated->measured = sources.request.measured;
    stated->calibration.reset();
    const Request ran = within(opening.title(), [&] { return calibrated(sources.model, *stated, progress); });
    sources.request.measured = ran.measured;
    sources.request.calibration = ran.calibration;
  }
  return sources;
}

Solution open_solution(const Opening& opening, const Progress& progress) {
  progress.report("Reading", 0);
  const Sources sources = find_sources(opening, progress);
  Solution solution = within(opening.title(), [&] {
    return sources.saved
               ? replay(sources.model, *sources.saved, sources.request, opening.given.contains("cut"), progress)
               : solve(sources.model, sources.request, progress);
  });
  solution.model_path = sources.model_path;
  solution.is_from_a_plan_file = sources.saved != nullptr;
  return solution;
}

Model reread_model(const Solution& solution) {
  Model model = read_model(solution.model_path);
  const auto& launch = solution.model->launch;
  return launch ? attach_launch({launch->source, launch->path}, std::move(model), solution.plan.request) : model;
}

std::optional<Solution> open_carried_baseline(const Path& path, const Progress& progress) {
  const std::optional<PlanFile> saved = lower(path.extension().string()) == ".svg" ? plan_in(path) : std::nullopt;
  if (!saved || saved->baseline.empty()) return std::nullopt;
  return open_solution({.path = path, .takes_baseline = true}, progress);
}

}  // namespace stagecut
