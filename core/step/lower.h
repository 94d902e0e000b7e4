#pragma once

#include <span>

#include "core/step/flow.h"

namespace stagecut {

/// Which forward steps run again during the backward pass.
enum class Mode : uint8_t {
  Stored,
  Selective,   ///< some modules, by default the cores of attention
  Recomputed,  ///< the whole layer
};
inline constexpr std::array kModes = {Mode::Stored, Mode::Selective, Mode::Recomputed};

/// The forward and backward steps of some operations, for one micro-batch on one rank.
struct LoweredSegment {
  Routine routine;
  std::vector<BufferId> port_buffers;
  std::vector<BufferId> port_gradients;  ///< none where no gradient enters or leaves
};

/// Writes the forward steps of some operations and, in training, their backward steps. `operations` are ascending, and
/// are one segment or part of one. `ports` must be what Flow::ports_of gives for them. Prices use shard 0: the shards
/// differ only in constants and attributes, such as the first row of a table that they hold.
LoweredSegment lower_segment(const Flow& flow, std::span<const OperationId> operations, std::span<const Port> ports,
                             Mode mode, int shard = 0);

/// Whether a mode makes an operation run again.
bool runs_again(const Flow& flow, const Operation& operation, Mode mode);

}  // namespace stagecut
