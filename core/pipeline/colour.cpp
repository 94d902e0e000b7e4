#include "core/pipeline/colour.h"

#include <map>
#include <numeric>

#include "core/base/error.h"
#include "core/base/limits.h"
#include "core/base/lists.h"
#include "core/graph/layers.h"
#include "core/graph/queries.h"

namespace stagecut {

Table<NodeId, int> resolve_labels(const Graph& graph, std::span<const Label> labels, bool with_the_files) {
  Table<NodeId, int> pieces(graph.nodes.size(), kUnlabelled);
  Table<NodeId, int> depths(graph.nodes.size(), -1);
  for (const NodeId id : graph.nodes.ids()) {
    // The user's own labels come later and say what is wanted now, so they win over the file's at any depth.
    if (with_the_files && graph[id].notes.label) pieces[id] = *graph[id].notes.label;
  }
  for (const Label& label : labels) {
    for (const Match& match : within("--assign", [&] { return match_name(graph, label.target); })) {
      for (const NodeId id : match.nodes) {
        if (match.depth < depths[id]) continue;
        depths[id] = match.depth;
        pieces[id] = label.piece;
      }
    }
  }
  return pieces;
}

Cut colour(const Graph& graph, const Table<NodeId, int>& labels) {
  Cut cut{.pieces = Table<NodeId, PieceId>(labels.size()),
          .reasons = Table<NodeId, Reason>(labels.size(), Reason::Labelled),
          .origin = CutOrigin::Labels};
  std::map<std::string_view, PieceId> group_labels;
  for (const NodeId id : graph.nodes.ids()) {
    if (labels[id] == kUnlabelled) continue;
    cut.pieces[id] = PieceId{labels[id]};
    if (!graph[id].notes.group.empty()) group_labels.emplace(graph[id].notes.group, cut.pieces[id]);
  }
  for (const NodeId id : graph.nodes.ids()) {
    if (labels[id] != kUnlabelled) continue;
    if (const auto group = group_labels.find(graph[id].notes.group); group != group_labels.end()) {
      cut.pieces[id] = group->second;
      continue;
    }
    PieceId piece = kWhereUsed;
    graph.for_producers(id, [&](NodeId producer) { piece = std::max(piece, cut.pieces[producer]); });
    cut.pieces[id] = piece;
    cut.reasons[id] = piece == kWhereUsed ? Reason::Copied : Reason::Inherited;
  }
  return cut;
}

Cut cut_by_layers(const Graph& graph, const LayerSplit& split) {
  const int layers = length(graph.layers);
  const int64_t stated = std::accumulate(split.counts.begin(), split.counts.end(), int64_t{0});
  if (layers == 0) fail("the model has no repeated layers to count; put scopes on stages with --assign");
  if (stated < layers) {
    const std::vector<int> all = indices(layers);
    fail("the split holds {}, but the model has {}: {} would be dropped", counted(stated, "layer"), layers,
         layers_text(graph, std::span(all).subspan(stated)));
  }
  if (stated > layers)
    fail("the split holds {}, but the model has only {}: {} too many", counted(stated, "layer"), layers,
         stated - layers);

  const int last = length(split.counts) - 1;
  // The slots are: what precedes the layers, each layer, the multi-token-prediction layer, and the head.
  std::vector<int> piece_of_slot = {0};
  for (int piece = 0; piece <= last; ++piece) piece_of_slot.insert(piece_of_slot.end(), split.counts[piece], piece);
  piece_of_slot.insert(piece_of_slot.end(), {std::max(split.mtp_piece.value_or(last), piece_of_slot.back()), last});

  const Table<NodeId, int> slots = layer_slots(graph);
  Cut cut{.pieces = Table<NodeId, PieceId>(graph.nodes.size(), kWhereUsed),
          .reasons = Table<NodeId, Reason>(graph.nodes.size(), Reason::Layers),
          .origin = CutOrigin::Layers};
  for (const NodeId id : graph.nodes.ids()) {
    if (slots[id] == kNoSlot) {
      cut.reasons[id] = Reason::Copied;
    } else {
      cut.pieces[id] = PieceId{piece_of_slot[slots[id]]};
    }
  }
  return cut;
}

}  // namespace stagecut
