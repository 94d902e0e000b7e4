#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>

#include "core/base/error.h"
#include "core/solve/solve.h"

/// Opening what is on disk: a model, a launch, a plan, or a report with a plan in it.
namespace stagecut {

/// Thrown when a plan names a model that is not there.
class ModelMissing : public Error {
 public:
  using Error::Error;
};

/// Which launch to open, and the user's answers to what it leaves open.
struct LaunchChoice {
  Path path;
  std::string pasted;  ///< in place of a file
  std::map<std::string, std::string> answers;
  std::optional<int> command;

  bool is_given() const { return !path.empty() || !pasted.empty(); }
};

struct Opening {
  Path path;  ///< a model, a folder with a config.json, a launch, a plan, or a report that embeds one
  Path plan;  ///< if not empty, a plan or report to apply to the model at `path`
  std::function<void(Request&)> options;  ///< if any, overrides what the plan or the launch says
  std::string usual_hardware;             ///< if not empty, what a model without a plan starts with
  std::set<std::string> given;            ///< the names of those options
  LaunchChoice launch;                    ///< its answers also hold for a launch at `path`
  std::vector<Path> measured;             ///< the files or folders of a run, which are read once, with progress
  bool takes_baseline = false;            ///< of the report at `path`, in place of its plan

  bool is_empty() const { return path.empty() && plan.empty() && !launch.is_given(); }
  /// What errors are said to be in.
  std::string title() const;
};

struct PlanFile;

/// What an Opening comes to before anything is solved.
struct Sources {
  Path model_path;  ///< empty if a launch describes the model
  std::shared_ptr<const Model> model;
  Request request;
  std::shared_ptr<const PlanFile> saved;  ///< if there was a plan
};

/// May throw LaunchIncomplete.
Sources find_sources(const Opening& opening, const Progress& progress = {});

/// Errors name the file.
Solution open_solution(const Opening& opening, const Progress& progress = {});

/// The solution's model as its file now has it, with the same launch.
Model reread_model(const Solution& solution);

/// Nothing if the file is no report with a baseline.
std::optional<Solution> open_carried_baseline(const Path& path, const Progress& progress = {});

}  // namespace stagecut
