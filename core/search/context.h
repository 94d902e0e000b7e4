#pragma once

#include "core/base/progress.h"
#include "core/cost/cost_model.h"

namespace stagecut {

using Assignment = Table<NodeId, Strategy>;

/// What every search starts from: the graph, the cost model, and the nodes that have no choice.
struct SearchContext {
  /// Throws an Error if a pin matches nothing. A pin that does not fit its node becomes a problem, and is left out.
  SearchContext(const Graph& whole, const Request& asked, const Setup& resolved, Progress watcher = {});

  bool is_free(NodeId node) const { return !pins[node] && !masks[node]; }

  /// The strategy of a node that is not free: its pin or, for a mask, the one that repeats it on every shard.
  Strategy settled(NodeId node) const { return pins[node].value_or(Strategy()); }

  Sharding sharding_of(NodeId node, const Strategy& strategy) const {
    return apply(forms[node].rule, strategy, forms[node].call.inputs, forms[node].call.outputs);
  }

  const Graph& graph;
  const Request& request;
  const Setup& setup;
  Progress progress;
  Forms forms;
  std::unique_ptr<CostModel> model;
  Table<NodeId, std::optional<Strategy>> pins;
  /// Masks, indices and tables, which are cheap and read everywhere, so all shards compute them.
  Table<NodeId, bool> masks;
  std::vector<Problem> problems;
};

/// The layout in which a node hands on a result: as computed, or as its strategy prescribes.
Layout handed_on(const Strategy& strategy, const Sharding& sharding, int output);

/// `strategy` with as many of `more`'s splits as the rule allows besides.
Strategy extended(const Rule& rule, Strategy strategy, const Strategy& more, int64_t shards);

/// The strategy that reads each operand as `layouts` has it, as far as that is possible. Earlier operands win.
Strategy following(const SearchContext& context, NodeId node, const Table<TensorId, Layout>& layouts);

}  // namespace stagecut
