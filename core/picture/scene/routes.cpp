#include <map>
#include <set>
#include <tuple>

#include "core/base/lists.h"
#include "core/picture/scene/scene.h"

namespace stagecut {
namespace {

constexpr int kMostLanes = 24;

BoxId outermost(const Scene& scene, BoxId box) {
  while (scene[scene[box].parent].kind != BoxKind::Band) box = scene[box].parent;
  return box;
}

/// Whether a straight line can join a box to the bottom (`below`) or the top of its band: that edge is near, and no
/// sibling is in the way.
bool is_exposed(const Scene& scene, BoxId id, bool below) {
  constexpr double kFarthestEdge = 160;
  const Box& band = scene[scene[id].parent];
  const Rect& rect = scene[id].rect;
  const Rect path = below ? Rect{rect.centre().x, rect.bottom() + 1, 0, band.rect.height}
                          : Rect{rect.centre().x, band.rect.y, 0, rect.y - band.rect.y - 1};
  if ((below ? band.rect.bottom() - rect.bottom() : rect.y - band.rect.y) > kFarthestEdge) return false;
  for (int i = 0; i < band.children; ++i) {
    if (scene[band.child(i)].rect.meets(path.grown(0.5))) return false;
  }
  return true;
}

/// `skipping` has the tensors that are sent past a stage. Others that pass a band are made anew where they are read.
RouteKind kind_of(const Scene& scene, const Route& route, const std::set<TensorId>& skipping) {
  const int distance = scene[route.to.front()].parent.index - scene[route.from].parent.index;
  if (distance < 0) return RouteKind::Backward;
  if (distance == 1 && is_exposed(scene, route.from, true) && is_exposed(scene, route.to.front(), false))
    return RouteKind::Direct;
  return skipping.contains(route.tensor) ? RouteKind::Skip : RouteKind::Rail;
}

void add_shared_weights(const Scene& scene, const Solution& solution, std::vector<Route>& routes) {
  for (const Transfer& transfer : solution.analysis->transfers) {
    if (!transfer.parameter || !transfer.reader) continue;
    for (const NodeId user : (*solution.graph)[transfer.tensor].consumers) {
      const BoxId from = outermost(scene, scene.leaves[user]);
      const BoxId to = outermost(scene, scene.leaves[transfer.reader]);
      if (scene[from].parent.index != transfer.from_piece.index || from == to) continue;
      routes.push_back({RouteKind::Weight, transfer.tensor, from, {to}});
      break;
    }
  }
}

std::pair<double, double> extent_of(const Scene& scene, const Route& route) {
  double top = scene[route.from].rect.bottom() - 1;
  double bottom = top;
  for (const BoxId target : route.to) {
    top = std::min(top, scene[target].rect.y);
    bottom = std::max(bottom, scene[target].rect.y + 1);
  }
  return {top, bottom};
}

/// Gives each rail, from the shortest up, the innermost lane that is free over its height, so that nested skips do not
/// cross. The last lane takes all that find no other. Returns the number of lanes.
int assign_lanes(Scene& scene) {
  std::vector<std::tuple<double, double, Route*>> rails;
  for (Route& route : scene.routes) {
    const auto [top, bottom] = extent_of(scene, route);
    if (route.kind != RouteKind::Direct) rails.emplace_back(bottom - top, top, &route);
  }
  std::ranges::sort(rails);
  std::vector<std::map<double, double>> lanes;  // from the bottom of each rail to its top
  for (const auto& [height, top, route] : rails) {
    int lane = 0;
    for (; lane < length(lanes); ++lane) {
      const auto next = lanes[lane].lower_bound(top);
      if (next == lanes[lane].end() || next->second > top + height || lane == kMostLanes - 1) break;
    }
    if (lane == length(lanes)) lanes.emplace_back();
    lanes[lane][top + height] = top;
    route->lane = lane;
  }
  return length(lanes);
}

}  // namespace

void lay_routes(Scene& scene, const Solution& solution, std::vector<Route> routes) {
  std::set<TensorId> skipping;
  for (const Transfer& transfer : solution.analysis->transfers) {
    if (transfer.skips()) skipping.insert(transfer.tensor);
  }
  for (Route& route : routes) route.kind = kind_of(scene, route, skipping);
  add_shared_weights(scene, solution, routes);
  std::map<std::tuple<RouteKind, BoxId, BoxId>, Route> joined;
  for (const Route& route : routes) {
    const BoxId target = route.kind == RouteKind::Direct ? route.to.front() : BoxId{};
    joined.try_emplace({route.kind, route.from, target}, route).first->second.to.push_back(route.to.front());
  }
  for (auto& [key, route] : joined) {
    sort_unique(route.to);
    scene.routes.push_back(std::move(route));
  }
  scene.rails_x = scene.bounds.right() + 24;
  if (const int lanes = assign_lanes(scene); lanes > 0) scene.bounds.width += 24 + (lanes * kLaneGap);
}

}  // namespace stagecut
