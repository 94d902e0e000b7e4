#pragma once

#include "core/ops/op.h"
#include "core/plan/plan.h"
#include "core/sharding/redistribute.h"

/// How long kernels and collectives take on a plan's hardware. docs/accuracy.md explains the model.
namespace stagecut {

/// A kernel that is bound by memory.
double streaming_s(const Hardware& hardware, double bytes);

/// A roofline, whose compute roof is lower for small products.
double product_s(const Hardware& hardware, const Product& product, DType dtype, double bytes);

/// `bytes` is what one device holds at the larger end: after a gather, before a scatter. The axes number a stage's
/// ranks, so the replicas are an axis whose stride is the number of shards.
double collective_s(const Setup& setup, Motion motion, double bytes, std::span<const Axis> axes);

/// All the steps that take a tensor from the layout `from`.
double moves_s(const Setup& setup, const Type& type, const Layout& from, const Moves& moves);

/// Whether each rank of one stage shares a node with its peer in another.
bool share_nodes(const Setup& setup, StageId stage, StageId other);

/// One slice, from each rank to its peer. `copies` are the axes along which the slice is the same.
double send_s(const Setup& setup, double bytes, const Axes& copies, bool within_node);

}  // namespace stagecut
