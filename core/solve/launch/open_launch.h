#pragma once

#include "core/solve/launch/launch_request.h"
#include "core/solve/launch/opened_launch.h"

// From a launch's text to a model and a request. Errors name the launch, and may be LaunchIncomplete.
namespace stagecut {

struct LaunchInput {
  LaunchSource source;
  Path path;                    ///< if it has a file, beside which the files that it names are looked for
  std::optional<int> position;  ///< a `FoundLaunch::position`, which overrides `source.command`
};

struct LaunchedPlan {
  Model model;  ///< with the launch, and what there is to say of it among its problems
  Request request;
};

/// Whether the text has a training command. Throws an Error if it cannot be read at all.
bool holds_a_launch(const LaunchInput& input);

/// Plans `model` as the launch would run it, under the user's overrides. Without a `model`, the launch must describe
/// one.
LaunchedPlan open_launch(const LaunchInput& input, std::optional<Model> model, const Overrides& overrides);

/// For a plan that has its own request: the launch gives at most the model, and is kept to be written back.
Model attach_launch(const LaunchInput& input, std::optional<Model> model, const Request& request);

}  // namespace stagecut
