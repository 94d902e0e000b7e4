#include "core/graph/transformer_spec.h"

#include <algorithm>

namespace stagecut {

bool TransformerSpec::has(Mixer mixer) const {
  return blocks.empty() ? mixer == Mixer::Attention
                        : std::ranges::find(blocks, mixer, &LayerBlocks::mixer) != blocks.end();
}

bool TransformerSpec::has(FeedForward feed_forward) const {
  return blocks.empty() ? feed_forward == FeedForward::Dense
                        : std::ranges::find(blocks, feed_forward, &LayerBlocks::feed_forward) != blocks.end();
}

bool TransformerSpec::has_attention() const {
  return blocks.empty() || std::ranges::any_of(blocks, &LayerBlocks::attends);
}

}  // namespace stagecut
