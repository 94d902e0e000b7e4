#pragma once

#include "core/plan/parallelism.h"
#include "core/plan/plan.h"

namespace stagecut {

/// The ranks of one stage as device axes, in Megatron's order. Dense layers see them as tensor x context x replicas,
/// fastest first. Experts see the same ranks as shards of one expert x experts x copies.
struct Mesh {
  Axis tensor;
  Axis context;
  Axis replicas;

  Axis expert_shards;        ///< split each expert's weights
  Axis experts_in_replica;   ///< hold different experts, among a replica's shards
  Axis expert_copies;        ///< the rest of a replica's shards, which hold the same experts and take other tokens
  Axis experts_on_replicas;  ///< hold different experts, among the replicas

  int64_t shards() const { return replicas.stride; }
  bool spreads_experts() const { return experts_in_replica.size * experts_on_replicas.size > 1; }

  /// What a collective along `axes` serves, unless it carries tokens to their experts.
  Parallelism parallelism_of(const Axes& axes) const;

  /// A parameter's mirrors: the axes along which ranks hold the same slice of it but get different gradients, which
  /// must therefore be summed. They are the layout's `partial` axes, and the replicas that it is not split over.
  Axes mirrors_of(const Layout& stored) const;

  /// A layout over all of a stage's ranks, as the shards of one replica see it.
  Layout within_replica(const Layout& layout) const;
};

/// Without `--expert-shards`, experts are dealt to the tensor shards first, and each is split over those that are left.
int64_t usual_expert_shards(int64_t tensor_shards, int64_t expert_ranks);

Mesh mesh_of(const Request& request, const Setup& setup);

}  // namespace stagecut
