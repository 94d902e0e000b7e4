#include "ui/document/plan_numbers.h"

#include "core/base/limits.h"
#include "core/base/lists.h"
#include "core/picture/summary.h"
#include "ui/document/edits.h"

namespace stagecut::ui {
namespace {

constexpr int kLargestExtent = 1 << 30;

int context_parallel(const Solution& solution) {
  return solution.plan.request.search.context_parallel;
}

int64_t sequence_length(const Solution& solution) {
  const auto found = solution.graph->dims.find("sequence");
  return found == solution.graph->dims.end() ? 1 : found->second;
}

/// A global batch that was stated stays, and so must still divide.
bool keeps_the_batch(const Solution& solution, int64_t micro_batch_size, int replicas) {
  return solution.plan.request.global_batch.value_or(0) % (micro_batch_size * replicas) == 0;
}

/// Whether the experts can stay spread as they are over a stage of this many ranks, or be spread over all of them.
bool keeps_the_experts(const Solution& solution, int64_t ranks) {
  const int spread = solution.plan.request.search.expert_parallel;
  return ranks % spread == 0 || spread % ranks == 0;
}

bool suits_as_replicas(const Solution& solution, int count) {
  return keeps_the_batch(solution, solution.graph->micro_batch_size, count) &&
         keeps_the_experts(solution, int64_t{count} * solution.plan.setup.shards);
}

bool suits_as_shards(const Solution& solution, int count) {
  const Setup& setup = solution.plan.setup;
  const bool splits_heads = setup.search == SearchKind::Megatron && solution.graph->transformer;
  return (!splits_heads || solution.graph->transformer->heads % count == 0) &&
         keeps_the_experts(solution, int64_t{count} * context_parallel(solution) * setup.replicas);
}

bool suits_as_expert_ranks(const Solution& solution, int count) {
  const Setup& setup = solution.plan.setup;
  const auto divides = [&](const Tensor& tensor) { return !tensor.experts || tensor.type.shape[0] % count == 0; };
  return setup.replicas * setup.shards % count == 0 && std::ranges::all_of(solution.graph->tensors, divides);
}

bool always(const Solution& /*solution*/) {
  return true;
}

void set_dim(Document& document, const std::string& name, int extent) {
  document.revise(Document::tr("Set dimensions"), [&](Request& request) { request.graph.dims[name] = extent; });
}

std::vector<PlanNumber> device_numbers() {
  return {
      {"stages", "Pipeline parallelism: the stages that a micro-batch passes through.", limits::kPieces,
       [](const Solution& solution) -> int64_t { return solution.plan.setup.stages; },
       [](Document& document, int count) { resize_cluster(document, count, {}, {}); }},
      {"replicas", "Data parallelism: copies of the whole pipeline.", limits::kDevices,
       [](const Solution& solution) -> int64_t { return solution.plan.setup.replicas; },
       [](Document& document, int count) { resize_cluster(document, {}, count, {}); }, &always, &suits_as_replicas},
      {"shards", "Tensor parallelism: the devices over which each operator is split. A stage has TP × CP shards.",
       limits::kShards,
       [](const Solution& solution) -> int64_t { return solution.plan.setup.shards / context_parallel(solution); },
       [](Document& document, int count) {
         resize_cluster(document, {}, {}, count * context_parallel(document.solution()));
       },
       &always, &suits_as_shards},
      {"context-parallel", "Context parallelism: the devices over which each sequence is split.", limits::kShards,
       [](const Solution& solution) -> int64_t { return context_parallel(solution); }, &set_context_parallel,
       [](const Solution& solution) { return solution.graph->transformer.has_value(); },
       [](const Solution& solution, int count) { return sequence_length(solution) % count == 0; }},
      {"expert-parallel", "Expert parallelism: how many of a stage's ranks share out the experts. It adds no devices.",
       limits::kDevices,
       [](const Solution& solution) -> int64_t { return solution.plan.request.search.expert_parallel; },
       [](Document& document, int count) { set_plan_option(document, "expert-parallel", {std::to_string(count)}); },
       [](const Solution& solution) { return std::ranges::any_of(solution.graph->tensors, &Tensor::experts); },
       &suits_as_expert_ranks},
      {"chunks", "Virtual pipeline stages: the pieces of the model that each stage holds.", limits::kPieces,
       [](const Solution& solution) -> int64_t { return solution.plan.setup.chunks; }, &set_chunks}};
}

std::vector<PlanNumber> batch_numbers() {
  return {{"sequence", "The tokens in one sample.", kLargestExtent, &sequence_length,
           [](Document& document, int count) { set_dim(document, "sequence", count); },
           [](const Solution& solution) { return solution.graph->dims.contains("sequence"); }},
          {"micro-batch-size", "The samples in one micro-batch.", kLargestExtent,
           [](const Solution& solution) { return solution.graph->micro_batch_size; },
           [](Document& document, int count) { set_dim(document, "batch", count); },
           [](const Solution& solution) { return solution.graph->dims.contains("batch"); },
           [](const Solution& solution, int count) {
             return keeps_the_batch(solution, count, solution.plan.setup.replicas);
           }},
          {"micro-batches", "How many each replica runs in a step.", limits::kMicroBatches,
           [](const Solution& solution) -> int64_t { return solution.plan.setup.micro_batches; },
           [](Document& document, int count) { set_plan_option(document, "micro-batches", {std::to_string(count)}); }},
          {"global-batch", "The samples in a step: micro-batch size × micro-batches × DP.", kLargestExtent,
           [](const Solution& solution) { return static_cast<int64_t>(batch_of(solution)); },
           [](Document& document, int count) { set_plan_option(document, "global-batch", {std::to_string(count)}); },
           &always,
           [](const Solution& solution, int count) {
             return count % (solution.graph->micro_batch_size * solution.plan.setup.replicas) == 0;
           }}};
}

}  // namespace

const PlanNumber& plan_number(std::string_view name) {
  static const std::vector<PlanNumber> numbers = [] {
    std::vector<PlanNumber> all = device_numbers();
    append(all, batch_numbers());
    return all;
  }();
  return *std::ranges::find(numbers, name, &PlanNumber::name);
}

}  // namespace stagecut::ui
