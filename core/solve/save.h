#pragma once

#include <string>

#include "core/solve/solve.h"

/// A solution as a plan file, alone or inside a report.
namespace stagecut {

/// The plan file's text. It names the model relative to `destination`, the file that will hold it.
/// A report embeds it as the XML-escaped content of `<metadata id="stagecut-plan">`.
std::string plan_text(const Solution& solution, const Path& destination);

/// The same for a report, which carries its model if that is a small text, and its baseline.
std::string portable_plan_text(const Solution& solution, const Path& destination, const Solution* baseline);

void save_plan(const Solution& solution, const Path& path);

}  // namespace stagecut
