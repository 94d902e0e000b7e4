#include "core/solve/open.h"

#include "core/graph/queries.h"
#include "core/options/options.h"
#include "core/read/read.h"
#include "core/solve/overwrite.h"
#include "core/solve/plan_file.h"
#include "core/solve/settle.h"

namespace stagecut {
namespace {

Path folder_of(const Path& file) {
  std::error_code ignored;
  return std::filesystem::weakly_canonical(std::filesystem::absolute(file, ignored), ignored).parent_path();
}

/// Only a regular file is looked into, since a pipe can be read just once.
std::optional<PlanFile> plan_in(const Path& path) {
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(path, ignored)) return std::nullopt;
  return within(path.string(), [&] { return parse_plan_file(FileBytes(path).view(), folder_of(path)); });
}

Solution replay(const std::shared_ptr<const Model>& model, const PlanFile& saved, const Request& asked,
                const Progress& progress) {
  Frame frame = make_frame(*model, saved.request);
  const bool same = saved.choices.fingerprint.empty() || saved.choices.fingerprint == fingerprint(*frame.graph);
  if (!saved.choices.cut && !saved.choices.strategies && frame.is_automatic()) {
    frame = make_frame(*model, asked, &frame);  // nothing was chosen, so nothing needs solving twice
    return settle(model, asked, std::move(frame), {}, progress);
  }
  Settled settled = recall(saved.choices, frame, saved.request, same);
  const bool cut_again =
      saved.choices.cut &&
      (!settled.cut || (!same && settled.cut->origin == CutOrigin::Automatic && !settled.cut->problems.empty()));
  const bool search_again = saved.choices.strategies && !settled.strategies;
  if (cut_again) settled.cut.reset();
  Solution solution = settle(model, saved.request, std::move(frame), std::move(settled), progress);
  if (asked != saved.request) solution = revise(solution, asked, {}, progress);
  if (!cut_again && !search_again) return solution;
  Cut cut = solution.plan.cut;
  const std::string_view what =
      cut_again && search_again ? "cut and strategies were" : (cut_again ? "cut was" : "strategies were");
  cut.problems.push_back({Severity::Warning, Code::StalePlan,
                          fmt::format("The model has changed since the plan was saved, so its {} found again.", what)});
  return with_cut(solution, std::move(cut));
}

}  // namespace

Sources find_sources(const Opening& opening) {
  Sources sources{opening.path};
  std::optional<PlanFile> saved = plan_in(opening.path);
  if (saved) {
    std::error_code ignored;
    sources.model_path = (folder_of(opening.path) / saved->model).lexically_normal();
    if (saved->model.empty() || !std::filesystem::exists(sources.model_path, ignored)) {
      throw ModelMissing(fmt::format("{}: its model '{}' is not there; give the model, with this file as --plan",
                                     opening.path.string(), saved->model));
    }
  }
  if (!opening.plan.empty()) {
    saved = within(opening.plan.string(),
                   [&] { return parse_plan_file(FileBytes(opening.plan).view(), folder_of(opening.plan)); });
    if (!saved) fail("{}: it is not a plan, or a report with a plan in it", opening.plan.string());
  }
  if (!saved && !opening.usual_hardware.empty()) set_option(sources.request, "hardware", opening.usual_hardware);
  if (saved) {
    sources.request = saved->request;
    sources.saved = std::make_shared<const PlanFile>(*std::move(saved));
  }
  if (opening.options) opening.options(sources.request);
  sources.model = std::make_shared<const Model>(read_model(sources.model_path));
  return sources;
}

Solution open_solution(const Opening& opening, const Progress& progress) {
  progress.report("Reading", 0);
  const Sources sources = find_sources(opening);
  Solution solution = within(opening.path.string(), [&] {
    return sources.saved ? replay(sources.model, *sources.saved, sources.request, progress)
                         : solve(sources.model, sources.request, progress);
  });
  solution.model_path = sources.model_path;
  return solution;
}

std::string plan_text(const Solution& solution, const Path& destination) {
  std::error_code ignored;
  const Path model =
      folder_of(solution.model_path) / std::filesystem::weakly_canonical(solution.model_path, ignored).filename();
  const std::string relative =
      solution.model_path.empty() ? "" : model.lexically_proximate(folder_of(destination)).generic_string();
  return plan_file_text({relative, solution.plan.request, name_choices(*solution.graph, solution.plan)});
}

void save_plan(const Solution& solution, const Path& path) {
  protect_sources(solution, path);
  write_file(path, plan_text(solution, path));
}

}  // namespace stagecut
