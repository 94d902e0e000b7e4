#include "core/picture/draw_map.h"

#include <cmath>
#include <set>

#include "core/base/error.h"
#include "core/base/lists.h"
#include "core/base/units.h"
#include "core/graph/queries.h"
#include "core/picture/scene/captions.h"
#include "core/picture/scene/emphasis.h"

namespace stagecut {
namespace {

constexpr Font kMapFont{11};

/// Where a cell lay in the plan that is compared with, if that was another piece.
PieceId former_piece(const MapShot& shot, const MapCell& cell) {
  if (shot.before == nullptr) return {};
  const NodeId was = counterpart(*shot.solution.graph, cell.first, *shot.before->graph);
  const PieceId piece = was ? shot.before->analysis->placement.home(was) : cell.piece;
  return piece == cell.piece ? PieceId{} : piece;
}

/// Kinds of layer differ in shade and in which edges have a bar, so that they can be told apart in greyscale: each of
/// the six kinds has its own combination. A tile that is not a layer (`kind` < 0) is solid. Returns the fill.
Color draw_tile(Drawing& drawing, const Rect& rect, int kind, Color color, const Palette& palette) {
  constexpr std::array kShades{0.26, 0.5, 0.12};
  const Color fill = kind < 0 ? color : palette.tint(color, kShades[kind % kShades.size()]);
  const double bar = rect.height > 20 ? 3 : 2;
  drawing.box(rect, fill);
  if (kind > 0 && kind % 2 == 1) drawing.box({rect.x, rect.bottom() - bar, rect.width, bar}, color);
  if (kind >= 2 && kind != 4) drawing.box({rect.x, rect.y, rect.width, bar}, color);
  return fill;
}

void draw_moved_mark(Drawing& drawing, const Rect& rect, Color color) {
  const double side = std::min(std::max(rect.width, 4.0), 8.0);
  drawing.polygon({rect.corner(), {rect.x + side, rect.y}, {rect.x, rect.y + side}}, color);
}

/// The longest of a tile's names that fits, if any does. Layers are measured as if all had three digits or two, so
/// that neighbours are named alike.
std::string cell_label(const Tile& tile, Font font, double width) {
  if (tile.kind >= 0) {
    const std::string stem = tile.name.substr(0, tile.name.find_last_not_of("0123456789") + 1);
    if (text_width(stem + "000", font) + 10 <= width) return tile.name;
    return std::max(text_width(tile.label, font), text_width("00", font)) + 1 <= width ? tile.label : "";
  }
  if (text_width(tile.name, font) + 6 <= width) return tile.name;
  if (text_width(tile.label, font) + 1 <= width) return tile.label;
  if (tile.is_minor || tile.label.empty() || width < 8) return {};
  if (width >= 40) return elided(tile.label, font, width - 2);
  std::string_view rest = tile.label;
  take_code_point(rest);
  return capitalised(tile.label.substr(0, tile.label.size() - rest.size()));
}

class MapPainter {
 public:
  explicit MapPainter(const MapShot& shot)
      : shot_(shot),
        map_(shot.map),
        tiling_(shot.map.outline->tiling),
        analysis_(*shot.solution.analysis),
        setup_(shot.solution.plan.setup),
        palette_(shot.palette),
        drawing_{.size = shot.map.size} {
    for (const NodeId node : shot.selected_nodes)
      selected_.emplace(analysis_.placement.home(node), tiling_.of_node[node]);
  }

  Drawing paint() && {
    for (const StageId stage : setup_.stage_ids()) paint_row(stage);
    for (const PieceId piece : setup_.piece_ids()) paint_piece(piece);
    for (int boundary = 0; boundary + 1 < setup_.pieces(); ++boundary) paint_handle(boundary);
    paint_key();
    return std::move(drawing_);
  }

 private:
  /// In a model without layers, every cell looks like one.
  int pattern_of(int kind) const { return tiling_.kinds.empty() ? 0 : kind; }
  bool shows_both_figures() const { return map_.figures_width > kMapFigureWidth; }
  double figures_left(const Rect& row) const { return row.right() - map_.figures_width; }

