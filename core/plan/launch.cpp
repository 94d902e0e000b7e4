#include "core/plan/launch.h"

#include <fmt/core.h>

#include "core/base/limits.h"
#include "core/graph/graph.h"
#include "core/plan/choice_names.h"
#include "core/plan/plan.h"

namespace stagecut {

void Launch::fill_from(const Launch& other) {
  for (const auto size :
       {&Launch::tensor_parallel, &Launch::context_parallel, &Launch::expert_parallel, &Launch::replicas,
        &Launch::micro_batch_size, &Launch::micro_batches, &Launch::global_batch, &Launch::sequence_length}) {
    if (!(this->*size)) this->*size = other.*size;
  }
  sequence_parallel = sequence_parallel || other.sequence_parallel;
  if (!schedule) schedule = other.schedule;
}

std::vector<std::pair<std::string, std::string>> unmet_launch_settings(const Graph& graph, const Plan& plan) {
  const Request& request = plan.request;
  const Setup& setup = plan.setup;
  const Launch& launch = setup.launch;
  std::vector<std::pair<std::string, std::string>> unmet;
  const auto want = [&](std::string_view option, std::optional<int64_t> stated, int64_t planned,
                        std::string_view prefix = "") {
    if (stated && *stated != planned) unmet.emplace_back(option, fmt::format("{}{}", prefix, *stated));
  };

  const auto& tensor = launch.tensor_parallel;
  const auto& context = launch.context_parallel;
  const auto& replicas = launch.replicas;
  const int64_t shards = tensor ? *tensor * context.value_or(request.search.context_parallel) : setup.shards;
  if (shards <= limits::kShards && replicas.value_or(1) <= limits::kDevices) {
    const int64_t devices = setup.stages * replicas.value_or(setup.replicas) * shards;
    want("devices", devices, setup.devices());
    want("replicas", replicas, setup.replicas);
  }
  if (graph.transformer && tensor && shards > 1) {
    if (setup.search != SearchKind::Megatron) unmet.emplace_back("search", "megatron");
    if (launch.sequence_parallel && !request.search.sequence_parallel) unmet.emplace_back("sequence-parallel", "true");
    want("context-parallel", context, request.search.context_parallel);
  }
  want("expert-parallel", launch.expert_parallel, request.search.expert_parallel);

  const size_t before_batches = unmet.size();
  if (graph.dims.contains("batch")) want("dim", launch.micro_batch_size, graph.micro_batch_size, "batch=");
  const bool samples_change = unmet.size() > before_batches || replicas.value_or(setup.replicas) != setup.replicas;
  if (launch.micro_batches) {
    want("micro-batches", launch.micro_batches, setup.micro_batches);
  } else if (replicas) {  // without them, a global batch does not say how many micro-batches there are
    want("global-batch", launch.global_batch,
         samples_change ? 0 : graph.micro_batch_size * setup.micro_batches * setup.replicas);
  }
  if (graph.dims.contains("sequence")) want("dim", launch.sequence_length, graph.dims.at("sequence"), "sequence=");
  if (launch.schedule && launch.schedule != setup.schedule_kind)
    unmet.emplace_back("schedule", name_of(*launch.schedule));
  return unmet;
}

}  // namespace stagecut
