#pragma once

#include <span>
#include <vector>

#include "core/step/lower.h"

/// The memory of a lowered segment, where a buffer lives from the step that makes it to the last that reads it.
namespace stagecut {

/// A port's memory is the piece's to count, since other segments may hold it too.
struct PortMemory {
  double bytes = 0;  ///< of its storage
  double gradient_bytes = 0;
  int kept_by = -1;               ///< an operation whose backward pass reads it, if there is one
  bool kept_for_weights = false;  ///< the weight half of a split backward pass reads it
};

struct SegmentMemory {
  double saved_bytes = 0;      ///< what its forward pass leaves for its backward pass, besides ports
  double deferred_bytes = 0;   ///< what the input half leaves for the weight half, besides ports
  double fetched_bytes = 0;    ///< the weights that it gathers
  PerPass<double> rise_bytes;  ///< how far each pass goes above the level at which it starts
  std::vector<PortMemory> ports;
  std::vector<double> saved_by;  ///< `saved_bytes` by operation. Of several that keep one buffer, one has it all.
};

/// Walks the steps in order, once with a whole backward pass and once with its two halves. `left_out` has an entry for
/// each operation. The steps of those that are left out take no memory and keep none, because a profile states theirs.
SegmentMemory memory_of(const LoweredSegment& lowered, std::span<const Port> ports, const std::vector<bool>& left_out);

}  // namespace stagecut