  void paint_header(const Rect& row) {
    const double y = kMapHeader / 2;
    const TextStyle style{palette_.muted, kMapFont};
    drawing_.text({row.x - 2, y}, "stage", style);
    for (int chunk = 0; chunk < length(map_.columns) && map_.columns.size() > 1; ++chunk) {
      const double end = chunk + 1 < length(map_.columns) ? map_.columns[chunk + 1] : row.width - map_.figures_width;
      const double room = end - map_.columns[chunk];
      if (room >= 18)
        drawing_.text({row.x + map_.columns[chunk] + (chunk == 0 ? 3 : 0), y},
                      fmt::format("{}{}", room >= 52 ? "chunk " : "", chunk), style);
    }
    const TextStyle right{palette_.muted, kMapFont, Align::Right};
    const bool time_first = shows_both_figures() || map_.measure == MapMeasure::Time;
    drawing_.text({figures_left(row) + kMapFigureWidth - 6, y}, time_first ? "time" : "memory", right);
    if (shows_both_figures()) drawing_.text({figures_left(row) + (2 * kMapFigureWidth) - 4, y}, "memory", right);
  }

  void paint_row(StageId stage) {
    const Rect& row = map_.rows[stage];
    if (row.y == kMapHeader) paint_header(row);
    const bool selected = shot_.selected_piece && setup_.stage_of(shot_.selected_piece) == stage;
    const Color stripe = stage.index % 2 == 1 ? palette_.panel : Color{};
    drawing_.box(row, selected ? palette_.tint(palette_.accent, 0.16) : stripe).text =
        shot_.interactive ? "" : row_tip(shot_, stage);

    const StageFigures& figures = analysis_.stages[stage];
    const bool over = figures.memory.peak() > setup_.usable_bytes(stage);
    const double y = row.centre().y;
    drawing_.text({row.x + kMapLabelWidth - 6, y}, std::to_string(stage.index),
                  {over ? palette_.danger : palette_.ink, {kMapFont.size, true}, Align::Right});
    double x = figures_left(row);
    if (shows_both_figures() || map_.measure == MapMeasure::Time) {
      x += kMapFigureWidth;
      drawing_.text({x - 6, y}, format_seconds(figures.load_s),
                    {time_color(stage), {kMapFont.size, stage == analysis_.slowest_stage}, Align::Right});
    }
    if (shows_both_figures() || map_.measure == MapMeasure::Memory) {
      x += kMapFigureWidth;
      drawing_.text({x - 4, y}, format_bytes(figures.memory.peak()),
                    {over ? palette_.danger : palette_.ink, {kMapFont.size, over}, Align::Right});
    }
    if (row.right() - x > 1) paint_memory_bar({x + 2, y - 4, row.right() - x - 6, 8}, stage);
  }

  /// Green if the stage has become quicker, and amber if slower.
  Color time_color(StageId stage) const {
    if (shot_.before == nullptr || shot_.before->analysis->stages.size() != setup_.stages) return palette_.ink;
    const double was_s = shot_.before->analysis->stages[stage].load_s;
    const double change_s = analysis_.stages[stage].load_s - was_s;
    if (std::abs(change_s) <= 0.001 * was_s) return palette_.ink;
    return change_s < 0 ? palette_.good : palette_.warning;
  }

  /// The limit is at four fifths of the track, which leaves room to show a stage that exceeds it.
  void paint_memory_bar(const Rect& track, StageId stage) {
    const double limit = 0.8 * track.width;
    const double share = analysis_.stages[stage].memory.peak() / std::max(setup_.usable_bytes(stage), 1.0);
    drawing_.box({track.x, track.y, limit, track.height}, palette_.rule);
    drawing_.box({track.x, track.y, std::min(share * limit, track.width), track.height},
                 share > 1 ? palette_.danger : palette_.wire);
    drawing_.box({track.x + limit, track.y - 2, 1, track.height + 4}, palette_.ink);
  }

