#include "core/picture/scene/arrange.h"

#include <array>
#include <ranges>

#include "core/base/lists.h"

namespace stagecut {
namespace {

/// Graphviz takes many seconds on a sketch beyond these sizes, and adds nothing to a plain chain.
bool suits_graphviz(const Sketch& sketch) {
  constexpr size_t kMostBoxes = 400;
  constexpr size_t kMostArrows = 800;
  constexpr double kLongestSide = 30'000;
  const bool chain =
      std::ranges::all_of(sketch.arrows, [](const auto& arrow) { return arrow.second == arrow.first + 1; });
  const bool huge =
      std::ranges::any_of(sketch.sizes, [](Size size) { return std::max(size.width, size.height) > kLongestSide; });
  return !chain && !huge && sketch.sizes.size() <= kMostBoxes && sketch.arrows.size() <= kMostArrows;
}

/// Each box's row is the length of the longest path to it. The arrows are sorted, so one pass will do.
std::vector<int> rows_of(const Sketch& sketch) {
  std::vector<int> row(sketch.sizes.size());
  for (const auto& [from, to] : sketch.arrows) row[to] = std::max(row[to], row[from] + 1);
  return row;
}

}  // namespace

std::vector<Point> falling_curve(Point from, Point to) {
  const double middle = (from.y + to.y) / 2;
  return {from, {from.x, middle}, {to.x, middle}, to};
}

Arranged arrange_in_rows(const Sketch& sketch) {
  if (sketch.sizes.empty()) return {};
  const std::vector<int> row_of = rows_of(sketch);
  std::vector<Rect> rows(std::ranges::max(row_of) + 1, Rect{.width = -kColumnGap});
  Arranged result;
  for (int i = 0; i < length(row_of); ++i) {
    Rect& row = rows[row_of[i]];
    result.corners.push_back({row.width + kColumnGap, 0});
    row.width += kColumnGap + sketch.sizes[i].width;
    row.height = std::max(row.height, sketch.sizes[i].height);
    result.size.width = std::max(result.size.width, row.width);
  }
  for (int i = 1; i < length(rows); ++i) rows[i].y = rows[i - 1].bottom() + kRowGap;
  result.size.height = rows.back().bottom();

  // Arrows that skip a row go round the right of all rows.
  const double outside = result.size.width + kColumnGap;
  for (int i = 0; i < length(row_of); ++i) {
    const Rect& row = rows[row_of[i]];
    result.corners[i] = result.corners[i] +
                        Point{(result.size.width - row.width) / 2, row.y + ((row.height - sketch.sizes[i].height) / 2)};
  }
  for (const auto& [from, to] : sketch.arrows) {
    const Point start = result.corners[from] + Point{sketch.sizes[from].width / 2, sketch.sizes[from].height};
    const Point end = result.corners[to] + Point{sketch.sizes[to].width / 2, 0};
    if (row_of[to] == row_of[from] + 1) {
      result.curves.push_back(falling_curve(start, end));
      continue;
    }
    const std::array<Point, 4> stations{start, Point{outside, rows[row_of[from] + 1].y},
                                        Point{outside, rows[row_of[to] - 1].bottom()}, end};
    std::vector<Point>& curve = result.curves.emplace_back(1, start);
    for (int i = 0; i < 3; ++i) append(curve, falling_curve(stations[i], stations[i + 1]) | std::views::drop(1));
    result.size.width = outside;
  }
  return result;
}

std::vector<std::shared_ptr<const Arranged>> Arranger::arrange(std::span<const Sketch> sketches,
                                                               const Progress& progress) {
  const std::scoped_lock lock(mutex_);
  constexpr size_t kMostRemembered = 20'000;
  if (known_.size() > kMostRemembered) known_.clear();
  std::vector<std::shared_ptr<const Arranged>*> places;
  std::vector<const Sketch*> wanted;
  for (const Sketch& sketch : sketches) {
    auto& [key, place] = *known_.try_emplace(sketch).first;
    places.push_back(&place);
    if (place) continue;
    if (!suits_graphviz(key)) {
      place = std::make_shared<Arranged>(arrange_in_rows(key));
    } else if (!contains(wanted, &key)) {
      wanted.push_back(&key);
    }
  }
  if (!wanted.empty()) {
    std::vector<Arranged> placed =
        arrange_with_graphviz(wanted, program_, failed_last_ ? patience_ / 20 : patience_, progress);
    failed_last_ = placed.empty();
    for (int i = 0; i < length(wanted); ++i) {
      Arranged result = failed_last_ ? arrange_in_rows(*wanted[i]) : std::move(placed[i]);
      result.makeshift = failed_last_;
      known_[*wanted[i]] = std::make_shared<Arranged>(std::move(result));
    }
  }
  return mapped(places, [](const auto* place) { return *place; });
}

}  // namespace stagecut
