#include "core/solve/choices.h"

#include "core/base/error.h"
#include "core/base/lists.h"
#include "core/graph/queries.h"
#include "core/search/search.h"
#include "core/sharding/notation.h"

namespace stagecut {
namespace {

constexpr int kNoNodes = -2;
constexpr int kMixed = -3;

/// Names each outermost scope that lies wholly on one piece, and single nodes only where their scope is divided.
NamedCut name_cut(const Graph& graph, const Cut& cut) {
  Table<ScopeId, int> common(graph.scopes.size(), kNoNodes);
  const auto merge = [&](ScopeId scope, int piece) {
    if (piece != kNoNodes) common[scope] = common[scope] == kNoNodes || common[scope] == piece ? piece : kMixed;
  };
  for (const NodeId id : graph.nodes.ids()) {
    if (!graph[id].derived) merge(graph[id].scope, cut.pieces[id].index);
  }
  for (const ScopeId id : graph.scopes.ids() | std::views::reverse) {
    if (id != kRootScope) merge(graph[id].parent, common[id]);
  }
  NamedCut named{.rest = cut};
  named.rest.pieces = {};
  named.rest.reasons = {};
  for (const ScopeId id : graph.scopes.ids()) {
    if (common[id] >= kWhereUsed.index && (id == kRootScope || common[graph[id].parent] == kMixed))
      named.scopes[graph[id].path] = common[id];
  }
  for (const NodeId id : graph.nodes.ids()) {
    if (graph[id].derived ? cut.pieces[id] != kWhereUsed : common[graph[id].scope] == kMixed)
      named.nodes[graph[id].name] = cut.pieces[id].index;
  }
  return named;
}

NamedStrategies name_strategies(const Graph& graph, const Plan& plan) {
  const Strategies& strategies = *plan.strategies;
  NamedStrategies named{.proved = strategies.proved};
  std::map<std::vector<std::pair<int, Strategy>>, ScopeId> first_like_it;
  std::vector<bool> is_copy;
  for (const ScopeId layer : graph.layers) {
    const auto signature =
        mapped(nodes_under(graph, layer), [&](NodeId id) { return std::pair(graph[id].form, strategies.of[id]); });
    const auto [entry, is_new] = first_like_it.try_emplace(signature, layer);
    if (!is_new) named.like[graph[layer].path] = graph[entry->second].path;
    is_copy.push_back(!is_new);
  }
  const Forms forms(graph);
  for (const NodeId id : graph.nodes.ids()) {
    if (strategies.of[id].splits.empty() || (graph[id].layer >= 0 && is_copy[graph[id].layer])) continue;
    named.nodes[graph[id].name] = strategy_text(forms[id].rule, forms[id].call, strategies.of[id], plan.setup.shards);
  }
  return named;
}

std::optional<PieceId> named_piece(const NamedCut& named, const Graph& graph, NodeId id) {
  const Node& node = graph[id];
  if (const auto own = named.nodes.find(node.name); own != named.nodes.end()) return PieceId{own->second};
  for (const std::string& member : node.members) {
    if (const auto part = named.nodes.find(member); part != named.nodes.end()) return PieceId{part->second};
  }
  if (node.derived) return kWhereUsed;
  for (ScopeId scope = node.scope; scope; scope = graph[scope].parent) {
    if (const auto outer = named.scopes.find(graph[scope].path); outer != named.scopes.end())
      return PieceId{outer->second};
  }
  // Version 1 plans were made without the model's vision tower.
  return node.part.in_tower ? std::optional(PieceId{0}) : std::nullopt;
}

}  // namespace

Choices name_choices(const Graph& graph, const Plan& plan) {
  Choices choices{fingerprint(graph)};
  if (plan.cut.origin == CutOrigin::Automatic || plan.cut.origin == CutOrigin::Edited || !plan.cut.locked.empty())
    choices.cut = name_cut(graph, plan.cut);
  if (plan.setup.shards > 1 && plan.setup.search == SearchKind::Dp) choices.strategies = name_strategies(graph, plan);
  return choices;
}

std::optional<Cut> restore_cut(const NamedCut& named, const Frame& frame) {
  const Graph& graph = *frame.graph;
  const int pieces = frame.setup.pieces();
  Cut cut = named.rest;
  cut.pieces = Table<NodeId, PieceId>(graph.nodes.size());
  cut.reasons =
      Table<NodeId, Reason>(graph.nodes.size(), cut.origin == CutOrigin::Automatic ? Reason::Automatic : Reason::Moved);
  Strings unknown;
  for (const NodeId id : graph.nodes.ids()) {
    PieceId latest = kWhereUsed;
    graph.for_producers(id, [&](NodeId producer) { latest = std::max(latest, cut.pieces[producer]); });
    const auto piece = named_piece(named, graph, id);
    if (piece && piece->index >= pieces) return std::nullopt;
    if (!piece) unknown.push_back(graph[id].name);
    cut.pieces[id] = piece.value_or(kWhereUsed) == kWhereUsed ? latest : *piece;
    if (cut.pieces[id] != piece) cut.reasons[id] = Reason::Inherited;
    if (cut.pieces[id] == kWhereUsed) cut.reasons[id] = Reason::Copied;
  }
  if (length(unknown) == graph.nodes.size() || (!cut.locked.empty() && *cut.locked.rbegin() >= pieces - 1))
    return std::nullopt;
  Strings gone;
  for (const auto& [path, piece] : named.scopes) {
    if (!graph.find_scope(path)) gone.push_back(path);
  }
  for (const auto& [name, piece] : named.nodes) {
    if (!graph.find_node(name)) gone.push_back(name);
  }
  if (unknown.empty() && gone.empty()) return cut;
  cut.drop_proof();
  cut.problems.push_back(
      {Severity::Warning, Code::StalePlan,
       fmt::format("The model is not the one that the cut was made for.{}{}",
                   gone.empty() ? "" : fmt::format(" It no longer has {}.", listed(gone)),
                   unknown.empty()
                       ? ""
                       : fmt::format(" The cut does not know {}, which follow their inputs.", listed(unknown))),
       unknown});
  return cut;
}

std::optional<Strategies> restore_strategies(const NamedStrategies& named, const Frame& frame, const Request& request) {
  const Graph& graph = *frame.graph;
  const SearchContext context(graph, request, frame.setup);
  Assignment assignment(graph.nodes.size());
  try {
    for (const auto& [name, text] : named.nodes) {
      const NodeId id = graph.find_node(name);
      if (!id || graph[id].name != name) return std::nullopt;
      assignment[id] = parse_strategy(context.forms[id].rule, context.forms[id].call, text, frame.setup.shards);
    }
  } catch (const Error&) {
    return std::nullopt;
  }
  for (const auto& [path, model_path] : named.like) {
    if (!graph.find_scope(path) || !graph.find_scope(model_path)) return std::nullopt;
    const auto nodes = nodes_under(graph, graph.find_scope(path));
    const auto models = nodes_under(graph, graph.find_scope(model_path));
    if (!std::ranges::equal(nodes, models, [&](NodeId a, NodeId b) { return graph[a].form == graph[b].form; }))
      return std::nullopt;
    for (size_t i = 0; i < nodes.size(); ++i) assignment[nodes[i]] = assignment[models[i]];
  }
  Strategies strategies = complete_strategies(context, std::move(assignment));
  strategies.proved = named.proved;
  return strategies;
}

}  // namespace stagecut
