#pragma once

#include <cstdint>

namespace stagecut {

/// What tensor parallelism splits of a node, if it does not just follow its operands.
enum class SplitRole : uint8_t {
  Follows,
  Columns,   ///< a projection into a block
  Rows,      ///< a projection out of one, whose partial results are summed
  Whole,     ///< a small projection, of which each shard has a copy
  Channels,  ///< it runs along the whole sequence, so context parallelism too must split its channels
};

/// The part that a node plays in a model that is built from a config.
struct NodePart {
  SplitRole role = SplitRole::Follows;
  bool in_tower = false;  ///< it works on images, before the language model
  int tower_layer = -1;
};

}  // namespace stagecut
