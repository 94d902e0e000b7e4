#pragma once

#include <string_view>

#include "core/base/json.h"
#include "core/graph/model.h"

/// One reader for each format, each in the file of its name. They throw an Error that names the place and the cause.
namespace stagecut {

Model read_graph_file(const Field& root);
Model read_onnx(std::string_view bytes);

bool is_mindir(std::string_view bytes);
Model read_mindir(std::string_view bytes);

/// An archive from torch.export.save. Any other zip is refused for what it is.
Model read_pt2(std::string_view bytes);
/// The model.json in it.
Model read_exported_program(std::string_view text);

/// PipeDream's graph.txt.
bool is_pipedream_profile(std::string_view text);
Model read_pipedream_profile(std::string_view text);

/// The JSON of Tarnawski et al.
bool is_placement_profile(const Field& root);
Model read_placement_profile(const Field& root);

}  // namespace stagecut
