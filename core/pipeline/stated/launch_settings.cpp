#include "core/pipeline/stated/launch_settings.h"

#include <fmt/core.h>

#include "core/base/limits.h"
#include "core/base/lists.h"
#include "core/pipeline/stated/settings_text.h"
#include "core/plan/options.h"
#include "core/schedule/torch_names.h"

namespace stagecut {
namespace {

/// The first of these settings that is written out as a size.
std::optional<int64_t> launch_size(const SettingsText& text, std::initializer_list<std::string_view> keys) {
  for (const std::string_view key : keys) {
    const Tokens value = text.value_of(key);
    const auto number = value.empty() ? std::nullopt : parse_integer(value[0].text);
    if (number && *number >= 1 && *number <= int64_t{1} << 24) return number;
  }
  return std::nullopt;
}

bool mentions(const SettingsText& text, std::string_view word) {
  return std::ranges::any_of(text.tokens(), [&](const Token& token) { return token.is(word); });
}

std::optional<ScheduleKind> launch_schedule(const SettingsText& text) {
  const Tokens stated = text.value_of("pipeline_parallel_schedule");
  for (const int index : indices(length(find_option("schedule").choices))) {
    const auto kind = static_cast<ScheduleKind>(index);
    const std::string_view name = torch_schedule_name(kind);
    if (!name.empty() && (stated.empty() ? mentions(text, fmt::format("Schedule{}", name)) : stated[0].text == name))
      return kind;
  }
  return std::nullopt;
}

}  // namespace

std::vector<std::pair<std::string, std::string>> unmet_launch_settings(const Graph& graph, const Plan& plan) {
  const Request& request = plan.request;
  const Setup& setup = plan.setup;
  const SettingsText text(request.cut.label_file.text);
  std::vector<std::pair<std::string, std::string>> unmet;
  const auto want = [&](std::string_view option, std::optional<int64_t> stated, int64_t planned,
                        std::string_view prefix = "") {
    if (stated && *stated != planned) unmet.emplace_back(option, fmt::format("{}{}", prefix, *stated));
  };

  const auto tensor = launch_size(text, {"tensor_model_parallel_size", "tensor_parallel_degree", "model_parallel"});
  const auto context = launch_size(text, {"context_parallel_size", "context_parallel_degree", "context_parallel"});
  auto replicas = launch_size(text, {"data_parallel", "replicas", "data_parallel_replicate_degree"});
  if (replicas && !text.value_of("data_parallel_shard_degree").empty()) {
    const auto sharded =
        launch_size(text, {"data_parallel_shard_degree"});  // -1 stands for all the ranks that are left
    replicas = sharded ? std::optional(*replicas * *sharded) : std::nullopt;
  }
  const int64_t shards = tensor ? *tensor * context.value_or(request.search.context_parallel) : setup.shards;
  if (shards <= limits::kShards && replicas.value_or(1) <= limits::kDevices) {
    const int64_t devices = setup.stages * replicas.value_or(setup.replicas) * shards;
    want("devices", devices, setup.devices());
    want("replicas", replicas, setup.replicas);
  }
  if (graph.transformer && tensor && shards > 1) {
    if (setup.search != SearchKind::Megatron) unmet.emplace_back("search", "megatron");
    if (mentions(text, "--sequence-parallel") && !request.search.sequence_parallel)
      unmet.emplace_back("sequence-parallel", "true");
    want("context-parallel", context, request.search.context_parallel);
  }
  want("expert-parallel",
       launch_size(text, {"expert_model_parallel_size", "expert_parallel_degree", "expert_parallel"}),
       request.search.expert_parallel);

  const size_t before_batches = unmet.size();
  if (graph.dims.contains("batch"))
    want("dim", launch_size(text, {"micro_batch_size", "pipeline_parallel_microbatch_size"}), graph.micro_batch_size,
         "batch=");
  const bool samples_change = unmet.size() > before_batches || replicas.value_or(setup.replicas) != setup.replicas;
  if (const auto count = launch_size(text, {"micro_batches", "micro_batch_num"})) {
    want("micro-batches", count, setup.micro_batches);
  } else if (replicas) {  // without them, a global batch does not say how many micro-batches there are
    want("global-batch", launch_size(text, {"global_batch_size"}),
         samples_change ? 0 : graph.micro_batch_size * setup.micro_batches * setup.replicas);
  }
  if (graph.dims.contains("sequence"))
    want("dim", launch_size(text, {"seq_length", "seq_len"}), graph.dims.at("sequence"), "sequence=");
  if (const auto kind = launch_schedule(text); kind && kind != setup.schedule_kind)
    unmet.emplace_back("schedule", name_of(*kind));
  return unmet;
}

}  // namespace stagecut
