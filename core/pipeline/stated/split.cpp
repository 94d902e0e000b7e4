#include "core/pipeline/stated/split.h"

#include "core/base/error.h"
#include "core/base/limits.h"
#include "core/base/lists.h"
#include "core/pipeline/stated/labels.h"

namespace stagecut {
namespace {

std::vector<int> whole_numbers(const Strings& words, std::string_view setting) {
  if (length(words) > limits::kPieces + 1)
    fail("{} has more entries than the {} pieces that there can be", setting, limits::kPieces);
  return mapped(words, [&](const std::string& word) {
    const auto number = parse_integer(word);
    if (!number || *number < -limits::kNodes || *number > limits::kNodes)
      fail("{} must hold plain numbers of layers, not '{}'", setting, printable(word));
    return static_cast<int>(*number);
  });
}

/// The rest of the shell word that starts with `first`. A layout without quotes falls into several tokens.
std::string_view shell_word(const Token& first) {
  return first.quoted ? first.text : first.rest.substr(0, first.rest.find_first_of(" \t\n\"'"));
}

std::optional<StatedSplit> read_megatron_flags(const SettingsText& text, int layers, std::optional<int> stages) {
  StatedSplit stated{.stages = text.count("pipeline_model_parallel_size")};
  if (const Tokens layout = text.value_of("pipeline_model_parallel_layout"); !layout.empty()) {
    stated.layers = parse_layer_split(shell_word(layout[0]));
    return stated;
  }
  const auto first = text.count("decoder_first_pipeline_num_layers");
  const auto last = text.count("decoder_last_pipeline_num_layers");
  if (!first && !last && !stated.stages) return std::nullopt;
  const int count = stated.stages.value_or(stages.value_or(0));
  if (count < 1)
    fail("it does not say how many stages there are; add --pipeline-model-parallel-size, or give --stages");
  // Megatron rounds down here, and so builds fewer layers than the model has. The counts show that as it is.
  const int others = std::max(count - (first ? 1 : 0) - (last ? 1 : 0), 1);
  std::vector<int> per_stage(count, std::max(layers - first.value_or(0) - last.value_or(0), 0) / others);
  per_stage.front() = first.value_or(per_stage.front());
  per_stage.back() = last.value_or(per_stage.back());
  const int per_chunk = text.count("num_layers_per_virtual_pipeline_stage").value_or(0);
  stated.chunks = std::max(
      1, per_chunk > 0 ? layers / count / per_chunk : text.count("num_virtual_stages_per_pipeline_rank").value_or(1));
  stated.stages = count;
  stated.layers.emplace();
  for (int piece = 0; piece < std::min(count * *stated.chunks, limits::kPieces + 1); ++piece)
    stated.layers->counts.push_back(per_stage[piece % count] / *stated.chunks);
  return stated;
}

/// MindFormers gives each piece floor(layers / pieces) layers plus its offset. A shorter form is repeated.
std::optional<StatedSplit> read_offsets(const SettingsText& text, Tokens value, int layers, std::optional<int> stages) {
  const std::vector<Strings> rows = list_rows(value);
  if (rows.empty()) return std::nullopt;
  const int count = rows[0].size() > 1 ? length(rows[0]) : text.count("pipeline_stage").value_or(stages.value_or(0));
  if (count < 1) fail("it does not say how many stages there are; add pipeline_stage, or give --stages");
  if (const auto stated = text.count("pipeline_stage"); stated && *stated != count)
    fail("offset has {} entries, but pipeline_stage is {}", count, *stated);
  const Tokens interleave = text.value_of("pipeline_interleave");
  const bool switched_off = !interleave.empty() && lower(interleave[0].text) == "false";
  const int chunks =
      rows.size() > 1 || switched_off ? length(rows) : std::max(text.count("pp_interleave_num").value_or(1), 1);
  if (int64_t{count} * chunks > limits::kPieces) fail("there can be at most {} pieces", limits::kPieces);
  LayerSplit result;
  for (int chunk = 0; chunk < chunks; ++chunk) {
    const std::vector<int> row = whole_numbers(rows[chunk % length(rows)], "offset");
    if (length(row) != count && row.size() != 1)
      fail("list {} of offset has {} entries, but there are {} stages", chunk, row.size(), count);
    for (int stage = 0; stage < count; ++stage) {
      result.counts.push_back((layers / (count * chunks)) + row[stage % length(row)]);
      if (result.counts.back() < 0)
        fail("offset leaves piece {} with {} layers", length(result.counts) - 1, result.counts.back());
    }
  }
  return StatedSplit{.layers = result, .stages = count, .chunks = chunks};
}

/// DeepSpeed's boundaries count every entry of the module list. Of those that are no layers, the first is taken to be
/// the embedding, and the others to follow the last layer.
std::optional<StatedSplit> read_parts(const SettingsText& text, int layers) {
  const std::vector<Strings> rows = list_rows(text.value_of("parts"));
  if (rows.empty()) return std::nullopt;
  const std::vector<int> parts = whole_numbers(rows[0], "parts");
  if (parts.size() < 2 || parts[0] != 0 || !std::ranges::is_sorted(parts))
    fail("parts must ascend from 0, with one entry more than there are stages");
  const int before = parts.back() > layers ? 1 : 0;
  LayerSplit result;
  for (int i = 1; i < length(parts); ++i)
    result.counts.push_back(std::clamp(parts[i] - before, 0, layers) - std::clamp(parts[i - 1] - before, 0, layers));
  return StatedSplit{.layers = result};
}

std::optional<StatedSplit> read_by_syntax(std::string_view raw, const Graph& graph, std::optional<int> stages) {
  const SettingsText text(raw);
  const Tokens tokens = text.tokens();
  const int layers = length(graph.layers);
  if (tokens.empty()) return std::nullopt;
  if (auto stated = read_megatron_flags(text, layers, stages)) return stated;
  if (auto stated = read_offsets(text, text.value_of("offset"), layers, stages)) return stated;
  if (auto stated = read_parts(text, layers)) return stated;
  if (auto stated = read_split_points(text, graph)) return stated;
  if (const Tokens counts = text.value_of("vllm_pp_layer_partition"); !counts.empty())
    return StatedSplit{.layers = parse_layer_split(shell_word(counts[0]))};

  std::string bare;
  for (const Token& token : tokens) bare += token.text + ' ';
  if (bare.find_first_not_of("0123456789-+[](),; ") == std::string::npos && contains(bare, '-'))
    return read_offsets(text, tokens, layers, stages);
  if (bare.find_first_not_of("0123456789EtmL|*[](),; \\") == std::string::npos)
    return StatedSplit{.layers = parse_layer_split(bare)};
  if (auto stated = read_module_lists(text, graph)) return stated;
  if (auto stated = read_cell_stages(text, graph)) return stated;
  if (contains(bare, '|')) return StatedSplit{.layers = parse_layer_split(bare)};
  return std::nullopt;
}

}  // namespace

StatedSplit parse_stated_split(std::string_view text, const Graph& graph, std::optional<int> stages) {
  std::optional<StatedSplit> stated = read_by_syntax(text, graph, stages);
  if (!stated) {
    fail(
        "it states no split; write layer counts such as 7,9,9,7, or paste a Megatron layout, torchtitan's module "
        "lists, PyTorch's "
        "split_spec, DeepSpeed's parts, MindSpore's stage_config or pipeline_stage lines, or MindFormers' offset");
  }
  if (stated->stages == 0) fail("it asks for 0 stages");
  if (stated->layers) {
    const int pieces = length(stated->layers->counts);
    if (pieces > limits::kPieces) fail("there can be at most {} pieces", limits::kPieces);
    if (stated->stages && pieces % *stated->stages != 0)
      fail("its {} cannot be shared evenly among its {} stages", counted(pieces, "piece"), *stated->stages);
    if (stated->stages) stated->chunks = pieces / *stated->stages;
  }
  return std::move(*stated);
}

}  // namespace stagecut
