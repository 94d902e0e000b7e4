#include "core/picture/scene/stage_map.h"

#include <cmath>

#include "core/base/lists.h"
#include "core/picture/holdings.h"

namespace stagecut {
namespace {

constexpr double kMapMargin = 6;
constexpr double kBankGap = 10;
constexpr double kMapFooter = 42;
constexpr double kLowestMapRow = 14;
constexpr double kTallestMapRow = 60;
constexpr double kHandleRoom = 16;  ///< after each piece
constexpr double kEmptyPieceWidth = 8;

Table<PieceId, MapPiece> cells_by_piece(const Solution& solution, const Outline& outline) {
  Table<PieceId, MapPiece> pieces(solution.plan.setup.pieces());
  for (const NodeId node : outline.order) {
    const TileId tile = outline.tiling.of_node[node];
    const PieceId piece = solution.analysis->placement.home(node);
    std::vector<MapCell>& cells = pieces[piece].cells;
    if (cells.empty() || cells.back().tile != tile) cells.push_back({tile, piece, node});
    ++cells.back().count;
  }
  return pieces;
}

/// Adds `value` to the cell that holds the node. A node that only prepares a weight may run on a piece that has no cell
/// of its tile, and is then not counted.
void charge_cell(StageMap& map, PieceId piece, NodeId node, double value) {
  const TileId tile = map.outline->tiling.of_node[node];
  std::vector<MapCell>& cells = map.pieces[piece].cells;
  const auto cell = std::ranges::lower_bound(cells, tile, {}, &MapCell::tile);
  if (cell != cells.end() && cell->tile == tile) cell->value += value;
}

/// A piece's time is shared out by its operations' own times, so that its cells add up to it.
void weigh_by_time(StageMap& map, const Solution& solution) {
  for (const PieceId piece : map.pieces.ids()) {
    const PieceFigures& figures = solution.analysis->pieces[piece];
    for (const Portion& portion : figures.portions) {
      for (int place = 0; place < length(portion.cost->operations); ++place) {
        const Amounts& amounts = portion.cost->operations[place];
        charge_cell(map, piece, portion.node(solution.costs->flow, place), amounts.forward_s + amounts.backward_s);
      }
    }
    double sum_s = 0;
    for (const MapCell& cell : map.pieces[piece].cells) sum_s += cell.value;
    for (MapCell& cell : map.pieces[piece].cells)
      cell.value *= sum_s > 0 ? (figures.forward_s + figures.backward_s) / sum_s : 0;
  }
}

void weigh_by_memory(StageMap& map, const Solution& solution) {
  for (const StageId stage : solution.plan.setup.stage_ids()) {
    for (const Holding& holding : holdings_of(solution, stage))
      charge_cell(map, holding.piece, holding.node, holding.bytes);
  }
}

/// Uses as few banks as let every row be read.
void place_rows(StageMap& map, int stages, int chunks, Size room) {
  const double height = std::max(room.height - kMapHeader - kMapFooter, kLowestMapRow);
  const double width = room.width - (2 * kMapMargin);
  constexpr double kNumberedCell = 26;
  constexpr double kEndsOfTheModel = 50;  // the embedding, the head and the loss
  const double narrowest =
      kMapLabelWidth + kMapFigureWidth + (chunks * (kHandleRoom + kNumberedCell)) + kEndsOfTheModel;
  const int wanted = static_cast<int>(std::ceil(stages / std::floor(height / kLowestMapRow)));
  const int banks = std::clamp(wanted, 1, std::max(1, static_cast<int>((width + kBankGap) / (narrowest + kBankGap))));
  const int in_bank = (stages + banks - 1) / banks;
  const double pitch = (width + kBankGap) / banks;
  const Size row{pitch - kBankGap, std::clamp(std::floor(height / in_bank), kLowestMapRow, kTallestMapRow)};
  for (int i = 0; i < stages; ++i) {
    const int bank = i / in_bank;
    map.rows.add({kMapMargin + (bank * pitch), kMapHeader + (i % in_bank * row.height), row.width, row.height});
  }
  // The measure's own figure, then the other one too, and then a bar for the memory.
  const double spare = row.width - narrowest;
  map.figures_width = kMapFigureWidth * (1 + (spare > 60 ? 1 : 0) + (spare > 170 ? 1 : 0));
  map.footer = {kMapMargin, kMapHeader + (in_bank * row.height), width, kMapFooter};
  map.size = {room.width, map.footer.bottom()};
}

/// However little a cell costs, it has this width. An embedding's has room for a letter.
double least_width(const Tile& tile) {
  return tile.kind < 0 && !tile.is_minor ? 11 : 1;
}

/// A cell's width is its value times one scale, or its least width if that is more. A column is as wide as its widest
/// piece, and the scale is the largest with which the columns fit the row, with some room left for a drag.
void place_cells(StageMap& map, const Analysis& analysis, int chunks, double largest_scale) {
  const Tiling& tiling = map.outline->tiling;
  const auto widest = [&](int chunk, const auto& width_of) {
    double most = 0;
    for (const StageFigures& stage : analysis.stages) {
      if (chunk >= length(stage.pieces)) continue;
      double sum = 0;
      for (const MapCell& cell : map.pieces[stage.pieces[chunk]].cells) sum += width_of(cell);
      most = std::max(most, sum);
    }
    return most;
  };
  double least = 0;
  double value = 0;
  for (int chunk = 0; chunk < chunks; ++chunk) {
    least += widest(chunk, [&](const MapCell& cell) { return least_width(tiling[cell.tile]); });
    value += widest(chunk, [](const MapCell& cell) { return cell.value; });
  }
  const double whole = std::max(map.rows.front().width - kMapLabelWidth - map.figures_width, 1.0);
  const double gap = std::min(kHandleRoom, whole / 2 / chunks);
  const double room = whole - (chunks * gap);
  constexpr double kMostForLeastWidths = 0.4;  // of the room; beyond it, the least widths shrink
  constexpr double kFilledAtRest = 0.92;       // the rest of the room lets a piece grow during a drag
  const double squeeze = least > 0 ? std::min(1.0, kMostForLeastWidths * room / least) : 1;
  const double filled = std::isinf(largest_scale) ? kFilledAtRest : 1;
  const auto width_of = [&](const MapCell& cell) {
    return std::max(least_width(tiling[cell.tile]) * squeeze, cell.value * map.scale);
  };
  if (value > 0) {
    // The columns fit if the least widths come on top of the values, and just fail to if they cost nothing. Bisection
    // finds the scale between those two.
    constexpr int kBisections = 6;
    double fitting = ((room * filled) - (least * squeeze)) / value;
    double too_large = room * filled / value;
    for (int i = 0; i < kBisections; ++i) {
      map.scale = (fitting + too_large) / 2;
      double width = 0;
      for (int chunk = 0; chunk < chunks; ++chunk) width += widest(chunk, width_of);
      if (width <= room * filled) {
        fitting = map.scale;
      } else {
        too_large = map.scale;
      }
    }
    map.scale = std::min(fitting, largest_scale);
  }

  double x = kMapLabelWidth;
  for (int chunk = 0; chunk < chunks; ++chunk) {
    map.columns.push_back(x);
    x += widest(chunk, width_of) + gap;
  }
  for (const StageId stage : map.rows.ids()) {
    const Rect& row = map.rows[stage];
    const double inset = std::floor(row.height / 10);
    for (int chunk = 0; chunk < length(analysis.stages[stage].pieces); ++chunk) {
      MapPiece& piece = map.pieces[analysis.stages[stage].pieces[chunk]];
      piece.rect = {row.x + map.columns[chunk], row.y + inset, 0, row.height - (2 * inset)};
      for (MapCell& cell : piece.cells) {
        cell.rect = {piece.rect.right(), piece.rect.y, width_of(cell), piece.rect.height};
        piece.rect.width += cell.rect.width;
      }
      if (piece.cells.empty()) piece.rect.width = kEmptyPieceWidth;
    }
  }
}

}  // namespace

StageMap make_stage_map(const Solution& solution, std::shared_ptr<const Outline> outline, const MapOptions& options) {
  StageMap map{std::move(outline), options.measure};
  map.pieces = cells_by_piece(solution, *map.outline);
  if (options.measure == MapMeasure::Time) {
    weigh_by_time(map, solution);
  } else {
    weigh_by_memory(map, solution);
  }
  int chunks = 1;
  for (const StageFigures& stage : solution.analysis->stages) chunks = std::max(chunks, length(stage.pieces));
  place_rows(map, solution.plan.setup.stages, chunks, options.room);
  place_cells(map, *solution.analysis, chunks, options.largest_scale);
  return map;
}

Rect StageMap::handle(int boundary) const {
  const Rect& before = pieces[PieceId{boundary}].rect;
  return {before.right() - 2, before.y, kHandleRoom, before.height};
}

const MapCell* StageMap::cell_at(Point point) const {
  for (const MapPiece& piece : pieces) {
    if (!piece.rect.contains(point)) continue;
    for (const MapCell& cell : piece.cells) {
      if (cell.rect.contains(point)) return &cell;
    }
  }
  return nullptr;
}

int StageMap::boundary_at(Point point) const {
  for (int boundary = 0; boundary + 1 < pieces.size(); ++boundary) {
    if (handle(boundary).contains(point)) return boundary;
  }
  return -1;
}

StageId StageMap::stage_at(Point point) const {
  for (const StageId stage : rows.ids()) {
    if (rows[stage].contains(point)) return stage;
  }
  return {};
}

std::vector<NodeId> StageMap::nodes_of(const MapCell& cell, const Placement& placement) const {
  std::vector<NodeId> nodes;
  std::ranges::copy_if(outline->nodes_of(cell.tile), std::back_inserter(nodes),
                       [&](NodeId node) { return placement.home(node) == cell.piece; });
  return nodes;
}

}  // namespace stagecut
