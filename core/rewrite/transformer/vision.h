#pragma once

#include "core/plan/request.h"
#include "core/rewrite/transformer/model_writer.h"

namespace stagecut {

/// What a vision tower adds to the language model's tokens. Each is [batch, sequence, hidden], with zeros where the
/// text is.
struct ImageTokens {
  std::string embedded;
  Strings tapped;  ///< for the results of the first layers
  std::vector<Problem> problems;
};

/// Spells out the tower and the projector of `spec`, with the dims "batch", "sequence" and "patches" of `options`.
ImageTokens write_vision_tower(const TransformerSpec& spec, const GraphOptions& options, ModelWriter& out);

}  // namespace stagecut
