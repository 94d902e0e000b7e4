#include "core/solve/sweep_space.h"

#include "core/base/limits.h"
#include "core/base/lists.h"
#include "core/options/options.h"
#include "core/step/modules.h"
#include "core/trainers/settings_review.h"
#include "core/trainers/table.h"

namespace stagecut {
namespace {

/// Beyond these, tensor parallelism, large micro-batches and fine chunks have not been seen to pay.
constexpr int kMostShards = 16;
constexpr int kLargestMicroBatch = 8;
constexpr std::array kChunkCounts = {1, 2, 3, 4, 6};

int most_useful_pieces(const Graph& graph) {
  return graph.layers.size() > 1 ? length(graph.layers) : graph.nodes.size();
}

Ints expert_choices(const SweepQuestion& question, int64_t ranks) {
  const auto experts = std::ranges::find(question.graph.tensors, true, &Tensor::experts);
  const bool open = experts != question.graph.tensors.end() && !question.is_fixed("expert-parallel") &&
                    trainer_of(question.base).expert_parallel;
  return open ? divisors(experts->type.shape[0], ranks) : Ints{question.base.search.expert_parallel};
}

/// Megatron's split is what trainers run on a model from a config, and sequence parallelism makes it no slower.
void choose_search(const SweepQuestion& question, int shards, Request& request) {
  const TrainerDef& trainer = trainer_of(request);
  if (!question.graph.transformer || !contains(trainer.searches, SearchKind::Megatron)) return;
  request.search.kind = request.search.kind.value_or(SearchKind::Megatron);
  const bool divides = shards > request.search.context_parallel && question.graph.dims.at("sequence") % shards == 0;
  if (request.search.kind == SearchKind::Megatron && !request.search.sequence_parallel && divides &&
      trainer.sequence_parallel)
    request.search.sequence_parallel = true;
}

std::vector<Request> with_each_stage_count(const SweepQuestion& question, Request request, int shards, int64_t batch) {
  const Request& base = question.base;
  std::vector<Request> family;
  for (const int64_t stages : divisors(*base.devices / shards, most_useful_pieces(question.graph))) {
    request.stages = static_cast<int>(stages);
    request.replicas = *base.devices / shards / *request.stages;
    const bool allowed =
        base.stages.value_or(stages) == stages && (!question.is_fixed("replicas") || request.replicas == base.replicas);
    const bool divides =
        *base.global_batch % (batch * request.replicas) == 0 &&
        shards * request.replicas % (request.search.expert_parallel * request.search.expert_shards.value_or(1)) == 0;
    if (allowed && divides) family.push_back(request);
  }
  return family;
}

}  // namespace

bool SweepQuestion::is_fixed(const std::string& option) const {
  return fixed.contains(option) || !find_option(option).get(base).empty();
}

std::vector<std::vector<Request>> sweep_families(const SweepQuestion& question) {
  const Request& base = question.base;
  const bool batch_is_open = question.graph.dims.contains("batch") && !base.graph.dims.contains("batch");
  const bool shards_follow = base.stages && question.is_fixed("replicas");
  const bool measured =
      std::ranges::any_of(question.graph.nodes, [](const Node& node) { return node.notes.measured.has_value(); });
  const bool one_shard = measured || trainer_of(base).searches.empty();
  std::vector<std::vector<Request>> families;
  for (const int64_t shards :
       divisors(*base.devices,
                shards_follow ? limits::kShards : (one_shard ? 1 : kMostShards * base.search.context_parallel))) {
    for (const int64_t batch : batch_is_open && !measured ? divisors(*base.global_batch, kLargestMicroBatch)
                                                          : Ints{question.graph.micro_batch_size}) {
      for (const int64_t experts : expert_choices(question, *base.devices)) {
        Request request = base;
        if (batch_is_open) request.graph.dims["batch"] = batch;
        request.search.expert_parallel = static_cast<int>(experts);
        choose_search(question, static_cast<int>(shards), request);
        if (auto family = with_each_stage_count(question, request, static_cast<int>(shards), batch); !family.empty())
          families.push_back(std::move(family));
      }
    }
  }
  return families;
}

std::vector<Request> schedule_variants(const SweepQuestion& question, const Request& request) {
  const Request& base = question.base;

  using enum ScheduleKind;
  // GPipe and the breadth-first schedule are never faster than these, and hold more.
  std::vector kinds = {OneFOneB, Interleaved, ZbH1, ZbH2, InterleavedZb, ZbV, DualPipeV};
  if (base.inference || request.stages == 1) kinds.resize(request.stages == 1 ? 1 : 2);
  if (base.schedule) kinds = {*base.schedule};
  const int64_t batch =
      request.graph.dims.contains("batch") ? request.graph.dims.at("batch") : question.graph.micro_batch_size;
  const auto micro_batches =
      static_cast<int>(std::min<int64_t>(*base.global_batch / batch / request.replicas, limits::kMicroBatches));
  std::vector<Request> variants;
  for (const ScheduleKind kind : kinds) {
    if (!launches(trainer_of(base), kind, *request.stages, micro_batches)) continue;
    for (const int chunks :
         base.chunks ? std::vector{*base.chunks} : std::vector(kChunkCounts.begin(), kChunkCounts.end())) {
      const bool has_point = base.chunks || chunks >= default_chunks(kind);
      if (!has_point || !allows_chunks(kind, chunks) || *request.stages * chunks > most_useful_pieces(question.graph))
        continue;
      Request& variant = variants.emplace_back(request);
      variant.schedule = kind;
      variant.chunks = chunks;
    }
  }
  return variants;
}

std::vector<Request> memory_variants(const SweepQuestion& question, const Request& request) {
  const TrainerDef& trainer = trainer_of(request);
  const bool recompute_is_open = !request.inference && !question.is_fixed("recompute") &&
                                 !question.is_fixed("recompute-layers") && !question.is_fixed("recompute-modules") &&
                                 !question.graph.layers.empty();
  std::vector<Recompute> recomputes = {request.recompute};
  if (recompute_is_open) {
    // With flash attention, selective recomputation saves nothing.
    if (!question.graph.transformer || request.graph.attention == AttentionKind::Eager)
      recomputes.push_back(Recompute::Selective);
    recomputes.push_back(contains(trainer.recompute, Recompute::Auto) ? Recompute::Auto : Recompute::Full);
    std::erase_if(recomputes, [&](Recompute kind) { return !contains(trainer.recompute, kind); });
  }
  std::vector<int> levels = {request.zero};
  if (!request.inference && !question.is_fixed("zero") && request.weight_copies() > 1) {
    levels = trainer.zero_levels;
    if (contains(levels, 1)) std::erase(levels, 0);  // level 1 moves the same bytes, and has less to update
  }
  // A dense model's cheap modules save too little to be worth the tries.
  const auto& spec = question.graph.transformer;
  const bool tries_modules =
      recompute_is_open && spec && spec->experts.count > 0 && contains(trainer.features, Feature::RecomputeModules);
  const Strings modules = tries_modules ? cheap_modules(*spec) : Strings();
  std::vector<Request> variants;
  for (const int level : levels) {
    for (const Recompute recompute : recomputes) {
      Request& variant = variants.emplace_back(request);
      variant.zero = level;
      variant.recompute = recompute;
    }
    if (!modules.empty()) {
      Request& variant = variants.emplace_back(request);
      variant.zero = level;
      variant.recompute_modules = modules;
    }
  }
  return variants;
}

}  // namespace stagecut
