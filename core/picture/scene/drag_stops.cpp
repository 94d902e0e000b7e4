#include "core/picture/scene/drag_stops.h"

#include "core/base/lists.h"
#include "core/cut/edit.h"

namespace stagecut {
namespace {

/// What a drag does not divide.
struct DragUnit {
  Rect rect;
  std::span<const NodeId> nodes;
};

std::vector<DragUnit> units_of(const Scene& scene, PieceId piece) {
  std::vector<DragUnit> units;
  for (std::vector<BoxId> pending{BoxId{piece.index}}; !pending.empty();) {
    const BoxId id = pending.back();
    pending.pop_back();
    const Box& box = scene[id];
    for (int i = 0; i < box.children; ++i) pending.push_back(box.child(i));
    if (box.kind == BoxKind::Run) {
      for (int i = 0; i < box.repeats; ++i) units.push_back({scene.slat(id, i), scene.nodes_of(id, i)});
    } else if (box.is_leaf()) {
      units.push_back({box.rect, scene.nodes_of(id)});
    }
  }
  std::ranges::stable_sort(units, {}, [](const DragUnit& unit) { return unit.rect.centre().y; });
  return units;
}

}  // namespace

DragStops::DragStops(const Scene& scene, int boundary) : boundary_(boundary) {
  const PieceId above{boundary};
  add_band(scene, above);
  origin_ = count();
  stops_.push_back({scene.band(above).rect.bottom(), length(nodes_)});
  add_band(scene, above.next());
}

void DragStops::add_band(const Scene& scene, PieceId piece) {
  const std::vector<DragUnit> units = units_of(scene, piece);
  for (int i = 0; i < length(units); ++i) {
    append(nodes_, units[i].nodes);
    if (i + 1 == length(units)) break;
    const Rect& above = units[i].rect;
    const Rect& below = units[i + 1].rect;
    const bool side_by_side = below.centre().y - above.centre().y < std::min({above.height, below.height, 4.0}) / 2;
    const double y =
        above.bottom() <= below.y ? (above.bottom() + below.y) / 2 : (above.centre().y + below.centre().y) / 2;
    if (!side_by_side) stops_.push_back({y, length(nodes_)});
  }
}

DragStops::DragStops(const StageMap& map, const Solution& solution, int boundary) : boundary_(boundary) {
  constexpr double kLeastTravel = 10;  // so that a hand can stop on either side of a thin cell
  std::vector<MapCell> cells = map.pieces[PieceId{boundary}].cells;
  const int own = length(cells);
  append(cells, map.pieces[PieceId{boundary + 1}].cells);
  double x = 0;
  for (int i = 0; i <= length(cells); ++i) {
    if (i == own) origin_ = count();
    const bool empties = i == 0 || i == length(cells);
    if (i == own || !empties || solution.plan.setup.habits.runs_empty_pieces) stops_.push_back({x, length(nodes_)});
    if (i == length(cells)) break;
    append(nodes_, map.nodes_of(cells[i], solution.analysis->placement));
    x += std::max(cells[i].rect.width, kLeastTravel);
  }
  const double start = position(origin_);
  for (Stop& stop : stops_) stop.position -= start;
}

int DragStops::nearest(double position) const {
  const int after = static_cast<int>(std::ranges::lower_bound(stops_, position, {}, &Stop::position) - stops_.begin());
  if (after == 0 || after == count()) return std::min(after, count() - 1);
  return stops_[after].position - position < position - stops_[after - 1].position ? after : after - 1;
}

NodeId DragStops::node_before(int stop) const {
  return stops_[stop].nodes_before == 0 ? NodeId{} : nodes_[stops_[stop].nodes_before - 1];
}

Solution DragStops::moved(const Solution& before, int stop) const {
  if (stop == origin_) return before;
  const auto [from, to] = std::minmax(stops_[stop].nodes_before, stops_[origin_].nodes_before);
  const PieceId piece{stop > origin_ ? boundary_ : boundary_ + 1};
  return with_cut(before,
                  move_to_piece(*before.graph, before.plan.cut, std::span(nodes_).subspan(from, to - from), piece));
}

}  // namespace stagecut
