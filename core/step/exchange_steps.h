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
  /// The source's gradient will be summed over this many ranks, on which the part that returns here is the same.
  int64_t divisor = 1;
};

/// From a tensor as it is held to a reader. The `partial` of both layouts describes the gradient.
Passage reader_passage(const StepRules& rules, const Cargo& cargo, const Layout& from, const Layout& to);

/// From a result whose value is partial to any layout.
Passage result_passage(const StepRules& rules, const Cargo& cargo, const Layout& computed, const Layout& to);

/// Both return the buffer with the tensor in the new layout.
BufferId write_redistribution(RoutineWriter& writer, BufferId source, const Cargo& cargo, const Layout& from,
                              const Layout& to);
BufferId write_resolution(RoutineWriter& writer, BufferId source, const Cargo& cargo, const Layout& computed,
                          const Layout& to);

/// The step that runs an exchange.
Step exchange_step(Exchange exchange, Phase phase, BufferId input, BufferId output);

}  // namespace stagecut
