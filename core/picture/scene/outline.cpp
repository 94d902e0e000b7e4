#include "core/picture/scene/outline.h"

#include <deque>

#include "core/base/error.h"
#include "core/base/lists.h"
#include "core/graph/queries.h"
#include "core/ops/registry.h"
#include "core/picture/scene/parts.h"

namespace stagecut {
namespace {

constexpr int kSmallGraph = 24;     ///< up to this many nodes fit on a screen, so the graph starts open
constexpr int kWidestLevel = 64;    ///< a longer row of parts is merged into stretches
constexpr int kMostLoose = 3;       ///< a longer row of operators between the layers of a large graph becomes one box
constexpr int kLeastHubLayers = 3;  ///< a tensor that this many layers read is a hub
constexpr double kWrapperShare = 0.8;  ///< a module with more than this share of the nodes is only a wrapper

std::vector<NodeId> shown_nodes(const Graph& graph) {
  const bool has_data = std::ranges::any_of(graph.nodes, [](const Node& node) { return !node.derived; });
  std::vector<NodeId> shown;
  for (const NodeId id : graph.nodes.ids()) {
    bool read = false;
    graph.for_consumers(id, [&](NodeId) { read = true; });
    const Annotations& notes = graph[id].notes;
    if (!has_data || !graph[id].derived || !read || notes.label || notes.measured) shown.push_back(id);
  }
  return shown;
}

/// `path` without the scope that is known from the context.
std::string relative_to(const std::string& path, const Scope& context) {
  const size_t known = context.path.size();
  return known > 0 && path.size() > known + 1 && path.starts_with(context.path) && path[known] == '.'
             ? path.substr(known + 1)
             : path;
}

/// A name that a person chose says more than the operator's; one that an exporter made up says less.
std::string operator_title(const Graph& graph, const Node& node) {
  // A profiler numbers its nodes, and says in an attribute what they are.
  if (node.attrs.is_text("module")) return node.attrs.text("module").substr(0, node.attrs.text("module").find('('));
  const std::string name = relative_to(node.name, graph[node.scope]);
  // A profile has no operators, so there the end of a name is all that tells nodes apart.
  if (node.opaque && node.notes.measured) return name.substr(name.find_last_of('/', name.size() - 2) + 1);
  return contains(name, '/') || name.starts_with("node_") || name.size() > 32 ? node.op : name;
}

double forward_flops(const Graph& graph, NodeId node) {
  const OpDef& def = def_of(graph[node]);
  return def.work == nullptr ? 0 : def.work(call_of(graph, node)).product.flops();
}

/// Builds the tree from the root down, breadth first. Each group's nodes are divided by module, put in running order,
/// and merged where they would be too many; each part of several nodes then waits to be divided in its turn.
class OutlineMaker {
 public:
  explicit OutlineMaker(const Graph& graph)
      : graph_(graph), dissolved_(graph.scopes.size()), part_of_(graph.nodes.size(), -1) {}

  Outline make() {
    std::vector<NodeId> shown = shown_nodes(graph_);
    dissolve_containers(shown);
    outline_.order.resize(shown.size());
    outline_.leaves = Table<NodeId, GroupId>(graph_.nodes.size());
    outline_.groups.add({.title = graph_.name, .count = length(shown), .scope = kRootScope});
    pending_.push_back({kRootGroup, kRootScope, std::move(shown)});
    for (; !pending_.empty(); pending_.pop_front()) divide(pending_.front());
    // A node that is not shown takes a consumer's leaf. Going backwards, its consumers already have theirs.
    for (NodeId id{graph_.nodes.size() - 1}; id; --id.index) {
      graph_.for_consumers(id, [&](NodeId consumer) {
        if (!outline_.leaves[id]) outline_.leaves[id] = outline_.leaves[consumer];
      });
    }
    find_hubs();
    add_up_work();
    outline_.tiling = make_tiling(graph_, outline_);
    return std::move(outline_);
  }

 private:
  struct Task {
    GroupId group;
    ScopeId context;
    std::vector<NodeId> nodes;
  };

  /// Marks the modules that get no box of their own: those that hold layers, and those that hold nearly everything.
  void dissolve_containers(const std::vector<NodeId>& shown) {
    for (const ScopeId layer : graph_.layers) {
      for (ScopeId scope = graph_[layer].parent; scope; scope = graph_[scope].parent) dissolved_[scope] = true;
    }
    Table<ScopeId, int> sizes(graph_.scopes.size());
    for (const NodeId node : shown) {
      for (ScopeId scope = graph_[node].scope; scope; scope = graph_[scope].parent) ++sizes[scope];
    }
    for (const ScopeId scope : graph_.scopes.ids()) {
      if (graph_[scope].layer < 0 && sizes[scope] > kWrapperShare * length(shown)) dissolved_[scope] = true;
    }
  }

  /// One part for each module just below `context`, and one for each operator outside them.
  std::vector<Part> by_module(const std::vector<NodeId>& nodes, ScopeId context) const {
    std::vector<Part> parts;
    std::map<ScopeId, int> known;
    for (const NodeId node : nodes) {
      ScopeId module;
      for (ScopeId scope = graph_[node].scope; graph_[scope].depth > graph_[context].depth;
           scope = graph_[scope].parent) {
        if (!dissolved_[scope]) module = scope;
      }
      const int index = module ? known.try_emplace(module, length(parts)).first->second : length(parts);
      if (index == length(parts)) parts.push_back({.scope = module});
      parts[index].nodes.push_back(node);
    }
    return parts;
  }

