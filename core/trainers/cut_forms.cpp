#include "core/trainers/cut_forms.h"

#include <fmt/core.h>

#include <map>

#include "core/base/lists.h"
#include "core/graph/queries.h"
#include "core/pipeline/placement.h"
#include "core/trainers/backbone.h"

namespace stagecut {
namespace {

ScopeId config_scope(const Graph& graph, const std::string& name) {
  return graph.transformer ? graph.find_scope(graph.transformer->names.root + '.' + name) : ScopeId{};
}

/// Each layer's piece: the one that has most of its nodes, but never one before the previous layer's. Adds a misfit for
/// a layer that is cut or out of order.
std::vector<PieceId> layer_pieces(const Graph& graph, const Plan& plan, const std::vector<NodeId>& backbone,
                                  std::vector<Misfit>& misfits) {
  std::vector<std::map<PieceId, int>> votes(graph.layers.size());
  for (const NodeId node : backbone) {
    if (graph[node].layer >= 0) ++votes[graph[node].layer][plan.cut.pieces[node]];
  }
  std::vector<PieceId> pieces;
  for (int layer = 0; layer < length(votes); ++layer) {
    const PieceId before = pieces.empty() ? PieceId{0} : pieces.back();
    const auto& vote = votes[layer];
    const PieceId piece =
        vote.empty() ? before
                     : std::ranges::max_element(vote, {}, [](const auto& entry) { return entry.second; })->first;
    const std::string& path = graph[graph.layers[layer]].path;
    if (vote.size() > 1) {
      const std::vector ends = {vote.begin()->first, vote.rbegin()->first};
      misfits.push_back({fmt::format("the plan cuts inside {}, between {} and {}", path,
                                     piece_name(plan.setup, ends[0]), piece_name(plan.setup, ends[1])),
                         {},
                         ends});
    } else if (piece < before) {
      misfits.push_back(
          {fmt::format("the plan puts {} on {}, before an earlier layer", path, piece_name(plan.setup, piece)),
           {},
           {piece}});
    }
    pieces.push_back(std::max(piece, before));
  }
  return pieces;
}

}  // namespace

LayerForm layer_form(const Graph& graph, const Plan& plan, LayerFreedom freedom) {
  const PieceId last = plan.setup.piece_ids().back();
  LayerForm form{.split = {.counts = std::vector<int>(plan.setup.pieces())}, .norm_piece = last};
  if (graph.layers.empty()) {
    form.misfits.push_back({"this model has no repeated layers"});
    return form;
  }
  const std::vector<NodeId> backbone = Backbone(graph, plan.cut).nodes();
  const std::vector<PieceId> pieces = layer_pieces(graph, plan, backbone, form.misfits);
  for (const PieceId piece : pieces) ++form.split.counts[piece.index];

  // Whether a layer lies upstream of a node, and whether one lies downstream.
  Table<NodeId, bool> after_a_layer(graph.nodes.size());
  Table<NodeId, bool> before_a_layer(graph.nodes.size());
  for (const NodeId node : backbone) {
    graph.for_producers(node, [&](NodeId producer) {
      after_a_layer[node] = after_a_layer[node] || after_a_layer[producer] || graph[producer].layer >= 0;
    });
  }
  for (const NodeId node : backbone | std::views::reverse) {
    graph.for_consumers(node, [&](NodeId consumer) {
      before_a_layer[node] = before_a_layer[node] || before_a_layer[consumer] || graph[consumer].layer >= 0;
    });
  }
  // Work out where the trainer would put each node outside the layers, and report the first that the plan has
  // elsewhere. What follows the layers goes on the last piece, and a config's embedding on the first. Nodes between two
  // layers are free.
  const ScopeId mtp = config_scope(graph, "mtp");
  const ScopeId norm = graph.transformer ? config_scope(graph, graph.transformer->names.final_norm) : ScopeId{};
  for (const NodeId node : backbone) {
    const PieceId piece = plan.cut.pieces[node];
    if (graph[node].layer >= 0 || (after_a_layer[node] && before_a_layer[node])) continue;
    PieceId wanted = after_a_layer[node] ? last : piece;
    if (mtp && is_within(graph, graph[node].scope, mtp)) {
      if (!form.split.mtp_piece) form.split.mtp_piece = (freedom.mtp ? std::max(piece, pieces.back()) : last).index;
      wanted = PieceId{*form.split.mtp_piece};
    } else if (graph[node].scope == norm && (freedom.norm || (freedom.mtp && piece == pieces.back()))) {
      form.norm_piece = piece;
      wanted = piece;
    } else if (before_a_layer[node] && graph.transformer) {
      wanted = PieceId{0};
    }
    if (piece == wanted) continue;
    form.misfits.push_back(
        {fmt::format("the plan puts {} on {}, where it would have to be on {}", display_name(graph, node),
                     piece_name(plan.setup, piece), piece_name(plan.setup, wanted)),
         {node},
         {piece}});
    break;
  }
  return form;
}

bool has_mtp(const Graph& graph) {
  return static_cast<bool>(config_scope(graph, "mtp"));
}

PointForm point_form(const Graph& graph, const Plan& plan) {
  const Backbone backbone(graph, plan.cut);
  PointForm form;
  for (int i = 1; i < length(backbone.nodes()); ++i) {
    const NodeId before = backbone.nodes()[i - 1];
    const NodeId after = backbone.nodes()[i];
    const PieceId from = plan.cut.pieces[before];
    const PieceId to = plan.cut.pieces[after];
    if (from == to) continue;
    if (to != from.next()) {
      form.misfits = {
          {fmt::format("{} on {} runs right after {} on {}", display_name(graph, after), piece_name(plan.setup, to),
                       display_name(graph, before), piece_name(plan.setup, from)),
           {before, after},
           {from, to}}};
      break;
    }
    if (const ScopeId starting = backbone.module_starting_at(i)) {
      form.points.push_back({starting, false});
    } else if (const ScopeId ending = backbone.module_ending_before(i)) {
      form.points.push_back({ending, true});
    } else {
      form.misfits.push_back(
          {fmt::format("the plan cuts between {} and {}, where no module that runs once starts or ends",
                       display_name(graph, before), display_name(graph, after)),
           {before, after},
           {from, to}});
    }
  }
  if (form.misfits.empty() && length(form.points) != plan.setup.pieces() - 1)
    form.misfits.push_back({"a piece of the plan holds nothing that gradients flow through"});
  return form;
}

CellForm cell_form(const Graph& graph, const Plan& plan) {
  const Backbone backbone(graph, plan.cut);
  const Placement placement(graph, plan.cut.pieces);
  // Several pieces may each compute on their own copy of a frozen table, as long as it has no stage.
  const auto needs_a_stage = [&](NodeId node) {
    return owns_a_trainable_weight(graph, node) ||
           (owns_a_weight(graph, node) && placement.pieces_of(node).size() == 1);
  };
  CellForm form;
  // Scopes come parents first, so the outermost one that lies on one piece gets the label, and covers those inside it.
  Table<ScopeId, bool> labelled(graph.scopes.size());
  for (const ScopeId scope : graph.scopes.ids()) {
    if (scope == kRootScope) continue;
    labelled[scope] = static_cast<bool>(labelled[graph[scope].parent]);
    if (labelled[scope]) continue;
    const std::vector<NodeId>& nodes = graph[scope].nodes;
    if (backbone[scope].on_one_piece() && !is_module_list(graph, scope)) {
      form.cells.push_back({scope, backbone[scope].lowest_piece});
    } else if (backbone[scope].count == 0 && std::ranges::any_of(nodes, needs_a_stage)) {
      // It computes on its weights alone, like a table of positions.
      form.cells.push_back({scope, placement.home(nodes[0])});
    } else {
      continue;
    }
    labelled[scope] = true;
  }
  std::ranges::stable_sort(
      form.cells, {}, [&](const CellForm::Cell& cell) { return std::pair(cell.piece, backbone[cell.scope].first); });
  // A node outside every cell runs on the latest piece of its producers. It fits only if the plan has it there too, and
  // it has no trainable weight, which would need a label.
  for (const NodeId node : backbone.nodes()) {
    if (labelled[graph[node].scope] || plan.setup.pieces() == 1) continue;
    const PieceId piece = plan.cut.pieces[node];
    PieceId inherited{0};
    graph.for_producers(node, [&](NodeId producer) { inherited = std::max(inherited, plan.cut.pieces[producer]); });
    if (piece == inherited && !owns_a_trainable_weight(graph, node)) continue;
    const std::string& path = graph[graph[node].scope].path;
    form.misfits.push_back(
        {fmt::format("{} on {} {} and is directly in {}, which spans several stages", graph[node].name,
                     piece_name(plan.setup, piece), piece == inherited ? "has weights" : "starts a stage",
                     path.empty() ? "the network" : path),
         {node},
         {piece}});
    break;
  }
  return form;
}

}  // namespace stagecut
