#pragma once

#include <span>

#include "core/picture/drawing.h"
#include "core/picture/scene/stage_map.h"

namespace stagecut {

/// Everything that one frame of the map depends on. `map` must have been made for `solution`.
struct MapShot {
  const StageMap& map;
  const Solution& solution;
  const Palette& palette;
  const Solution* before = nullptr;  ///< of the same model; what lay elsewhere then is marked
  std::span<const NodeId> selected_nodes;
  PieceId selected_piece;
  int active_boundary = -1;
  bool interactive = false;  ///< with handles, and without the tooltips, which the window asks for
};

Drawing draw_map(const MapShot& shot);

/// Lays out and draws the map for a page of this width. `baseline` may be null, and is ignored if it is of another
/// model.
Drawing draw_whole_map(const Solution& solution, std::shared_ptr<const Outline> outline, const Solution* baseline,
                       const Palette& palette, double width, MapMeasure measure = MapMeasure::Time);

// A few lines of plain text.
std::string cell_tip(const MapShot& shot, const MapCell& cell);
std::string row_tip(const MapShot& shot, StageId stage);

}  // namespace stagecut
