#include "core/picture/scene/tiles.h"

#include "core/base/error.h"
#include "core/base/lists.h"
#include "core/graph/queries.h"
#include "core/ops/registry.h"
#include "core/picture/scene/outline.h"
#include "core/picture/scene/parts.h"

namespace stagecut {
namespace {

constexpr int kMostTileKinds = 6;  ///< the map has a pattern for each; any further kinds share the last

/// The root's children, but with each tower opened down to its layers.
std::vector<GroupId> tile_groups(const Graph& graph, const Outline& outline) {
  std::vector<GroupId> found;
  for (std::vector pending{kRootGroup}; !pending.empty();) {
    const GroupId id = pending.back();
    pending.pop_back();
    const auto nodes = outline.nodes_of(id);
    const auto differs = [&](NodeId node) { return graph[node].part.tower_layer != graph[nodes[0]].part.tower_layer; };
    if (id != kRootGroup && std::ranges::none_of(nodes, differs)) {
      found.push_back(id);
      continue;
    }
    for (int i = outline[id].children - 1; i >= 0; --i) pending.push_back(outline[id].child(i));
  }
  return found;
}

bool has_family(const Graph& graph, std::span<const NodeId> nodes, Family family) {
  return std::ranges::any_of(nodes, [&](NodeId node) { return def_of(graph[node]).family == family; });
}

std::string layer_kind_text(const Graph& graph, std::span<const NodeId> nodes) {
  Strings words;
  if (has_family(graph, nodes, Family::Attention)) words.emplace_back("attention");
  const auto has_any = [&](std::string_view ops) {
    return std::ranges::any_of(nodes, [&](NodeId node) { return matches_any(ops, graph[node].op); });
  };
  if (has_any("SelectiveScan StateSpaceScan")) words.emplace_back("state space");
  if (has_any("GatedDeltaRule")) words.emplace_back("linear attention");
  if (has_family(graph, nodes, Family::Routing)) words.emplace_back("experts");
  if (words.empty() && graph.transformer) words.emplace_back("MLP");
  return graph[nodes.front()].part.in_tower ? "tower" : join(words, " and ");
}

std::string last_word(const std::string& path) {
  return path.substr(path.rfind('.') + 1);
}

/// A module goes by its own name. Loose operators with weights go by their place among the layers.
std::string name_outside_layers(const Group& group, bool is_minor, int layers_before, int layers) {
  if (group.scope) return is_number(last_word(group.title)) ? group.title : last_word(group.title);
  if (is_minor || group.node || layers == 0) return group.title;
  if (layers_before == 0) return "stem";
  return layers_before == layers ? "head" : group.title;
}

/// The shortest form of a name: its number, as in "5.2" of "features.5.2", or the usual word for an end of a model.
std::optional<std::string> short_form(const std::string& name) {
  constexpr size_t kLongestNumber = 6;
  if (matches_any("*head", name)) return "head";
  if (matches_any("embed* wte tok_emb*", name)) return "embed";
  const size_t digit = name.find_first_of("0123456789");
  if (digit == std::string::npos || name.size() - digit > kLongestNumber) return std::nullopt;
  return name.substr(digit);
}

std::string layer_name(const Graph& graph, const Group& group) {
  const std::string& name = group.layer < 0 && group.scope ? graph[group.scope].path : group.title;
  return matches_any("model.* transformer.*", name) ? name.substr(name.find('.') + 1) : name;
}

/// "blocks.3" to "blocks.9" as "blocks.3-9".
std::string tower_range_text(const Tile& first, const Tile& last) {
  return &first == &last ? first.name : fmt::format("{}-{}", first.name, last.label);
}

}  // namespace

Tiling make_tiling(const Graph& graph, const Outline& outline) {
  Tiling tiling{.of_node = Table<NodeId, TileId>(graph.nodes.size())};
  std::vector<uint64_t> likenesses;
  int layers_before = 0;
  for (const GroupId id : tile_groups(graph, outline)) {
    const Group& group = outline[id];
    const auto nodes = outline.nodes_of(id);
    const int tower_layer = graph[nodes.front()].part.tower_layer;
    Tile tile{.first = group.first, .count = group.count, .layer = group.layer};
    if (group.layer >= 0 || tower_layer >= 0) {
      tile.name = layer_name(graph, group);
      tile.label = short_form(tile.name).value_or(std::to_string(std::max(group.layer, tower_layer)));
      const uint64_t likeness = likeness_of(graph, {{nodes.begin(), nodes.end()}, group.scope});
      tile.kind = std::min(intern(likenesses, likeness), kMostTileKinds - 1);
      if (tile.kind == length(tiling.kinds)) {
        const std::string words = layer_kind_text(graph, nodes);
        tiling.kinds.push_back(words.empty() || contains(tiling.kinds, words) ? "like " + tile.name : words);
      }
      if (length(likenesses) > kMostTileKinds) {
        likenesses.pop_back();
        tiling.kinds.back() = "other layers";
      }
      layers_before = std::max(layers_before, group.layer + 1);
    } else {
      tile.is_minor = !has_family(graph, nodes, Family::Loss) &&
                      std::ranges::none_of(nodes, [&](NodeId node) { return reads_a_matrix(graph, node); });
      tile.is_named = group.scope || group.node;
      tile.name = name_outside_layers(group, tile.is_minor, layers_before, length(graph.layers));
      // "features.2" is numbered with the layers, but "conv1" is not.
      const std::string brief = short_form(tile.name).value_or(tile.name);
      tile.label = is_digit(brief[0]) && !is_number(last_word(tile.name)) ? tile.name : brief;
      // Without layers, many stretches may have the same two ends, so they are numbered.
      if (!tile.is_named && graph.layers.empty()) {
        tile.label = std::to_string(tiling.tiles.size());
        tile.name = fmt::format("{}: {}", tile.label, tile.name);
      }
    }
    const TileId added = tiling.tiles.add(std::move(tile));
    for (const NodeId node : nodes) tiling.of_node[node] = added;
  }
  for (const NodeId node : graph.nodes.ids()) tiling.of_node[node] = tiling.of_node[outline[outline.leaves[node]].node];
  return tiling;
}

std::string tiles_text(const Graph& graph, const Tiling& tiling, std::span<const TileId> tiles) {
  constexpr int kMostNames = 6;
  std::vector<TileId> named(tiles.begin(), tiles.end());
  const auto is_minor = [&](TileId id) { return tiling[id].is_minor; };
  if (!std::ranges::all_of(named, is_minor)) std::erase_if(named, is_minor);

  const auto is_layer = [&](TileId id) { return tiling[id].layer >= 0; };
  const auto is_tower_layer = [&](TileId id) { return tiling[id].kind >= 0 && !is_layer(id); };
  Strings names;
  for (auto start = named.begin(), end = start; start != named.end(); start = end) {
    if (is_layer(*start)) {
      end = std::find_if_not(start, named.end(), is_layer);
      std::vector<int> layers = mapped(std::span(start, end), [&](TileId id) { return tiling[id].layer; });
      sort_unique(layers);
      names.push_back(layers_text(graph, layers));
    } else if (is_tower_layer(*start)) {
      end = std::find_if_not(start, named.end(), is_tower_layer);
      names.push_back(tower_range_text(tiling[*start], tiling[*std::prev(end)]));
    } else {
      end = std::next(start);
      if (names.empty() || names.back() != tiling[*start].name) names.push_back(tiling[*start].name);
    }
  }
  if (length(names) <= kMostNames) return join(names, ", ");
  return fmt::format("{}, {} … {}, {}", names[0], names[1], names[names.size() - 2], names.back());
}

}  // namespace stagecut
