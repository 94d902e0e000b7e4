#include "core/picture/scene/scene.h"

#include <cmath>

#include "core/base/lists.h"
#include "core/picture/scene/captions.h"

namespace stagecut {
namespace {

constexpr double kOpenMargin = 12;
constexpr double kBandMargin = 20;
constexpr double kLeastBandContent = 40;
constexpr int kMostPorts = 8;

/// Works in three passes. Boxes and their wires are made level by level from the bands down. Sizes go from the deepest
/// level up, since an open box is as large as its arranged children. Positions then go from the bands down again.
class SceneMaker {
 public:
  SceneMaker(const Solution& solution, std::shared_ptr<const Outline> outline, const Folding& folding)
      : solution_(solution),
        graph_(*solution.graph),
        outline_(*outline),
        folding_(folding),
        slot_(graph_.nodes.size(), -1) {
    scene_.outline = std::move(outline);
    scene_.leaves = Table<NodeId, BoxId>(graph_.nodes.size());
  }

  Scene make(Arranger& arranger, const Progress& progress) {
    add_bands();
    std::vector<std::vector<BoxId>> levels;
    for (BoxId id{0}; id.index < scene_.boxes.size();) {
      std::vector<BoxId>& level = levels.emplace_back();
      for (const int end = scene_.boxes.size(); id.index < end; ++id.index) {
        if (scene_[id].kind != BoxKind::Band && scene_[id].kind != BoxKind::Open) continue;
        progress.check();
        add_children(id);
        level.push_back(id);
      }
      for (const BoxId parent : level) add_wires(parent);
    }
    for (const NodeId node : graph_.nodes.ids())
      scene_.leaves[node] = scene_.leaves[outline_[outline_.leaves[node]].node];
    for (const auto& level : std::views::reverse(levels)) arrange(level, arranger, progress);
    position();
    lay_routes(scene_, solution_, std::move(routes_));
    return std::move(scene_);
  }

 private:
  int position_of(NodeId node) const { return outline_[outline_.leaves[node]].first; }
  bool holds(const Box& box, NodeId node) const {
    return slot_[node] >= box.first && slot_[node] < box.first + box.count;
  }

  void add_bands() {
    scene_.bands = solution_.plan.setup.pieces();
    Table<PieceId, std::vector<NodeId>> members(scene_.bands);
    for (const NodeId node : outline_.order) members[solution_.analysis->placement.home(node)].push_back(node);
    for (const auto& nodes : members) {
      scene_.boxes.add({.group = kRootGroup, .first = length(scene_.nodes), .count = length(nodes)});
      append(scene_.nodes, nodes);
    }
    for (int i = 0; i < length(scene_.nodes); ++i) slot_[scene_.nodes[i]] = i;
  }

  bool can_fold_into_run(const Box& box) const {
    const Group& group = outline_[box.group];
    return box.is_leaf() && group.likeness != 0 && !folding_.apart[box.group] && box.count >= group.count;
  }

  /// A box for each child of the box's group that has nodes on this piece, with like neighbours folded into runs.
  std::vector<Box> parts_of(BoxId id) const {
    const Box& box = scene_[id];
    const auto siblings = std::views::iota(0, outline_[box.group].children);
    std::vector<Box> parts;
    for (int first = box.first, end = first; first < box.first + box.count; first = end) {
      const int index = *std::ranges::partition_point(siblings, [&](int i) {
        const Group& sibling = outline_[outline_[box.group].child(i)];
        return sibling.first + sibling.count <= position_of(scene_.nodes[first]);
      });
      const GroupId child = outline_[box.group].child(index);
      const Group& group = outline_[child];
      while (end < box.first + box.count && position_of(scene_.nodes[end]) < group.first + group.count) ++end;
      const BoxKind folded = folding_.open[child] ? BoxKind::Open : BoxKind::Closed;
      const Box part{.kind = group.node ? BoxKind::Operator : folded,
                     .group = child,
                     .first = first,
                     .count = end - first,
                     .parent = id};
      if (!parts.empty() && can_fold_into_run(part) && can_fold_into_run(parts.back()) &&
          parts.back().group.index + parts.back().repeats == child.index &&
          outline_[parts.back().group].likeness == group.likeness) {
        parts.back().kind = BoxKind::Run;
        parts.back().count += part.count;
        ++parts.back().repeats;
      } else {
        parts.push_back(part);
      }
    }
    return parts;
  }

