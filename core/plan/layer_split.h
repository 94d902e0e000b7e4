#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace stagecut {

/// A cut by whole layers. The embedding is on the first piece, and the head on the last.
struct LayerSplit {
  std::vector<int> counts;       ///< for each piece; 0 is allowed
  std::optional<int> mtp_piece;  ///< where a Megatron layout puts its multi-token-prediction layer
};

/// Reads "7,9,9,7" or a Megatron layout string.
LayerSplit parse_layer_split(std::string_view text);

/// The split as a layout string: "Et*7|(t*9|)*2,t*7L".
std::string layout_string(const LayerSplit& split);

}  // namespace stagecut
