#pragma once

#include <span>
#include <string>

#include "core/accuracy/runs.h"

namespace stagecut {

/// The errors by group, after a row for each run if that is wanted.
std::string accuracy_text(std::span<const Replay> replays, bool with_runs);
std::string accuracy_json(std::span<const Replay> replays, bool with_runs);

}  // namespace stagecut