  /// The tensors that get a port. In a band they are the graph's inputs. In an open group they are all that come from
  /// outside, but there are none if only its first part reads them, since the wire to the group then says it all.
  std::vector<TensorId> ports_of(const Box& box, const std::vector<Box>& parts) const {
    std::vector<TensorId> ports;
    bool plain = box.kind == BoxKind::Open;
    for (int slot = box.first; slot < box.first + box.count; ++slot) {
      for (const TensorId input : graph_[scene_.nodes[slot]].inputs) {
        const NodeId producer = graph_[input].producer;
        const bool outside = box.kind == BoxKind::Open && producer && slot_[producer] >= 0 && !holds(box, producer);
        if (!outside && graph_[input].kind != TensorKind::Input) continue;
        if (length(ports) < kMostPorts) intern(ports, input);
        plain = plain && holds(parts.front(), scene_.nodes[slot]);
      }
    }
    if (plain) ports.clear();
    return ports;
  }

  void add_children(BoxId id) {
    const std::vector<Box> parts = parts_of(id);
    const std::vector<TensorId> ports = ports_of(scene_[id], parts);
    scene_.boxes[id].first_child = {scene_.boxes.size()};
    scene_.boxes[id].children = length(ports) + length(parts);
    for (const TensorId tensor : ports) scene_.boxes.add({.kind = BoxKind::Port, .tensor = tensor, .parent = id});
    for (const Box& part : parts) {
      const BoxId child = scene_.boxes.add(part);
      for (const NodeId node : scene_.nodes_of(child)) scene_.leaves[node] = child;
    }
  }

  /// The box that `tensor` comes from: a port or a child of `box`, or for a band another band's child.
  BoxId source_of(const Box& box, TensorId tensor) const {
    const NodeId producer = graph_[tensor].producer;
    if (producer && slot_[producer] >= 0 && (box.kind == BoxKind::Band || holds(box, producer)))
      return scene_.leaves[producer];
    for (int i = 0; i < box.children && scene_[box.child(i)].kind == BoxKind::Port; ++i) {
      if (scene_[box.child(i)].tensor == tensor) return box.child(i);
    }
    return {};
  }

  void add_wires(BoxId id) {
    Box& box = scene_.boxes[id];
    std::map<std::pair<BoxId, BoxId>, TensorId> wires;
    std::map<TensorId, BoxId> first_readers;
    for (const NodeId node : scene_.nodes_of(id)) {
      const BoxId to = scene_.leaves[node];
      for (const TensorId input : graph_[node].inputs) {
        const BoxId from = source_of(box, input);
        if (!from || from == to) continue;
        const bool rail = box.kind == BoxKind::Band && outline_.hubs[input] &&
                          first_readers.try_emplace(input, to).first->second != to;
        if (rail || scene_[from].parent != id) {
          routes_.push_back({.tensor = input, .from = from, .to = {to}});
          continue;
        }
        TensorId& tensor = wires.try_emplace({from, to}, input).first->second;
        if (tensor != input && graph_[input].type.bytes() > graph_[tensor].type.bytes()) tensor = input;
      }
    }
    for (const auto& [ends, tensor] : wires) box.wires.push_back({ends.first, ends.second, tensor});
  }

