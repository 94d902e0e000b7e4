#pragma once

#include <optional>
#include <string>

#include "core/base/files.h"
#include "core/launch/source.h"
#include "core/solve/choices.h"

namespace stagecut {

/// The content of a *.plan.json.
struct PlanFile {
  std::string model;  ///< a path, relative to the file
  Request request;
  Choices choices;
  std::optional<LaunchSource> launch;  ///< it describes the model, if `model` is empty
  std::string model_text;              ///< if not empty it is the model, and `model` is only its name
  std::string baseline;                ///< the text of another plan file, in a report
};

/// The plan in a plan file or in a report, or nothing if the bytes are neither. Files that its options name are looked
/// for in `folder`, unless the plan carries their text.
std::optional<PlanFile> parse_plan_file(std::string_view bytes, const Path& folder);

std::string plan_file_text(const PlanFile& plan);

/// The folder that the paths in a file are relative to, with links followed. The file need not exist.
Path folder_of(const Path& file);

}  // namespace stagecut
