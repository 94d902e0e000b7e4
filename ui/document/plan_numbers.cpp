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
       [](Document& document, int count) { resize_cluster(document, {}, count, {}); }},
      {"shards", "Tensor parallelism: the devices over which each operator is split. A stage has TP × CP shards.",
       limits::kShards,
       [](const Solution& solution) -> int64_t { return solution.plan.setup.shards / context_parallel(solution); },
       [](Document& document, int count) {
         resize_cluster(document, {}, {}, count * context_parallel(document.solution()));
       }},
      {"context-parallel", "Context parallelism: the devices over which each sequence is split.", limits::kShards,
       [](const Solution& solution) -> int64_t { return context_parallel(solution); }, &set_context_parallel,
       [](const Solution& solution) { return solution.graph->transformer.has_value(); }},
      {"expert-parallel", "Expert parallelism: how many of a stage's ranks share out the experts. It adds no devices.",
       limits::kDevices,
       [](const Solution& solution) -> int64_t { return solution.plan.request.search.expert_parallel; },
       [](Document& document, int count) { set_plan_option(document, "expert-parallel", {std::to_string(count)}); },
       [](const Solution& solution) { return std::ranges::any_of(solution.graph->tensors, &Tensor::experts); }},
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
           [](const Solution& solution) { return solution.graph->dims.contains("batch"); }},
          {"micro-batches", "How many each replica runs in a step.", limits::kMicroBatches,
           [](const Solution& solution) -> int64_t { return solution.plan.setup.micro_batches; },
           [](Document& document, int count) { set_plan_option(document, "micro-batches", {std::to_string(count)}); }},
          {"global-batch", "The samples in a step: micro-batch size × micro-batches × DP.", kLargestExtent,
           [](const Solution& solution) { return static_cast<int64_t>(batch_of(solution)); },
           [](Document& document, int count) { set_plan_option(document, "global-batch", {std::to_string(count)}); }}};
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
