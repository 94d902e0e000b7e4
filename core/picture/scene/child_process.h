#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

#include "core/base/progress.h"
#include "core/base/text.h"

namespace stagecut {

/// What a program on the PATH prints for `input`, or nothing if it is missing, fails or takes longer than `patience`.
/// A cancelled `progress` kills it and throws Cancelled.
std::optional<std::string> run_filter(Strings command, std::string_view input, std::chrono::milliseconds patience,
                                      const Progress& progress = {});

}  // namespace stagecut
