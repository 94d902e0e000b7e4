#pragma once

#include <string>
#include <string_view>

#include "core/base/files.h"
#include "core/graph/model.h"

namespace stagecut {

/// Reads a model of any format, told from its content. A folder stands for the config.json in it. Errors name the file.
Model read_model(const Path& path);

/// The file that read_model reads, and what its model is called if that has no name of its own.
Path model_file(const Path& path);
std::string model_name(const Path& file);

/// Reads bytes in memory. `name` is used if the model has none of its own.
Model parse_model(std::string_view bytes, const std::string& name);

}  // namespace stagecut
