#pragma once

#include "core/rewrite/bind.h"

namespace stagecut {

/// Spells out a language model as operators, from the token ids to the loss, with the dims "batch" and "sequence" of
/// `options` (both must be there) already applied.
Model expand_transformer(const TransformerSpec& spec, const GraphOptions& options, const Padding& padding);

}  // namespace stagecut
