#include "core/base/error.h"
#include "core/base/limits.h"
#include "core/base/lists.h"
#include "core/trainers/module_names.h"
#include "core/trainers/pytorch/schedules.h"
#include "core/trainers/torchtitan/torchtitan.h"

namespace stagecut {
namespace {

/// "layer 3", or "layers 28-29".
std::string numbered_layers(std::vector<int> layers) {
  sort_unique(layers);
  return fmt::format("layer{} {}", layers.size() == 1 ? "" : "s", as_ranges(layers));
}

/// The number of an entry such as "layers.3".
std::optional<int> listed_layer(const std::string& entry) {
  const auto number = entry.starts_with("layers.") ? parse_integer(entry.substr(7)) : std::nullopt;
  return number && *number >= 0 && *number < limits::kNodes ? std::optional(static_cast<int>(*number)) : std::nullopt;
}

void check_listed_layers(const std::vector<int>& listed, int count) {
  std::vector<int> mentions(count);
  std::vector<int> extra;
  std::vector<int> twice;
  std::vector<int> dropped;
  for (const int layer : listed) {
    if (layer >= count || ++mentions[layer] > 1) (layer >= count ? extra : twice).push_back(layer);
  }
  for (int layer = 0; layer < count; ++layer) {
    if (mentions[layer] == 0) dropped.push_back(layer);
  }
  if (!extra.empty())
    fail("the lists name {}, but the model has only {}", numbered_layers(extra), counted(count, "layer"));
  if (!twice.empty()) fail("the lists name {} more than once", numbered_layers(twice));
  if (!dropped.empty())
    fail("the lists hold {} of the model's {} layers, so {} would be dropped", listed.size(), count,
         numbered_layers(dropped));
}

/// torchtitan has its own names for what surrounds the layers.
std::string titan_module(const Graph& graph, const std::string& entry) {
  if (const auto layer = listed_layer(entry)) return graph[graph.layers[*layer]].path;
  if (!graph.transformer) return graph_name_of(graph, entry);
  const ModuleNames& names = graph.transformer->names;
  if (entry == "tok_embeddings") return names.root + '.' + names.embedding;
  if (entry == "norm") return names.root + '.' + names.final_norm;
  return entry == "output" ? "lm_head" : graph_name_of(graph, entry);
}

/// The replicas are the product of two degrees. A shard degree of -1 stands for all the ranks that are left.
std::optional<int64_t> stated_replicas(const SettingsText& text) {
  const auto replicated = text.size("data_parallel_replicate_degree");
  if (!replicated || text.value_of("data_parallel_shard_degree").empty()) return replicated;
  const auto sharded = text.size("data_parallel_shard_degree");
  return sharded ? std::optional(*replicated * *sharded) : std::nullopt;
}

std::optional<ScheduleKind> stated_schedule(const SettingsText& text) {
  const Tokens stated = text.value_of("pipeline_parallel_schedule");
  if (stated.empty() || stated[0].text.empty()) return std::nullopt;
  for (const ScheduleKind kind : every_schedule()) {
    if (torch_schedule_name(kind) == stated[0].text) return kind;
  }
  return std::nullopt;
}

}  // namespace

std::optional<StatedSplit> read_module_lists(const SettingsText& text, const Graph& graph,
                                             std::optional<int> /*stages*/) {
  Tokens value = text.value_of("module_fqns_per_model_part");
  if (value.empty() && text.tokens().size() > 1 && text.tokens()[0].is("[") && text.tokens()[1].is("["))
    value = text.tokens();
  const std::vector<Strings> rows = list_rows(value);
  if (rows.empty()) return std::nullopt;
  std::vector<int> layers;
  LayerSplit by_layers{.counts = std::vector<int>(rows.size())};
  bool usual = true;
  for (int piece = 0; piece < length(rows); ++piece) {
    for (const std::string& entry : rows[piece]) {
      if (const auto layer = listed_layer(entry)) {
        layers.push_back(*layer);
        ++by_layers.counts[piece];
      } else {
        usual =
            usual && (entry == "tok_embeddings" ? piece == 0
                                                : (entry == "norm" || entry == "output") && piece == length(rows) - 1);
      }
    }
  }
  if (!layers.empty()) check_listed_layers(layers, length(graph.layers));
  StatedSplit stated{.stages = text.count("pipeline_parallel_degree")};
  if (usual && std::ranges::is_sorted(layers)) {
    stated.layers = by_layers;
    return stated;
  }
  for (int piece = 0; piece < length(rows); ++piece) {
    for (const std::string& entry : rows[piece]) stated.labels.push_back({titan_module(graph, entry), piece});
  }
  return stated;
}

Launch read_torchtitan_launch(const SettingsText& text) {
  return {.tensor_parallel = text.size("tensor_parallel_degree"),
          .context_parallel = text.size("context_parallel_degree"),
          .expert_parallel = text.size("expert_parallel_degree"),
          .replicas = stated_replicas(text),
          .micro_batch_size = text.size("pipeline_parallel_microbatch_size"),
          .global_batch = text.size("global_batch_size"),
          .sequence_length = text.size("seq_len"),
          .schedule = stated_schedule(text)};
}

}  // namespace stagecut
