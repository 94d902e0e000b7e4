#include "core/solve/sweep/space.h"

#include <numeric>

#include "core/base/limits.h"
#include "core/base/lists.h"
#include "core/options/options.h"
#include "core/step/mesh.h"
#include "core/step/modules.h"
#include "core/trainers/settings_review.h"
#include "core/trainers/table.h"

namespace stagecut {
namespace {

// Judgements: beyond these, tensor parallelism, context parallelism and fine chunks have not been seen to pay.
constexpr int kMostShards = 16;
constexpr int kShortestContext = 1024;
constexpr std::array kChunkCounts = {1, 2, 3, 4, 6};

int most_useful_pieces(const Graph& graph) {
  return graph.layers.size() > 1 ? length(graph.layers) : graph.nodes.size();
}

/// Megatron's split is what trainers run on a model from a config.
bool splits_as_megatron(const SweepQuestion& question) {
  return question.graph.transformer && contains(trainer_of(question.base).searches, SearchKind::Megatron) &&
         question.base.search.kind.value_or(SearchKind::Megatron) == SearchKind::Megatron;
}

bool batch_is_open(const SweepQuestion& question) {
  return question.graph.dims.contains("batch") && !question.base.graph.dims.contains("batch");
}

bool recomputation_is_open(const SweepQuestion& question) {
  return !question.base.inference && !question.is_fixed("recompute") && !question.is_fixed("recompute-layers") &&
         !question.is_fixed("recompute-modules") && !question.graph.layers.empty();
}

/// The ring gives each rank two stretches of the sequence.
Ints context_sizes(const SweepQuestion& question) {
  if (!splits_as_megatron(question) || !trainer_of(question.base).context_parallel ||
      question.is_fixed("context-parallel"))
    return {question.base.search.context_parallel};
  const int64_t sequence = question.graph.dims.at("sequence");
  return divisors(std::gcd(*question.base.devices, sequence % 2 == 0 ? sequence / 2 : 1),
                  std::max<int64_t>(sequence / kShortestContext, 1));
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

FamilySizes family_sizes(const SweepQuestion& question) {
  const auto& [graph, base, fixed] = question;
  const TrainerDef& trainer = trainer_of(base);
  const bool measured =
      std::ranges::any_of(graph.nodes, [](const Node& node) { return node.notes.measured.has_value(); });
  int most_shards = measured || trainer.searches.empty() ? 1 : kMostShards;
  if (base.stages && question.is_fixed("replicas")) most_shards = limits::kShards;
  FamilySizes sizes = {divisors(*base.devices, most_shards), context_sizes(question), Ints{graph.micro_batch_size},
                       Ints{base.search.expert_parallel}, Ints{0}};
  if (batch_is_open(question) && !measured)
    sizes[kMicroBatchSize] = divisors(*base.global_batch, limits::kMicroBatches);

  const auto experts = std::ranges::find(graph.tensors, true, &Tensor::experts);
  if (experts == graph.tensors.end()) return sizes;
  if (!question.is_fixed("expert-parallel") && trainer.expert_parallel)
    sizes[kExpertRanks] = divisors(std::gcd(experts->type.shape[0], *base.devices), *base.devices);
  if (!question.is_fixed("expert-shards") && splits_as_megatron(question) &&
      contains(trainer.features, Feature::ExpertShards))
    sizes[kExpertShards] = sizes[kTensorShards];
  return sizes;
}

std::vector<Request> family_requests(const SweepQuestion& question, const FamilySizes& sizes,
                                     const FamilyPoint& point) {
  const auto size = [&](FamilyAxis axis) { return sizes[axis][point[axis]]; };
  const int64_t tensor = size(kTensorShards);
  const int64_t shards = tensor * size(kContextShards);
  if (*question.base.devices % shards != 0 || (size(kExpertShards) > 0 && tensor % size(kExpertShards) != 0)) return {};

  Request request = question.base;
  SearchOptions& search = request.search;
  if (batch_is_open(question)) request.graph.dims["batch"] = size(kMicroBatchSize);
  search.context_parallel = static_cast<int>(size(kContextShards));
  search.expert_parallel = static_cast<int>(size(kExpertRanks));
  if (size(kExpertShards) > 0 && size(kExpertShards) != usual_expert_shards(tensor, size(kExpertRanks)))
    search.expert_shards = static_cast<int>(size(kExpertShards));
  if (splits_as_megatron(question)) {
    search.kind = SearchKind::Megatron;
    // Sequence parallelism saves memory, and makes it no slower.
    if (tensor > 1 && question.graph.dims.at("sequence") % shards == 0 && trainer_of(request).sequence_parallel)
      search.sequence_parallel = search.sequence_parallel.value_or(true);
  }
  return with_each_stage_count(question, std::move(request), static_cast<int>(shards), size(kMicroBatchSize));
}

int micro_batches_of(const SweepQuestion& question, const Request& request) {
  const auto batch = request.graph.dims.find("batch");
  const int64_t size = batch != request.graph.dims.end() ? batch->second : question.graph.micro_batch_size;
  return static_cast<int>(
      std::clamp<int64_t>(*request.global_batch / size / request.replicas, 1, limits::kMicroBatches));
}

std::vector<Ordering> orderings_of(const SweepQuestion& question, const Request& request) {
  const Request& base = question.base;
  using enum ScheduleKind;
  // GPipe and the breadth-first schedule are never faster than the others, and hold more.
  std::vector<ScheduleKind> kinds = fixed_schedules();
  std::erase_if(kinds, [](ScheduleKind kind) { return kind == GPipe || kind == LoopedBfs; });
  if (base.inference) kinds = {OneFOneB, Interleaved};  // the others differ in their backward passes
  if (request.stages == 1) kinds = {OneFOneB};
  if (base.schedule) kinds = {*base.schedule};
  std::vector<Ordering> orderings;
  for (const ScheduleKind kind : kinds) {
    if (!launches(trainer_of(base), kind, *request.stages, micro_batches_of(question, request))) continue;
    for (const int chunks :
         base.chunks ? std::vector{*base.chunks} : std::vector(kChunkCounts.begin(), kChunkCounts.end())) {
      const bool has_point = base.chunks || chunks >= default_chunks(kind);
      if (has_point && allows_chunks(kind, chunks) && *request.stages * chunks <= most_useful_pieces(question.graph))
        orderings.push_back({kind, chunks});
    }
  }
  return orderings;
}

Strings swept_modules(const SweepQuestion& question) {
  const auto& spec = question.graph.transformer;
  if (!spec || !recomputation_is_open(question) ||
      !contains(trainer_of(question.base).features, Feature::RecomputeModules))
    return {};
  Strings modules = cheap_modules(*spec);
  if (question.base.graph.attention == AttentionKind::Eager) modules.emplace_back("core_attn");
  return modules;
}

std::vector<Saving> savings_of(const SweepQuestion& question, const Request& request) {
  const TrainerDef& trainer = trainer_of(request);
  std::vector<Recompute> recomputes = {request.recompute};
  if (recomputation_is_open(question)) {
    // With flash attention, recomputing attention saves nothing.
    const bool saves_scores = !question.graph.transformer || request.graph.attention == AttentionKind::Eager;
    if (!swept_modules(question).empty() || (saves_scores && contains(trainer.recompute, Recompute::Selective)))
      recomputes.push_back(Recompute::Selective);
    const Recompute layers = contains(trainer.recompute, Recompute::Auto) ? Recompute::Auto : Recompute::Full;
    if (contains(trainer.recompute, layers)) recomputes.push_back(layers);
  }
  std::vector<int> levels = {request.zero};
  if (!request.inference && !question.is_fixed("zero") && request.weight_copies() > 1) {
    levels = trainer.zero_levels;
    if (contains(levels, 1)) std::erase(levels, 0);  // level 1 moves the same bytes, and has less to update
  }
  std::vector<Saving> savings;
  for (const int level : levels) {
    for (const Recompute recompute : recomputes) savings.push_back({level, recompute});
  }
  return savings;
}

Request with_choices(const SweepQuestion& question, Request request, Ordering ordering, Saving saving) {
  request.schedule = ordering.schedule;
  request.chunks = ordering.chunks;
  request.zero = saving.zero;
  request.recompute = saving.recompute;
  if (Strings modules = swept_modules(question); saving.recompute == Recompute::Selective && !modules.empty()) {
    request.recompute = Recompute::None;  // the modules imply it
    request.recompute_modules = std::move(modules);
  }
  return request;
}

}  // namespace stagecut
