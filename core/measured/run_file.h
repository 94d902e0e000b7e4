#pragma once

#include <nlohmann/json_fwd.hpp>

#include "core/base/json.h"
#include "core/measured/run.h"

/// A run's summary as JSON: what `measured --json` prints, and what a plan keeps in place of the traces.
namespace stagecut {

inline constexpr std::string_view kRunFormat = "stagecut-measured";

nlohmann::ordered_json run_json(const MeasuredRun& run);
std::string run_file_text(const MeasuredRun& run);
/// Reads what `run_json` wrote. Throws an Error if its counts, orders and pieces do not agree.
MeasuredRun parse_run_file(const Field& root);

}  // namespace stagecut
