#pragma once

#include <functional>
#include <set>

#include "core/base/files.h"
#include "core/trainers/trainer.h"

// Lays the user's options over what a launch says.
namespace stagecut {

struct Overrides {
  std::function<void(Request&)> apply;  ///< may be empty
  std::set<std::string> names;          ///< of the options that it sets
};

/// All that was read from a launch but its model.
struct StatedLaunch {
  Launch launch;
  std::optional<int> devices;
  std::optional<std::string> hardware;
  std::optional<StatedSplit> split;
  std::string split_failure;  ///< why its trainer would refuse the split, which matters unless the user gives another
};

struct LaunchRequest {
  Request request;
  std::vector<Problem> assumptions;
};

/// The first step: the launch's settings that apply to this model, with the user's overrides on top. That is enough to
/// bind the model, which the second step needs.
Request overridden_settings(const Launch& launch, const Model& model, const Overrides& overrides);

/// Whether the result of `overridden_settings` still takes its cut from the launch.
bool keeps_split(const Request& settings, const Launch& launch);

/// The second step: adds the split, the cluster and the hardware to the result of `overridden_settings`. `given` names
/// the options that the user set. What depends on those follows them: other stages drop the launch's split, and other
/// devices change its replicas.
LaunchRequest complete_request(Request settings, const StatedLaunch& stated, const Graph& graph,
                               const std::set<std::string>& given);

}  // namespace stagecut
