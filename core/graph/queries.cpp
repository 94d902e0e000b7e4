#include "core/graph/queries.h"

#include "core/base/error.h"
#include "core/base/limits.h"
#include "core/base/lists.h"

namespace stagecut {
namespace {

/// "h.3" as {"h.", 3}. The number is negative if the name ends in none.
std::pair<std::string, int64_t> numbered_name(const Graph& graph, ScopeId id) {
  const Scope& scope = graph[id];
  std::string name(scope.name());
  if (is_number(name) && scope.depth > 1) {
    // Lists with one name, such as an encoder's and a decoder's blocks, need their owners to tell them apart.
    // So do lists that have only a number.
    const Scope& list = graph[scope.parent];
    const bool ambiguous =
        std::ranges::any_of(std::array{graph.layers.front(), graph.layers.back()}, [&](ScopeId other) {
          return graph[other].parent != scope.parent && graph[graph[other].parent].name() == list.name();
        });
    name = ambiguous || is_number(list.name()) ? scope.path : fmt::format("{}.{}", list.name(), name);
  }
  name = block_title(graph, id, name);
  const size_t digits = name.find_last_not_of("0123456789") + 1;
  const auto number = parse_integer(std::string_view(name).substr(digits));
  return {number ? name.substr(0, digits) : name, number.value_or(-1)};
}

}  // namespace

std::vector<NodeId> nodes_under(const Graph& graph, ScopeId scope) {
  std::vector<NodeId> nodes;
  for (std::vector<ScopeId> pending{scope}; !pending.empty();) {
    const Scope& next = graph[pending.back()];
    pending.pop_back();
    append(nodes, next.nodes);
    append(pending, next.children);
  }
  std::ranges::sort(nodes);
  return nodes;
}

bool is_within(const Graph& graph, ScopeId inner, ScopeId outer) {
  while (graph[inner].depth > graph[outer].depth) inner = graph[inner].parent;
  return inner == outer;
}

std::vector<Match> match_name(const Graph& graph, const std::string& name) {
  constexpr int kNodeDepth = limits::kNesting + 1;
  const std::string pattern = graph.own_name(name);
  const ScopeId exact = pattern.empty() ? ScopeId{} : graph.find_scope(pattern);
  const NodeId node = graph.find_node(pattern);
  if (exact && (!node || is_within(graph, graph[node].scope, exact))) {
    return {{nodes_under(graph, exact), graph[exact].depth}};
  }
  if (node) return {{{node}, kNodeDepth}};

  std::vector<Match> matches;
  if (contains(pattern, '*')) {
    for (const ScopeId id : graph.scopes.ids()) {
      if (id != kRootScope && matches_glob(pattern, graph[id].path))
        matches.push_back({nodes_under(graph, id), graph[id].depth});
    }
    for (const NodeId id : graph.nodes.ids()) {
      if (matches_glob(pattern, graph[id].name)) matches.push_back({{id}, kNodeDepth});
    }
  }
  if (!matches.empty()) return matches;

  Strings known = mapped(graph.scopes, [](const Scope& scope) { return scope.path; });
  append(known, mapped(graph.nodes, [](const Node& each) { return each.name; }));
  const auto longer =
      std::ranges::find_if(known, [&](const std::string& each) { return each.ends_with('.' + pattern); });
  fail("no node or scope is called '{}'{}", pattern,
       longer != known.end() ? fmt::format("; did you mean '{}'?", *longer) : did_you_mean(pattern, known));
}

std::vector<NodeId> match_nodes(const Graph& graph, const std::string& pattern) {
  std::vector<NodeId> nodes;
  for (const Match& match : match_name(graph, pattern)) append(nodes, match.nodes);
  sort_unique(nodes);
  return nodes;
}

std::string display_name(const Graph& graph, NodeId node) {
  const Scope& scope = graph[graph[node].scope];
  return scope.depth > 0 && scope.nodes.size() == 1 && scope.children.empty() ? scope.path : graph[node].name;
}

std::string block_title(const Graph& graph, ScopeId scope, const std::string& name) {
  if (name.find_first_not_of("0123456789.") != std::string::npos) return name;
  std::string kind;
  for (const NodeId id : nodes_under(graph, scope)) {
    const Node& node = graph[id];
    const auto is_matrix = [&](TensorId input) { return graph[input].is_weight() && graph[input].type.rank() > 1; };
    if (node.op == "Attention") return "Attention block " + name;
    if (kind.empty() && !node.derived && std::ranges::any_of(node.inputs, is_matrix)) kind = node.op;
  }
  if (kind == "MatMul" || kind == "Gemm") kind = "Linear";
  return kind.empty() ? "Block " + name : fmt::format("{} block {}", kind, name);
}

std::string layers_text(const Graph& graph, std::span<const int> layers) {
  Strings parts;
  for (int i = 0; i < length(layers);) {
    const auto [stem, first] = numbered_name(graph, graph.layers[layers[i]]);
    int64_t last = first;
    for (++i; first >= 0 && i < length(layers); ++i, ++last) {
      const auto [next_stem, next] = numbered_name(graph, graph.layers[layers[i]]);
      if (next_stem != stem || next - 1 != last) break;
    }
    if (first < 0) {
      parts.push_back(stem);
    } else {
      parts.push_back(first == last ? fmt::format("{}{}", stem, first) : fmt::format("{}{}-{}", stem, first, last));
    }
  }
  return length(parts) > 3 ? fmt::format("{} … {}", parts.front(), parts.back()) : join(parts, ", ");
}

double parameter_count(const Graph& graph) {
  double count = 0;
  for (const Tensor& tensor : graph.tensors) {
    if (tensor.kind == TensorKind::Parameter) count += static_cast<double>(tensor.type.elements());
  }
  return count;
}

double trainable_parameter_count(const Graph& graph) {
  double count = 0;
  for (const Tensor& tensor : graph.tensors)
    count += tensor.is_trainable() ? static_cast<double>(tensor.type.elements()) : 0;
  return count;
}

bool is_frozen(const Graph& graph, std::span<const NodeId> nodes) {
  bool has_weights = false;
  for (const NodeId id : nodes) {
    for (const TensorId input : graph[id].inputs) {
      if (!graph[input].is_weight()) continue;
      if (graph[input].needs_gradient) return false;
      has_weights = true;
    }
  }
  return has_weights;
}

std::string fingerprint(const Graph& graph) {
  uint64_t hash = 0xCBF29CE484222325;  // FNV-1a, which unlike std::hash is the same in every build
  const auto mix = [&](uint64_t value) { hash = (hash ^ value) * 0x100000001B3; };
  for (const Node& node : graph.nodes) {
    for (const unsigned char c : node.name + '\0' + node.op) mix(c);
    for (const TensorId input : node.inputs) {
      mix(graph[input].producer.index);
      for (const int64_t extent : graph[input].type.shape) mix(extent);
    }
  }
  return fmt::format("{:016x}", hash);
}

}  // namespace stagecut
