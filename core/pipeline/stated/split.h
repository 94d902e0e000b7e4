#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "core/graph/graph.h"
#include "core/plan/request.h"

namespace stagecut {

/// A cut by whole layers. The embedding is on the first piece, and the head on the last.
struct LayerSplit {
  std::vector<int> counts;       ///< for each piece; 0 is allowed
  std::optional<int> mtp_piece;  ///< where a Megatron layout puts its multi-token-prediction layer
};

/// Reads "7,9,9,7" or a Megatron layout string.
LayerSplit parse_layer_split(std::string_view text);

/// A split as a trainer's configuration states it: as layer counts, or else as labels.
struct StatedSplit {
  std::optional<LayerSplit> layers;
  std::vector<Label> labels;  ///< by piece, with targets that name scopes or nodes of the graph
  std::optional<int> stages;  ///< if the text says
  std::optional<int> chunks;
};

/// Reads any trainer's syntax, told from the content. `stages` is what the user gave, if anything.
StatedSplit parse_stated_split(std::string_view text, const Graph& graph, std::optional<int> stages);

}  // namespace stagecut
