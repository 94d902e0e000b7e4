#pragma once

#include <limits>
#include <memory>
#include <vector>

#include "core/picture/geometry.h"
#include "core/picture/scene/outline.h"
#include "core/solve/solve.h"

/// Where everything on the map lies. A row is a stage, a column is a chunk, and a cell is as wide as it is costly.
namespace stagecut {

enum class MapMeasure : uint8_t { Time, Memory };

/// A tile, or as much of it as lies on one piece.
struct MapCell {
  TileId tile;
  PieceId piece;
  NodeId first;      ///< of its nodes
  int count = 0;     ///< of its nodes; fewer than the tile has if a boundary passes through the tile
  double value = 0;  ///< seconds for one micro-batch, or bytes at the stage's peak
  Rect rect;
};

struct MapPiece {
  Rect rect;
  std::vector<MapCell> cells;  ///< in running order
};

struct MapOptions {
  Size room;  ///< the map is taller than this only if its rows could not be read otherwise
  MapMeasure measure = MapMeasure::Time;
  /// A cap on StageMap::scale. A drag passes the scale that it began with, so that cells keep their widths.
  double largest_scale = std::numeric_limits<double>::infinity();
};

struct StageMap {
  std::shared_ptr<const Outline> outline;
  MapMeasure measure = MapMeasure::Time;
  double scale = 0;  ///< pixels for a second or a byte
  Size size;
  Table<PieceId, MapPiece> pieces;
  Table<StageId, Rect> rows;    ///< if they are too many for the height, they go on in further banks at the right
  std::vector<double> columns;  ///< where each chunk starts, from the left of its row
  double figures_width = 0;     ///< at the right of each row
  Rect footer;

  /// A boundary's handle, at the end of the piece before it. Its right half holds the padlock.
  Rect handle(int boundary) const;

  // Each gives null, -1 or nothing if there is none.
  const MapCell* cell_at(Point point) const;
  int boundary_at(Point point) const;
  StageId stage_at(Point point) const;

  std::vector<NodeId> nodes_of(const MapCell& cell, const Placement& placement) const;
};

inline constexpr double kMapHeader = 22;
inline constexpr double kMapLabelWidth = 30;
inline constexpr double kMapFigureWidth = 58;

/// Lays out the map for a solution. It is quick enough to be called at each step of a drag.
StageMap make_stage_map(const Solution& solution, std::shared_ptr<const Outline> outline, const MapOptions& options);

}  // namespace stagecut
