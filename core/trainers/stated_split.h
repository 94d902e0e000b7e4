#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/graph/graph.h"
#include "core/plan/launch.h"
#include "core/plan/layer_split.h"
#include "core/plan/request.h"

/// Reads a label file by asking each trainer in turn.
namespace stagecut {

/// A split as a trainer's configuration states it: as layer counts, or else as labels.
struct StatedSplit {
  std::optional<LayerSplit> layers;
  std::vector<Label> labels;  ///< by piece, with targets that name scopes or nodes of the graph
  std::optional<int> stages;  ///< if the text says
  std::optional<int> chunks;
};

/// Reads any trainer's syntax, told from the content. `stages` is what the user gave, if anything.
StatedSplit parse_stated_split(std::string_view text, const Graph& graph, std::optional<int> stages);

/// Reads the other settings of the same text, in any trainer's words. Of two that disagree, the trainer that is earlier
/// in the table wins.
Launch parse_launch(std::string_view text);

/// "a Megatron layout, DeepSpeed's parts, or ...", for all trainers.
std::string split_forms_text();

}  // namespace stagecut
