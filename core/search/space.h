#pragma once

#include <vector>

#include "core/search/context.h"

namespace stagecut {

/// Each node's candidate strategies. Equal nodes share one list.
struct Space {
  std::vector<std::vector<Strategy>> lists;
  Table<NodeId, int> list_of;

  const std::vector<Strategy>& operator[](NodeId node) const { return lists[list_of[node]]; }
};

/// For each factor of a node's rule, the lengths within which it is worth splitting. The first is its whole size, which
/// gives a plain split. The others give strided splits, and are the lengths that a Reshape or a Split elsewhere in the
/// graph makes into a dimension. A fused QKV product of 3h columns thus also has the period h, so that each shard can
/// get its part of all three.
using Periods = std::vector<Ints>;
/// Spreads periods along the edges: forward through the graph, back, and forward again.
Table<NodeId, Periods> find_periods(const SearchContext& context);

/// `strategy` as it is, and with `axis` added to each factor that can take it.
std::vector<Strategy> with_axis(const Rule& rule, const Periods& periods, const Strategy& strategy, Axis axis,
                                int64_t shards);

/// Under the time model, the shards form at most two axes, and each goes to one factor or to none.
/// Under MindSpore's, the candidates are all legal tuples. The choices in `others` are candidates too.
Space make_space(const SearchContext& context, const std::vector<Assignment>& others);

/// The candidates that MindSpore would give a node.
std::vector<Strategy> mindspore_candidates(const Form& form, const Request& request, int64_t shards);

}  // namespace stagecut
