#pragma once

#include "core/solve/launch/opened_launch.h"

// What the user is told of a launch, so that none of it is dropped in silence.
namespace stagecut {

/// What is not modelled, not known or assumed. `in` has read all that it will.
std::vector<Problem> launch_remarks(const OpenedLaunch& launch, const SettingsReader& in);

/// A warning if the model that a launch describes is not the one that is planned.
std::optional<Problem> shape_difference(const TransformerSpec& launched, const TransformerSpec& planned);

}  // namespace stagecut
