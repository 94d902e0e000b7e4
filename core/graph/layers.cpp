#include "core/graph/layers.h"

#include <map>

#include "core/base/lists.h"
#include "core/graph/queries.h"

namespace stagecut {
namespace {

/// What is left of "3", "block_3", "layer3" or "Mixed_5b" without its number. Nothing if there is no number.
std::optional<std::string_view> stem_of(std::string_view name) {
  if (name.size() > 2 && !is_digit(name.back()) && is_digit(name[name.size() - 2])) name.remove_suffix(1);
  if (name.empty() || !is_digit(name.back())) return std::nullopt;
  return name.substr(0, name.find_last_not_of("0123456789") + 1);
}

using Family = std::vector<ScopeId>;

class LayerFinder {
 public:
  LayerFinder(const Graph& graph, LayerRule rule)
      : graph_(graph), rule_(rule), weighted_(graph.scopes.size()), sizes_(graph.scopes.size()) {
    for (const Node& node : graph.nodes) {
      const bool weighted = std::ranges::any_of(node.inputs, [&](TensorId input) { return graph[input].is_weight(); });
      for (ScopeId scope = node.scope; scope && !node.derived; scope = graph[scope].parent) {
        ++sizes_[scope];
        if (weighted) weighted_[scope] = true;
      }
    }
  }

  std::vector<ScopeId> find() {
    for (std::vector<ScopeId> pending{kRootScope}; !pending.empty();) {
      const ScopeId scope = pending.back();
      pending.pop_back();
      visit(scope, pending);
    }
    if (rule_ == LayerRule::Blocks) drop_stems();
    // A few blocks in a corner, such as a classifier's, are not what the model is made of.
    if (nodes_in(blocks_) >= nodes_in(plain_)) plain_.clear();
    append(blocks_, plain_);
    if (blocks_.size() == 1 && 3 * nodes_in(blocks_) < sizes_[kRootScope]) return {};
    std::ranges::sort(blocks_);
    return blocks_;
  }

 private:
  int nodes_in(const Family& family) const {
    int count = 0;
    for (const ScopeId scope : family) count += sizes_[scope];
    return count;
  }

  bool has_parts(ScopeId scope) const { return !graph_[scope].children.empty(); }

  /// A Sequential of single modules, such as a convolution, its norm and its activation.
  bool is_chain(ScopeId scope) const {
    return rule_ == LayerRule::Blocks && has_parts(scope) && graph_[scope].nodes.empty() &&
           std::ranges::all_of(graph_[scope].children,
                               [&](ScopeId child) { return !has_parts(child) && is_number(graph_[child].name()); });
  }

  /// Among real blocks, a chain is a stem or changes the resolution.
  void drop_stems() {
    Family real = blocks_;
    std::erase_if(real, [&](ScopeId block) { return is_chain(block); });
    if (2 * real.size() > blocks_.size()) blocks_ = real;
  }

  /// "fc1", "fc2" and "fc3" may be one layer repeated, where "conv1" and "conv2" are only told apart by their numbers.
  bool repeats_one_module(const Family& family) const {
    std::map<std::vector<Shape>, int> alike;
    int most = 0;
    for (const ScopeId member : family) {
      std::vector<Shape> weights;
      for (const NodeId id : graph_[member].nodes) {
        for (const TensorId input : graph_[id].inputs) {
          if (graph_[input].is_weight()) weights.push_back(graph_[input].type.shape);
        }
      }
      most = std::max(most, ++alike[weights]);
    }
    return 2 * most > length(family);
  }

  /// Like ResNet's "layer1", which only holds "layer1.0", "layer1.1" and so on.
  bool is_list_of_blocks(ScopeId scope) const {
    const auto& children = graph_[scope].children;
    const auto numbered = [&](ScopeId child) {
      const auto stem = stem_of(graph_[child].name());
      return stem && stem == stem_of(graph_[children.front()].name());
    };
    return has_parts(scope) && 10 * nodes_in(children) >= 8 * sizes_[scope] &&
           std::ranges::all_of(children, numbered) &&
           std::ranges::all_of(children, [&](ScopeId child) { return has_parts(child); });
  }

  /// Like a Swin's "layers.2", which is mostly "layers.2.blocks.0" and its equals. Experts run side by side, and the
  /// sublayers of a T5 block are not alike.
  bool is_stage_of_blocks(ScopeId scope) const {
    const auto part_names = [&](ScopeId block) {
      return mapped(graph_[block].children, [&](ScopeId part) { return graph_[part].name(); });
    };
    return std::ranges::any_of(graph_[scope].children, [&](ScopeId list) {
      const auto& blocks = graph_[list].children;
      const bool side_by_side = graph_[list].name().find("expert") != std::string_view::npos ||
                                graph_[list].name().find("head") != std::string_view::npos;
      return length(blocks) > 1 && !side_by_side && 2 * sizes_[list] > sizes_[scope] && is_list_of_blocks(list) &&
             !is_chain(blocks[0]) && std::ranges::is_permutation(part_names(blocks[0]), part_names(blocks[1]));
    });
  }