  void paint_piece(PieceId id) {
    const MapPiece& piece = map_.pieces[id];
    if (piece.cells.empty()) drawing_.box(piece.rect, {}, {palette_.wire, 1, true});
    double covered = -1;
    for (const MapCell& cell : piece.cells) {
      // Whole pixels keep the gaps equal. Of several cells in one pixel, the first stands for all.
      const double left = std::round(cell.rect.x);
      const double gap = cell.rect.width >= 2.5 ? 1 : 0;
      if (left <= covered) continue;
      covered = left;
      paint_cell(cell,
                 {left, cell.rect.y, std::max(std::round(cell.rect.right()) - left - gap, 1.0), cell.rect.height});
    }
    if (id == shot_.selected_piece) drawing_.box(piece.rect, {}, {palette_.accent, 2});
    const bool receives = shot_.active_boundary >= 0 && id.index == shot_.active_boundary + 1;
    if (receives) drawing_.box({piece.rect.x - 4, piece.rect.y, 3, piece.rect.height}, palette_.accent);
  }

  void paint_cell(const MapCell& cell, const Rect& rect) {
    const Tile& tile = tiling_[cell.tile];
    const Color fill =
        draw_tile(drawing_, rect, pattern_of(tile.kind), palette_.stage(setup_.stage_of(cell.piece)), palette_);
    const Font font{rect.height >= 20 ? 11.5 : 10};
    const bool has_figure = rect.height >= 34 && rect.width >= 52;
    const Color ink = ink_on(fill);
    drawing_.text(rect.centre() - Point{0, has_figure ? 7.0 : 0.0}, cell_label(tile, font, rect.width),
                  {ink, font, Align::Centre});
    if (has_figure) {
      drawing_.text(rect.centre() + Point{0, 7},
                    map_.measure == MapMeasure::Time ? format_seconds(cell.value) : format_bytes(cell.value),
                    {mix(ink, fill, 0.2), {10}, Align::Centre});
    }
    if (cell.count < tile.count) {
      drawing_.box(rect, {}, {palette_.ink, 1, true});
      has_parts_ = true;
    }
    if (former_piece(shot_, cell)) {
      draw_moved_mark(drawing_, rect, palette_.ink);
      has_moved_ = true;
    }
    if (selected_.contains({cell.piece, cell.tile})) drawing_.box(rect, {}, {palette_.accent, 2});
    if (!shot_.interactive) drawing_.box(rect, {}).text = cell_tip(shot_, cell);
  }

  void paint_handle(int boundary) {
    const Rect handle = map_.handle(boundary);
    const bool active = boundary == shot_.active_boundary;
    const bool locked = shot_.solution.plan.cut.locked.contains(boundary);
    if (shot_.interactive) {
      drawing_.box({std::round(handle.x) + 2, handle.y + (active ? -1 : 1), active ? 4.0 : 3.0,
                    handle.height - (active ? -2 : 2)},
                   active ? palette_.accent : palette_.wire);
    }
    if (locked || active)
      drawing_.padlock({handle.right() - 4.5, handle.centre().y}, locked ? palette_.accent : palette_.rule);
  }

