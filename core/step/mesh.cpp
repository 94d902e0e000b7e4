#include "core/step/mesh.h"

#include <algorithm>
#include <numeric>

namespace stagecut {

Parallelism Mesh::parallelism_of(const Axes& axes) const {
  const auto leaves_replica = [&](const Axis& axis) { return axis.stride * axis.size > shards(); };
  const auto leaves_tensor = [&](const Axis& axis) { return axis.stride >= tensor.size; };
  if (std::ranges::any_of(axes, leaves_replica)) return Parallelism::Replica;
  return std::ranges::all_of(axes, leaves_tensor) ? Parallelism::Context : Parallelism::Tensor;
}

Axes Mesh::mirrors_of(const Layout& stored) const {
  const int64_t spread = slice_count(stored) / slice_count(within_replica(stored));
  Axes mirrors = stored.partial;
  mirrors.push_back({replicas.stride * spread, replicas.size / spread});
  return canonical(std::move(mirrors));
}

Layout Mesh::within_replica(const Layout& layout) const {
  Layout seen = layout;
  for (Split& split : seen.splits)
    split.axis.size = std::clamp<int64_t>(shards() / split.axis.stride, 1, split.axis.size);
  return canonical(std::move(seen));
}

int64_t usual_expert_shards(int64_t tensor_shards, int64_t expert_ranks) {
  return tensor_shards / std::gcd(tensor_shards, expert_ranks);
}

Mesh mesh_of(const Request& request, const Setup& setup) {
  const SearchOptions& search = request.search;
  const int64_t shards = setup.shards;
  const int64_t tensor = std::max<int64_t>(shards / search.context_parallel, 1);
  const int64_t expert_shards = search.expert_shards.value_or(usual_expert_shards(tensor, search.expert_parallel));
  const int64_t in_replica = std::gcd(search.expert_parallel, shards / expert_shards);
  return {.tensor = {1, tensor},
          .context = {tensor, search.context_parallel},
          .replicas = {shards, setup.replicas},
          .expert_shards = {1, expert_shards},
          .experts_in_replica = {expert_shards, in_replica},
          .expert_copies = {expert_shards * in_replica, shards / expert_shards / in_replica},
          .experts_on_replicas = {shards, search.expert_parallel / in_replica}};
}

}  // namespace stagecut
