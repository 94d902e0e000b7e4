#pragma once

#include <functional>
#include <string>

#include "core/base/error.h"
#include "core/solve/solve.h"

/// Models and plans on disk.
namespace stagecut {

/// Thrown when a plan names a model that is not there.
class ModelMissing : public Error {
 public:
  using Error::Error;
};

struct Opening {
  Path path;                              ///< a model, a folder with a config.json, a plan, or a report that embeds one
  Path plan;                              ///< if not empty, a plan or report to apply to the model at `path`
  std::function<void(Request&)> options;  ///< if any, overrides what the plan says
  std::string usual_hardware;             ///< if not empty, what a model without a plan starts with
};

struct PlanFile;

/// What an Opening comes to before anything is solved.
struct Sources {
  Path model_path;
  std::shared_ptr<const Model> model;
  Request request;
  std::shared_ptr<const PlanFile> saved;  ///< if there was a plan
};

Sources find_sources(const Opening& opening);

/// Errors name the file.
Solution open_solution(const Opening& opening, const Progress& progress = {});

/// The plan file's text. It names the model relative to `destination`, the file that will hold it.
/// A report embeds it as the XML-escaped content of `<metadata id="stagecut-plan">`.
std::string plan_text(const Solution& solution, const Path& destination);

void save_plan(const Solution& solution, const Path& path);

}  // namespace stagecut
