#pragma once

#include "core/picture/drawing.h"
#include "core/solve/solve.h"

namespace stagecut {

/// A tensor as a grid of slices, each labelled with the ranks that hold it, counted from `first_rank`.
/// The last split dimension runs across, and all other split dimensions run down.
Drawing draw_slices(const Type& type, const Layout& layout, int shards, RankId first_rank, double width,
                    const Palette& palette);

/// The operands and results of a node, one below the other or in as many columns as fit.
Drawing draw_node_slices(const Solution& solution, NodeId node, double width, const Palette& palette);

}  // namespace stagecut
