#include "core/solve/save.h"

#include "core/read/read.h"
#include "core/solve/launch/opened_launch.h"
#include "core/solve/overwrite.h"
#include "core/solve/plan_file.h"

namespace stagecut {
namespace {

PlanFile plan_file_of(const Solution& solution, const Path& destination, bool carries_model) {
  const Model& model = *solution.model;
  PlanFile plan{.request = solution.plan.request, .choices = name_choices(*solution.graph, solution.plan)};
  if (model.launch) plan.launch = model.launch->source;
  if (carries_model && !model.text.empty() && !(model.launch && model.launch->is_the_model)) {
    plan.model = model.name;
    plan.model_text = model.text;
  } else if (!solution.model_path.empty()) {
    std::error_code ignored;
    const Path file =
        folder_of(solution.model_path) / std::filesystem::weakly_canonical(solution.model_path, ignored).filename();
    plan.model = file.lexically_proximate(folder_of(destination)).generic_string();
  }
  return plan;
}

/// The files that options named travel as text, so they need only their own names.
PlanFile without_folders(PlanFile plan) {
  Request& request = plan.request;
  for (Attachment* file : {&request.graph.times, &request.cut.label_file, &request.schedule_file, &request.hardware,
                           &request.measured.run}) {
    const Path path = Path(file->name).lexically_normal();
    if (!file->text.empty()) file->name = (path.has_filename() ? path : path.parent_path()).filename().string();
  }
  return plan;
}

}  // namespace

std::string plan_text(const Solution& solution, const Path& destination) {
  // A model that came inside a report or through a pipe has no file to name.
  std::error_code ignored;
  const bool has_file =
      !solution.model_path.empty() && std::filesystem::is_regular_file(model_file(solution.model_path), ignored);
  return plan_file_text(plan_file_of(solution, destination, !has_file));
}

std::string portable_plan_text(const Solution& solution, const Path& destination, const Solution* baseline) {
  PlanFile plan = without_folders(plan_file_of(solution, destination, true));
  if (baseline != nullptr) plan.baseline = plan_file_text(without_folders(plan_file_of(*baseline, destination, true)));
  return plan_file_text(plan);
}

void save_plan(const Solution& solution, const Path& path) {
  protect_sources(solution, path);
  write_file(path, plan_text(solution, path));
}

}  // namespace stagecut
