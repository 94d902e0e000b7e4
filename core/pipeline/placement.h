#pragma once

#include <span>
#include <vector>

#include "core/graph/graph.h"
#include "core/plan/plan.h"

namespace stagecut {

/// The pieces that each node runs on, with those that run wherever they are used worked out.
class Placement {
 public:
  Placement() = default;
  Placement(const Graph& graph, const Table<NodeId, PieceId>& pieces);

  /// Ascending, and never empty. A node that nothing placed uses is on piece 0.
  std::span<const PieceId> pieces_of(NodeId node) const {
    return std::span(pieces_).subspan(spans_[node].first, spans_[node].count);
  }

  /// The lowest of them, where the node is drawn.
  PieceId home(NodeId node) const { return pieces_[spans_[node].first]; }

 private:
  struct Span {
    int first = 0;
    int count = 0;
  };
  Table<NodeId, Span> spans_;
  std::vector<PieceId> pieces_;
};

}  // namespace stagecut
