#pragma once

#include "core/options/options.h"
#include "core/solve/solve.h"

/// A label file gives only its split. If it is a whole launch, the user hears of what else it says.
namespace stagecut {

/// The options that would make the plan agree with the rest of its label file.
OptionValues unmet_label_settings(const Solution& solution);

/// A warning that lists those options, if there are any.
std::optional<Problem> label_file_difference(const Solution& solution);

}  // namespace stagecut
