#pragma once

#include <optional>

#include "core/step/flow.h"

/// Expert parallelism across replicas, as one more device axis. The tokens that some replicas route form one tensor.
/// A Dispatch leaves it split by replica and the experts read it split by expert, so the exchange is a redistribution.
namespace stagecut {

/// The tensors between a Dispatch and its Combine that are stacked like its result: [experts, tokens, width].
Table<TensorId, bool> find_routed_tensors(const Graph& graph, const Forms& forms);

/// A node's layouts over all ranks of its stage, given those within one replica. Nothing if it has no routed tensor.
std::optional<Sharding> spread_over_replicas(const Flow& flow, NodeId node, Sharding layouts);

/// The layout of a parameter that stacks experts, with those dealt out to the replicas if they can be.
Layout with_experts_dealt(const Mesh& mesh, const Shape& shape, Layout layout);

/// `layout`, with the splits added that `model` has across replicas.
Layout with_replica_splits(const Mesh& mesh, Layout layout, const Layout& model);

}  // namespace stagecut
