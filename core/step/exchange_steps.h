#pragma once

#include "core/step/writer.h"

/// The steps that take a tensor from one layout to another, and its gradient back.
namespace stagecut {

/// A tensor on its way between layouts.
struct Cargo {
  Type whole;
  bool from_data = true;  ///< or else it is weights, whose memory is counted with the rank's state
  bool routed = false;    ///< tokens between a Dispatch and its Combine
};

/// The collectives and slices between two layouts, each way.
struct Passage {
  std::vector<Exchange> forward;
  std::vector<Exchange> backward;
  /// What the last forward step gathers is not kept, so a backward pass that reads it gathers it again.
  bool gathers_again = false;
  /// The returning gradient is divided by this. It is already whole on this many ranks, over which the source's
  /// gradient will be summed later, and would otherwise count that many times.
  int64_t divisor = 1;
};

/// From a tensor as it is held to the layout in which a node reads it. The value is whole at both ends, and the
/// `partial` of both layouts describes the gradient.
Passage reader_passage(const StepRules& rules, const Cargo& cargo, const Layout& from, const Layout& to);

/// From a result that is partial as it is `computed`, such as one term of a sum, to any layout of the whole value.
Passage result_passage(const StepRules& rules, const Cargo& cargo, const Layout& computed, const Layout& to);

/// Writes the forward steps of a reader_passage, and leaves the way back. Returns the buffer in the new layout.
BufferId write_redistribution(RoutineWriter& writer, BufferId source, const Cargo& cargo, const Layout& from,
                              const Layout& to);

/// The same for a result_passage.
BufferId write_resolution(RoutineWriter& writer, BufferId source, const Cargo& cargo, const Layout& computed,
                          const Layout& to);

/// The step that runs an exchange.
Step exchange_step(Exchange exchange, Phase phase, BufferId input, BufferId output);

}  // namespace stagecut