  void paint_key() {
    const TextStyle style{palette_.muted, kMapFont};
    const Rect& area = map_.footer;
    const Color color = palette_.stage(StageId{0});
    Point at{area.x, area.y + 13};
    // Returns where the sample goes, or nothing once the line is full.
    const auto entry = [&](const std::string& meaning) -> std::optional<Rect> {
      const Rect sample{at.x, at.y - 6, 14, 12};
      if (at.x + 18 + text_width(meaning, kMapFont) > area.right()) return std::nullopt;
      at.x += 30 + drawing_.text(at + Point{18, 0}, meaning, style);
      return sample;
    };
    if (const auto sample = has_moved_ ? entry("moved") : std::nullopt) {
      drawing_.box(*sample, palette_.rule);
      draw_moved_mark(drawing_, *sample, palette_.ink);
    }
    if (const auto sample = has_parts_ ? entry("cut through") : std::nullopt)
      drawing_.box(*sample, {}, {palette_.ink, 1, true});
    if (const auto sample = shot_.solution.plan.cut.locked.empty() ? std::nullopt : entry("locked"))
      drawing_.padlock(sample->centre(), palette_.accent);
    for (int kind = 0; kind < length(tiling_.kinds); ++kind) {
      if (const auto sample = entry(tiling_.kinds.size() == 1 ? "layer" : tiling_.kinds[kind]))
        draw_tile(drawing_, *sample, kind, color, palette_);
    }
    if (const auto sample = entry(tiling_.kinds.empty() ? "module" : "outside the layers"))
      draw_tile(drawing_, *sample, pattern_of(-1), color, palette_);

    std::string note = map_.measure == MapMeasure::Time ? "Width is time for one micro-batch."
                                                        : "Width is weights, their state and activations at the peak.";
    if (shot_.before != nullptr) note += " Green times fell, and amber ones rose.";
    note += shot_.interactive ? " Drag the end of a piece to move its boundary; double-click a cell to open it."
                              : " Memory is one device's peak.";
    drawing_.text({area.x, area.y + 31}, elided(note, kMapFont, area.width), style);
  }

  const MapShot& shot_;
  const StageMap& map_;
  const Tiling& tiling_;
  const Analysis& analysis_;
  const Setup& setup_;
  const Palette& palette_;
  Drawing drawing_;
  std::set<std::pair<PieceId, TileId>> selected_;
  bool has_moved_ = false;
  bool has_parts_ = false;
};

}  // namespace

Drawing draw_map(const MapShot& shot) {
  return MapPainter(shot).paint();
}

Drawing draw_whole_map(const Solution& solution, std::shared_ptr<const Outline> outline, const Solution* baseline,
                       const Palette& palette, double width, MapMeasure measure) {
  const double height = std::clamp(64 + (solution.plan.setup.stages * 20.0), 224.0, 560.0);
  const StageMap map = make_stage_map(solution, std::move(outline), {{width, height}, measure});
  const bool comparable = baseline != nullptr && are_alike(*solution.graph, *baseline->graph);
  return draw_map({map, solution, palette, comparable ? baseline : nullptr});
}

std::string cell_tip(const MapShot& shot, const MapCell& cell) {
  const Tile& tile = shot.map.outline->tiling[cell.tile];
  std::string tip =
      fmt::format("{} on {}\n{}", tile.name, piece_name(shot.solution.plan.setup, cell.piece),
                  shot.map.measure == MapMeasure::Time ? format_seconds(cell.value) + " for each micro-batch"
                                                       : format_bytes(cell.value) + " at the stage's peak");
  if (cell.count < tile.count) tip += fmt::format("\n{} of its {} operators are here", cell.count, tile.count);
  if (is_frozen(*shot.solution.graph, shot.map.outline->nodes_of(cell.tile))) tip += "\nfrozen";
  if (const PieceId was = former_piece(shot, cell)) tip += "\nmoved from " + piece_name(shot.before->plan.setup, was);
  return tip;
}

std::string row_tip(const MapShot& shot, StageId stage) {
  const StageFigures& figures = shot.solution.analysis->stages[stage];
  const Strings contents =
      mapped(figures.pieces, [&](PieceId piece) { return piece_contents(shot.solution, *shot.map.outline, piece); });
  return fmt::format("Stage {}: {}\n{} for each micro-batch, with its transfers\n{} on each device at the peak, of {}",
                     stage, join(wrapped(join(contents, "; "), {}, 400), "\n"), format_seconds(figures.load_s),
                     format_bytes(figures.memory.peak()), format_bytes(shot.solution.plan.setup.usable_bytes(stage)));
}

}  // namespace stagecut