  void arrange(const std::vector<BoxId>& level, Arranger& arranger, const Progress& progress) {
    std::vector<Sketch> sketches;
    for (const BoxId id : level) {
      const Box& box = scene_[id];
      Sketch& sketch = sketches.emplace_back();
      for (int i = 0; i < box.children; ++i) {
        Box& child = scene_.boxes[box.child(i)];
        Size size = caption_size(solution_, scene_, box.child(i));
        if (child.kind == BoxKind::Open) {
          size = {std::max(size.width, std::ceil(child.arrangement->size.width) + (2 * kOpenMargin)),
                  kOpenHeader + std::ceil(child.arrangement->size.height) + kOpenMargin + 4};
        }
        child.rect = {0, 0, size.width, size.height};
        sketch.sizes.push_back(size);
      }
      for (const Wire& wire : box.wires)
        sketch.arrows.emplace_back(wire.from.index - box.first_child.index, wire.to.index - box.first_child.index);
    }
    const auto arrangements = arranger.arrange(sketches, progress);
    for (int i = 0; i < length(level); ++i) scene_.boxes[level[i]].arrangement = arrangements[i];
  }

  /// The x of the child with the most nodes. Bands line up on it, so that the main path runs straight down.
  double spine_of(const Box& band) const {
    if (band.children == 0) return 0;
    const int main =
        std::ranges::max(std::views::iota(0, band.children), {}, [&](int i) { return scene_[band.child(i)].count; });
    return band.arrangement->corners[main].x + (scene_[band.child(main)].rect.width / 2);
  }

  void position() {
    double y = 0;
    for (Box& box : scene_.boxes) {
      if (!box.arrangement) continue;
      scene_.makeshift = scene_.makeshift || box.arrangement->makeshift;
      const Size content = box.arrangement->size;
      if (box.kind == BoxKind::Band) {
        box.rect = {-spine_of(box), y, content.width, std::max(content.height, kLeastBandContent) + (2 * kBandMargin)};
        box.origin = box.rect.centre() - Point{content.width / 2, content.height / 2};
        y = box.rect.bottom();
        scene_.bounds = scene_.bounds.joined(box.rect);
      } else {
        box.origin = {box.rect.centre().x - (content.width / 2), box.rect.y + kOpenHeader + 4};
      }
      for (int i = 0; i < box.children; ++i) {
        Rect& rect = scene_.boxes[box.child(i)].rect;
        rect.x = box.origin.x + box.arrangement->corners[i].x;
        rect.y = box.origin.y + box.arrangement->corners[i].y;
      }
    }
  }

  const Solution& solution_;
  const Graph& graph_;
  const Outline& outline_;
  const Folding& folding_;
  Table<NodeId, int> slot_;  ///< in Scene::nodes
  std::vector<Route> routes_;
  Scene scene_;
};

}  // namespace

Scene make_scene(const Solution& solution, std::shared_ptr<const Outline> outline, const Folding& folding,
                 Arranger& arranger, const Progress& progress) {
  return SceneMaker(solution, std::move(outline), folding).make(arranger, progress);
}

std::span<const NodeId> Scene::nodes_of(BoxId run, int repeat) const {
  return outline->nodes_of(GroupId{boxes[run].group.index + repeat});
}

Rect Scene::slat(BoxId run, int repeat) const {
  const Rect& whole = boxes[run].rect;
  const double height = whole.height / boxes[run].repeats;
  return {whole.x, whole.y + (repeat * height), whole.width, height};
}

PieceId Scene::band_at(double y) const {
  const auto all = ids<PieceId>(bands - 1);
  const auto found = std::ranges::partition_point(all, [&](PieceId piece) { return band(piece).rect.bottom() < y; });
  return {static_cast<int>(found - all.begin())};
}

BoxId Scene::box_at(Point point) const {
  BoxId found;
  const Box* outer = &band(band_at(point.y));
  int i = 0;
  while (i < outer->children) {
    if (boxes[outer->child(i)].rect.contains(point)) {
      found = outer->child(i);
      outer = &boxes[found];
      i = 0;  // go on among its own children
    } else {
      ++i;
    }
  }
  return found;
}

}  // namespace stagecut