  void visit(ScopeId scope, std::vector<ScopeId>& pending) {
    std::map<std::string_view, Family> families;
    std::map<std::string_view, Family> lists;
    for (const ScopeId child : graph_[scope].children) {
      const auto stem = stem_of(graph_[child].name());
      if (sizes_[child] == 0) continue;
      const bool is_list = stem && is_list_of_blocks(child);
      if (stem) (is_list ? lists : families)[*stem].push_back(child);
      if (!stem || is_list) pending.push_back(child);
    }
    for (auto& [stem, family] : families) {
      if ((!stem.empty() && family.size() == 1) ||
          std::ranges::any_of(family, [&](ScopeId member) { return is_stage_of_blocks(member); })) {
        append(pending, family);
        continue;
      }
      // What stands between lists of blocks, like a Swin's patch merging, only changes the resolution.
      if (rule_ == LayerRule::Blocks && 5 * nodes_in(family) < nodes_in(lists[stem])) continue;
      if (weighted_[scope]) std::erase_if(family, [&](ScopeId member) { return !weighted_[member]; });
      const bool blocks = std::ranges::any_of(family, [&](ScopeId member) { return has_parts(member); });
      const bool is_named_layer = stem.empty() || matches_any("*layer* *block*", lower(stem));
      if (blocks || is_named_layer || rule_ == LayerRule::Numbered || repeats_one_module(family))
        append(blocks ? blocks_ : plain_, family);
    }
  }

  const Graph& graph_;
  LayerRule rule_;
  Table<ScopeId, bool> weighted_;
  Table<ScopeId, int> sizes_;
  Family blocks_;
  Family plain_;
};

}  // namespace

std::vector<ScopeId> find_layers(const Graph& graph, LayerRule rule) {
  return LayerFinder(graph, rule).find();
}

void set_layers(Graph& graph, const std::vector<ScopeId>& layers) {
  graph.layers.clear();
  for (Scope& scope : graph.scopes) scope.layer = -1;
  Table<ScopeId, ScopeId> layer_around(graph.scopes.size());
  for (const ScopeId layer : layers) layer_around[layer] = layer;
  for (const ScopeId id : graph.scopes.ids()) {  // parents come first
    if (id != kRootScope && layer_around[graph[id].parent]) layer_around[id] = layer_around[graph[id].parent];
  }
  // Exporters hoist work on weights, so only the other nodes tell the order.
  for (const Node& node : graph.nodes) {
    const ScopeId layer = layer_around[node.scope];
    if (!layer || node.derived || graph[layer].layer >= 0) continue;
    graph.scopes[layer].layer = length(graph.layers);
    graph.layers.push_back(layer);
  }
  for (const ScopeId id : graph.scopes.ids()) {
    if (layer_around[id]) graph.scopes[id].layer = graph[layer_around[id]].layer;
  }
  for (Node& node : graph.nodes) node.layer = graph[node.scope].layer;
}

Table<NodeId, int> layer_slots(const Graph& graph) {
  const int layers = length(graph.layers);
  const int mtp = layers + 1;
  const int head = layers + 2;
  const ScopeId mtp_scope = graph.transformer ? graph.find_scope(graph.transformer->names.root + ".mtp") : ScopeId{};
  const auto in_mtp = [&](NodeId id) { return mtp_scope && is_within(graph, graph[id].scope, mtp_scope); };

  Table<NodeId, int> slots(graph.nodes.size(), kNoSlot);
  for (const NodeId id : graph.nodes.ids()) {
    if (graph[id].derived) continue;
    int latest = kNoSlot;
    graph.for_producers(id, [&](NodeId producer) { latest = std::max(latest, slots[producer]); });
    if (graph[id].part.in_tower) {
      slots[id] = 0;
    } else if (graph[id].layer >= 0) {
      slots[id] = std::max(latest, graph[id].layer + 1);
    } else if (in_mtp(id)) {
      slots[id] = mtp;
    } else {
      slots[id] = latest >= layers ? head : latest;
    }
  }
  for (const NodeId id : graph.nodes.ids() | std::views::reverse) {
    if (graph[id].derived) continue;
    int first = head;
    bool is_read = false;
    graph.for_consumers(id, [&](NodeId consumer) {
      first = std::min(first, slots[consumer]);
      is_read = true;
    });
    if (slots[id] == kNoSlot) slots[id] = first > 1 && is_read ? first : 0;
    slots[id] = std::min(slots[id], first);
  }
  return slots;
}

}  // namespace stagecut
