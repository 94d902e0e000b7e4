#pragma once

#include <memory>
#include <span>
#include <vector>

#include "core/graph/graph.h"
#include "core/step/forms.h"
#include "core/step/modules.h"
#include "core/step/rules.h"
#include "core/step/step.h"

namespace stagecut {

using LayoutId = Id<struct LayoutTag>;
using ShardingId = Id<struct ShardingTag>;
using OperationId = Id<struct OperationTag>;
using SegmentId = Id<struct SegmentTag>;

/// How one node is sharded. Equal nodes share one.
struct NodeSharding {
  // As the shards of one replica see it, which is how strategies are written.
  Sharding layouts;
  std::vector<Layout> held;       ///< the results as they are handed on, with nothing partial
  std::vector<Moves> resolution;  ///< for each result, the steps from as computed to as held

  // Over all ranks of a stage.
  std::vector<LayoutId> reads;  ///< for each operand
  std::vector<LayoutId> makes;  ///< for each result, as it is computed, which may be partial
  std::vector<LayoutId> holds;  ///< and as it is handed on
};

/// A tensor in one layout, whose `partial` describes its gradient.
struct Version {
  TensorId tensor;
  LayoutId layout;
  VersionId storage;  ///< itself, unless it is a view
  OperationId maker;  ///< none for an input, a parameter or a constant
};

/// A node, or a redistribution that brings a tensor into the layout in which some nodes read it.
struct Operation {
  NodeId node;                  ///< of a redistribution, its first reader
  std::vector<NodeId> readers;  ///< only a redistribution has any. It runs on each piece with one of them.
  std::vector<VersionId> inputs;
  std::vector<VersionId> outputs;
  SegmentId segment;
  Repeat repeat = Repeat::Never;  ///< under selective recomputation

  bool redistributes() const { return !readers.empty(); }
};

/// A version that enters or leaves some operations.
struct Port {
  VersionId version;
  bool leaves = false;
};

/// A layer, or a short run of operations outside the layers. It is the unit that is lowered and priced.
struct Segment {
  OperationId first;
  int size = 0;
  int layer = -1;  ///< in Graph::layers, or -1 outside them
  bool is_tower_layer = false;
  int kind = 0;  ///< equal for segments that lower to the same steps. Kinds are numbered as they first occur.
  std::vector<Port> ports;

  std::vector<OperationId> operations() const;
};

/// A redistribution that moves or slices data, for people to see.
struct Redistribution {
  TensorId tensor;
  OperationId operation;
  Layout from;
  Layout to;
  Moves moves;
  std::vector<NodeId> readers;
};

/// A graph under a plan's strategies, with every change of layout spelt out. None of it depends on the cut.
/// It refers to the graph, which must outlive it.
struct Flow {
  const Graph& graph;
  StepRules rules;
  Forms forms;
  std::shared_ptr<const Strategies> strategies;

  Table<LayoutId, Layout> layouts;
  Table<ShardingId, NodeSharding> shardings;
  Table<NodeId, ShardingId> sharding_of;
  Table<TensorId, bool> routed;  ///< tokens between a Dispatch and its Combine

  Table<VersionId, Version> versions;        ///< the first are the graph's tensors, as their makers hold them
  Table<OperationId, Operation> operations;  ///< in running order, segment by segment
  Table<NodeId, OperationId> operation_of;
  Table<SegmentId, Segment> segments;
  std::vector<Redistribution> redistributions;

  const NodeSharding& sharding(NodeId node) const { return shardings[sharding_of[node]]; }
  const Tensor& tensor(VersionId id) const { return graph[versions[id].tensor]; }
  const Layout& layout(VersionId id) const { return layouts[versions[id].layout]; }
  /// The version of a tensor that its maker hands on, or in which it is stored.
  static VersionId held(TensorId tensor) { return {tensor.index}; }

  /// What layouts divide. Routed tokens are those of all the replicas that share the experts.
  Type whole(TensorId id) const;
  Type slice(VersionId id) const { return slice_of(whole(versions[id].tensor), layout(id)); }

  /// Whether training gives it a gradient. A profile's results have one, though their weights are not known.
  bool has_gradient(TensorId id) const;

  /// What enters these ascending operations, and then what leaves them.
  std::vector<Port> ports_of(std::span<const OperationId> some) const;
};

/// With `scatters_results`, a partial result is summed by a ReduceScatter if all its readers want it scattered alike.
/// Otherwise it is summed whole on every shard.
Flow make_flow(const Graph& graph, const StepRules& rules, std::shared_ptr<const Strategies> strategies,
               bool scatters_results);

}  // namespace stagecut
