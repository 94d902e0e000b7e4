#include "core/solve/label_settings.h"

#include <fmt/core.h>

#include "core/analysis/throughput.h"
#include "core/base/limits.h"
#include "core/base/lists.h"
#include "core/solve/frame.h"
#include "core/trainers/launch_sizes.h"

namespace stagecut {
namespace {

void want_size(OptionValues& unmet, std::string_view option, std::optional<int64_t> stated, int64_t planned,
               std::string_view prefix = "") {
  if (stated && *stated != planned) unmet.emplace_back(option, fmt::format("{}{}", prefix, *stated));
}

OptionValues unmet_parallel_sizes(const Launch& launch, const Graph& graph, const Plan& plan) {
  const Setup& setup = plan.setup;
  const SearchOptions& stated = launch.request.search;
  const int64_t shards =
      launch.tensor_parallel ? int64_t{*launch.tensor_parallel} * stated.context_parallel : setup.shards;
  OptionValues unmet;
  if (shards <= limits::kShards) {
    want_size(unmet, "devices", shards * setup.stages * launch.replicas.value_or(setup.replicas), setup.devices());
    want_size(unmet, "replicas", launch.replicas, setup.replicas);
  }
  if (graph.transformer && launch.tensor_parallel && shards > 1) {
    if (setup.search != SearchKind::Megatron) unmet.emplace_back("search", "megatron");
    if (stated.sequence_parallel == true && !setup.sequence_parallel) unmet.emplace_back("sequence-parallel", "true");
    want_size(unmet, "context-parallel", stated.context_parallel, plan.request.search.context_parallel);
  }
  if (stated.expert_parallel > 1)
    want_size(unmet, "expert-parallel", stated.expert_parallel, plan.request.search.expert_parallel);
  return unmet;
}

OptionValues unmet_batches(const Launch& launch, const Request& usual, const Graph& graph, const Setup& setup) {
  const Request& stated = launch.request;
  OptionValues unmet;
  const auto want_dim = [&](const std::string& name) {
    const auto& dims = stated.graph.dims;
    const bool is_usual =
        usual.graph.dims.contains(name) && dims.contains(name) && usual.graph.dims.at(name) == dims.at(name);
    if (dims.contains(name) && graph.dims.contains(name) && !is_usual)
      want_size(unmet, "dim", dims.at(name), graph.dims.at(name), name + '=');
  };
  want_dim("batch");
  const bool samples_change = !unmet.empty() || launch.replicas.value_or(setup.replicas) != setup.replicas;
  if (stated.micro_batches > 1 && stated.micro_batches != usual.micro_batches) {
    want_size(unmet, "micro-batches", stated.micro_batches, setup.micro_batches);
  } else if (launch.replicas) {  // without them, a global batch does not say how many micro-batches there are
    want_size(unmet, "global-batch", stated.global_batch, samples_change ? 0 : samples_in_step(graph, setup));
  }
  want_dim("sequence");
  return unmet;
}

/// Only what the file states counts, and not its trainer's defaults, since it may be an excerpt.
OptionValues unmet_choices(Request stated, const Request& usual, const Graph& graph, const Plan& plan) {
  Request planned = plan.request;
  planned.schedule = plan.setup.schedule_kind;
  planned.overlap = plan.setup.habits.overlap;
  planned.gradients = plan.setup.habits.gradients;
  planned.graph.mtp = has_mtp(graph);
  if (planned.graph.precision == Precision::Keep && weight_type(graph) == DType::BFloat16)
    planned.graph.precision = Precision::Bf16;
  if (stated.overlap && plan.setup.chunks == 1) stated.overlap->pipeline = planned.overlap->pipeline;

  std::vector<std::string_view> names = {"schedule",  "precision", "recompute",       "recompute-layers",
                                         "zero",      "optimizer", "optimizer-state", "offload",
                                         "gradients", "overlap",   "dispatcher",      "lora"};
  if (graph.transformer) append(names, std::vector<std::string_view>{"recompute-modules", "attention", "mtp"});
  OptionValues unmet;
  for (const std::string_view name : names) {
    const Option& option = find_option(name);
    const Strings values = option.get(stated);
    if (!values.empty() && values != option.get(usual) && values != option.get(planned))
      unmet.emplace_back(name, values[0]);
  }
  return unmet;
}

}  // namespace

OptionValues unmet_label_settings(const Solution& solution) {
  const auto& rest = solution.frame->stated.rest;
  if (!rest) return {};
  const auto& [launch, usual] = *rest;
  OptionValues unmet = unmet_parallel_sizes(launch, *solution.graph, solution.plan);
  append(unmet, unmet_batches(launch, usual.request, *solution.graph, solution.plan.setup));
  append(unmet, unmet_choices(launch.request, usual.request, *solution.graph, solution.plan));
  return unmet;
}

std::optional<Problem> label_file_difference(const Solution& solution) {
  Strings arguments;
  for (const auto& [name, value] : unmet_label_settings(solution)) append(arguments, to_arguments(name, value));
  if (arguments.empty()) return std::nullopt;
  return Problem{Severity::Warning, Code::LaunchDiffers,
                 fmt::format("Only the split is taken from {}, and its other settings differ from this plan. To match "
                             "them, add {}. Or open it with --launch.",
                             solution.plan.request.cut.label_file.name, join(arguments, " "))};
}

}  // namespace stagecut
