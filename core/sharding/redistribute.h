#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/sharding/layout.h"

namespace stagecut {

enum class Motion : uint8_t { Slice, AllGather, AllToAll, AllReduce, ReduceScatter };

std::string_view name_of(Motion motion);

/// One step of a redistribution.
struct Move {
  Motion motion = Motion::Slice;
  Axes axes;     ///< the group that takes part; for a Slice, the axes that choose the part
  Layout after;  ///< the layout that it leaves

  bool operator==(const Move&) const = default;
};

using Moves = std::vector<Move>;

/// The steps from any layout of a tensor to any other. `to.partial` is ignored: the outcome is never partial.
/// Without `all_to_all`, an axis changes dimension by a gather and a slice.
Moves redistribute(const Layout& from, const Layout& to, bool all_to_all);

/// The same steps with each run of one motion as a single collective, as a runtime would launch them.
Moves coalesced(Moves moves);

/// A redistribution as MindSpore sees it: on a shape whose dimensions are factored until each has at most one axis.
struct UnifiedView {
  bool reshaped = false;
  std::vector<bool> on_first_dim;  ///< for each move, whether what it gathers is the first dimension
};
UnifiedView unified_view(const Shape& shape, const Layout& from, const Moves& moves);

}  // namespace stagecut
