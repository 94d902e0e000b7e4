#pragma once

#include <vector>

#include "core/graph/model.h"

namespace stagecut::onnx {

/// ONNX Runtime's Attention and EmbedLayerNormalization as the operators that they fuse. The one that makes the first
/// result has the node's name. Any other node stays as it is.
std::vector<ModelNode> unfused(ModelNode node);

}  // namespace stagecut::onnx
