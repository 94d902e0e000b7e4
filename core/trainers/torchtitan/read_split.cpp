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

/// Throws an Error unless each of the model's `count` layers is listed exactly once.
void check_listed_layers(const std::vector<int>& listed, int count) {
  std::vector<int> mentions(count);
  std::vector<int> extra;
  std::vector<int> twice;
  std::vector<int> dropped;
  for (const int layer : listed) {
    if (layer >= count) {
      extra.push_back(layer);
    } else if (++mentions[layer] > 1) {
      twice.push_back(layer);
    }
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

std::optional<int> titan_stages(SettingsReader& in) {
  return in.integer("pipeline_parallel_degree", 1, limits::kPieces);
}

/// On a command line, each piece is one word with commas in it.
std::vector<Strings> module_rows(SettingsReader& in) {
  const SettingValue value = in.value(fmt::format("module_fqns_per_model_part {}", kBareList)).value_or(SettingValue());
  if (in.settings().language != Language::Shell || (!value.items.empty() && !value.items[0].items.empty()))
    return value.as_rows();
  return mapped(value.as_words(), [](const std::string& word) {
    return mapped(split(word, ','), [](std::string_view name) { return std::string(name); });
  });
}

}  // namespace

std::optional<StatedSplit> read_module_lists(SettingsReader& in, const Graph& graph, std::optional<int> /*stages*/) {
  const std::vector<Strings> rows = module_rows(in);
  if (rows.empty()) return std::nullopt;
  std::vector<int> layers;
  LayerSplit by_layers{.counts = std::vector<int>(rows.size())};
  bool usual = true;  // the embedding is on the first piece, and the norm and the head on the last
  for (int piece = 0; piece < length(rows); ++piece) {
    for (const std::string& entry : rows[piece]) {
      if (const auto layer = listed_layer(entry)) {
        layers.push_back(*layer);
        ++by_layers.counts[piece];
      } else {
        usual = usual &&
                (entry == "tok_embeddings" ? piece == 0
                                           : matches_any("norm output lm_head", entry) && piece == length(rows) - 1);
      }
    }
  }
  if (!layers.empty()) check_listed_layers(layers, length(graph.layers));
  StatedSplit stated{.stages = titan_stages(in)};
  if (usual && std::ranges::is_sorted(layers)) {
    stated.layers = by_layers;
    return stated;
  }
  for (int piece = 0; piece < length(rows); ++piece) {
    for (const std::string& entry : rows[piece]) stated.labels.push_back({titan_module(graph, entry), piece});
  }
  return stated;
}

std::optional<ScheduleKind> read_titan_schedule(SettingsReader& in) {
  const std::string name = in.word("pipeline_parallel_schedule", "1f1b");
  for (const ScheduleKind kind : every_schedule()) {
    if (!name.empty() && lower(torch_schedule_name(kind)) == name) return kind;
  }
  if (!name.starts_with("pipelineschedule"))
    in.reject("pipeline_parallel_schedule", "must be one of PyTorch's schedules");
  return std::nullopt;
}

std::vector<int> titan_layer_counts(int layers, int pieces, int embedding, int head) {
  if (pieces == 1) return {layers};
  const int weight = layers + embedding + head;
  std::vector<int> counts =
      mapped(indices(pieces), [&](int piece) { return (weight / pieces) + (piece < weight % pieces ? 1 : 0); });
  counts.front() -= embedding;
  counts.back() -= head;
  return counts;
}

std::optional<StatedSplit> read_titan_split(SettingsReader& in, const Graph& graph, std::optional<int> stages) {
  const int layers = length(graph.layers);
  const int embedding = in.integer("pipeline_parallel_first_stage_less_layers", 0, limits::kLayers).value_or(1);
  const int head = in.integer("pipeline_parallel_last_stage_less_layers", 0, limits::kLayers).value_or(1);
  const auto per_piece = in.size("pipeline_parallel_layers_per_stage");
  if (const auto stated = titan_stages(in)) stages = stated;
  if (auto listed = read_module_lists(in, graph, stages); listed && stages != 1) return listed;
  if (!stages) return std::nullopt;

  const int weight = layers + embedding + head;
  int pieces = *stages * default_chunks(read_titan_schedule(in).value_or(ScheduleKind::Interleaved));
  if (per_piece) pieces = static_cast<int>(ceil_divide(weight, *per_piece));
  if (*stages == 1) pieces = 1;
  const bool is_looped = default_chunks(read_titan_schedule(in).value_or(ScheduleKind::Interleaved)) > 1;
  if (*stages > 1 && is_looped != (pieces > *stages)) {
    in.reject("pipeline_parallel_layers_per_stage",
              fmt::format("must leave each stage {} under this schedule", is_looped ? "several chunks" : "one chunk"));
  }
  if (pieces > 1 && weight / pieces < std::max({embedding, head, 1}))
    fail("torchtitan cannot cut {} into {} pieces", counted(layers, "layer"), pieces);
  return StatedSplit{.layers = LayerSplit{titan_layer_counts(layers, pieces, embedding, head)}, .stages = stages};
}

}  // namespace stagecut
