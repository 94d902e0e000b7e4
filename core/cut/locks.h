#pragma once

#include <vector>

#include "core/graph/graph.h"
#include "core/plan/plan.h"

namespace stagecut {

/// The pieces that something may be on.
struct PieceRange {
  int first = 0;
  int last = 0;

  auto operator<=>(const PieceRange&) const = default;
};

/// What an automatic cut must respect.
struct Locks {
  Table<NodeId, PieceRange> ranges;
  std::vector<std::vector<NodeId>> together;
  Table<NodeId, bool> floats;  ///< runs wherever it is used, so it is no part of the cut
  std::set<int> boundaries;
};

/// The request's labels and scopes, the file's groups, and the boundaries that are locked in `current`, if there is
/// one. Ranges are narrowed along the edges. Throws an Error that names the nodes if locks contradict each other.
Locks find_locks(const Graph& graph, const Request& request, int pieces, const Cut* current, bool cuts_towers = true);

/// The piece on which `--assign` locks each node, or kUnlabelled. Throws an Error if there is no such piece.
Table<NodeId, int> assigned_pieces(const Graph& graph, const Request& request, int pieces);

}  // namespace stagecut