  int layer_of(const Part& part) const {
    const int layer = part.scope ? graph_[part.scope].layer : -1;
    return layer >= 0 && graph_.layers[layer] == part.scope ? layer : -1;
  }

  /// Shortens each long row of parts that are not layers.
  std::vector<Part> narrowed(const std::vector<Part>& parts, bool top) {
    const bool among_layers = top && length(outline_.order) > kSmallGraph && !graph_.layers.empty();
    const auto loose = [](const Part& part) { return !part.scope; };
    std::vector<Part> result;
    for (auto start = parts.begin(); start != parts.end();) {
      auto end = std::find_if(start, parts.end(),
                              [&](const Part& part) { return layer_of(part) >= 0 || (among_layers && !loose(part)); });
      if (end == start) ++end;
      const std::span<const Part> row(start, end);
      if (length(row) > kWidestLevel) {
        append(result, in_stretches(graph_, row, top, part_of_));
      } else if (among_layers && length(row) > kMostLoose && row.size() < parts.size()) {
        result.push_back(merged(row));
      } else {
        append(result, row);
      }
      start = end;
    }
    return result;
  }

  void divide(Task& task) {
    std::vector<Part> parts = by_module(task.nodes, task.context);
    while (task.group != kRootGroup && parts.size() == 1 && parts.front().scope) {
      task.context = parts.front().scope;
      parts = by_module(task.nodes, task.context);
    }
    parts = narrowed(in_running_order(graph_, parts, part_of_), task.group == kRootGroup);
    outline_.groups[task.group].first_child = {outline_.groups.size()};
    outline_.groups[task.group].children = length(parts);
    int first = outline_[task.group].first;
    for (Part& part : parts) {
      const int count = length(part.nodes);
      add_child(task, std::move(part), first);
      first += count;
    }
  }

  void add_child(const Task& task, Part part, int first) {
    Group group{.parent = task.group,
                .first = first,
                .count = length(part.nodes),
                .scope = part.scope,
                .layer = layer_of(part)};
    const Node& front = graph_[part.nodes.front()];
    if (group.layer >= 0 || part.repeats) group.likeness = likeness_of(graph_, part);
    if (group.count == 1) {
      group.node = part.nodes.front();
      group.title =
          part.scope ? relative_to(graph_[front.scope].path, graph_[task.context]) : operator_title(graph_, front);
      // The entries of a Sequential have only numbers.
      if (part.scope && is_number(group.title)) group.title = fmt::format("{} {}", front.op, group.title);
      outline_.order[first] = group.node;
      outline_.leaves[part.nodes.front()] = outline_.groups.add(std::move(group));
      return;
    }
    group.title = part.scope
                      ? block_title(graph_, part.scope, relative_to(graph_[part.scope].path, graph_[task.context]))
                      : stretch_title(graph_, part.nodes.front(), part.nodes.back());
    pending_.push_back(
        {outline_.groups.add(std::move(group)), part.scope ? part.scope : task.context, std::move(part.nodes)});
  }

  /// Every group comes after its parent, so one pass from the end will do.
  void add_up_work() {
    std::vector<std::optional<double>> by_form(graph_.forms);
    for (GroupId id{outline_.groups.size() - 1}; id != kRootGroup; id = id.previous()) {
      Group& group = outline_.groups[id];
      if (group.node) {
        const Node& node = graph_[group.node];
        std::optional<double>& flops = by_form[node.form];
        if (!flops) flops = forward_flops(graph_, group.node);
        group.work = node.opaque && node.notes.measured ? node.notes.measured->forward_s : *flops;
      }
      outline_.groups[group.parent].work += group.work;
      if (group.parent == kRootGroup) outline_.most_work = std::max(outline_.most_work, group.work);
    }
  }

  void find_hubs() {
    for (const Tensor& tensor : graph_.tensors) {
      std::vector<int> layers;
      for (const NodeId consumer : tensor.consumers) {
        if (graph_[consumer].layer >= 0 && length(layers) < kLeastHubLayers) intern(layers, graph_[consumer].layer);
      }
      outline_.hubs.add(length(layers) >= kLeastHubLayers || tensor.consumers.size() > kWidestLevel);
    }
  }

  const Graph& graph_;
  Table<ScopeId, bool> dissolved_;
  Table<NodeId, int> part_of_;
  std::deque<Task> pending_;
  Outline outline_;
};

}  // namespace

std::string stretch_title(const Graph& graph, NodeId first, NodeId last) {
  return fmt::format("{} … {}", operator_title(graph, graph[first]), operator_title(graph, graph[last]));
}

Outline make_outline(const Graph& graph) {
  return OutlineMaker(graph).make();
}

GroupId Outline::around(std::span<const NodeId> nodes) const {
  GroupId group = leaves[nodes.front()];
  for (const NodeId node : nodes) {
    const int position = groups[leaves[node]].first;
    while (position < groups[group].first || position >= groups[group].first + groups[group].count)
      group = groups[group].parent;
  }
  return group;
}

Folding Folding::all(const Outline& outline, bool open) {
  return {Table<GroupId, bool>(outline.groups.size(), open), Table<GroupId, bool>(outline.groups.size(), open)};
}

Folding Folding::initial(const Outline& outline) {
  return all(outline, length(outline.order) <= kSmallGraph);
}

void Folding::reveal(const Outline& outline, GroupId group) {
  apart[group] = true;
  for (GroupId outer = outline[group].parent; outer && outer != kRootGroup; outer = outline[outer].parent)
    open[outer] = true;
}

}  // namespace stagecut
