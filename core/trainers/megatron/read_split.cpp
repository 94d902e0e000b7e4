#include "core/base/error.h"
#include "core/base/limits.h"
#include "core/base/lists.h"
#include "core/trainers/megatron/megatron.h"

namespace stagecut {
namespace {

/// A layout may also be a list of "embedding", "decoder", "mtp" and "loss" for each piece.
LayerSplit layout_in(const SettingValue& layout) {
  if (layout.kind != SettingValue::Kind::List) return parse_layer_split(layout.text);
  const std::map<std::string, std::string> letters = {
      {"embedding", "E"}, {"decoder", "t"}, {"mtp", "m"}, {"loss", "L"}};
  const Strings pieces = mapped(layout.as_rows(), [&](const Strings& row) {
    return join(mapped(row, [&](const std::string& name) { return letters.contains(name) ? letters.at(name) : name; }),
                "");
  });
  return parse_layer_split(join(pieces, "|"));
}

/// The layers of each stage, where those of the first or the last are given and the others share the rest.
std::vector<int> with_given_ends(int layers, int stages, std::optional<int> first, std::optional<int> last) {
  const int others = stages - (first ? 1 : 0) - (last ? 1 : 0);
  const int rest = layers - first.value_or(0) - last.value_or(0);
  if (rest < 0 || (others > 0 ? rest % others != 0 : rest != 0)) {
    fail("its first and last stages leave {} of the {} layers, which Megatron-LM cannot share evenly among {}", rest,
         layers, counted(std::max(others, 0), "other stage"));
  }
  std::vector<int> counts(stages, others > 0 ? rest / others : 0);
  counts.front() = first.value_or(counts.front());
  counts.back() = last.value_or(counts.back());
  return counts;
}

}  // namespace

std::optional<StatedSplit> read_megatron_split(SettingsReader& in, const Graph& graph, std::optional<int> stages) {
  const auto count = [&](std::string_view name, int least) { return in.integer(name, least, limits::kLayers); };
  const auto stated_stages = count("pipeline_model_parallel_size", 1);
  const auto layout = in.value("pipeline_model_parallel_layout");
  const auto first = count("decoder_first_pipeline_num_layers", 0);
  const auto last = count("decoder_last_pipeline_num_layers", 0);
  const auto per_chunk = count("num_layers_per_virtual_pipeline_stage", 1);
  const auto per_stage = count("num_virtual_stages_per_pipeline_rank", 1);
  const int embedding = in.is_on("account_for_embedding_in_pipeline_split") ? 1 : 0;
  const int loss = in.is_on("account_for_loss_in_pipeline_split") ? 1 : 0;
  if (layout) return StatedSplit{.layers = layout_in(*layout), .stages = stated_stages};

  if (stated_stages) stages = stated_stages;
  if (!stages && !first && !last) return std::nullopt;
  if (!stages) fail("it does not say how many stages there are; add --pipeline-model-parallel-size, or give --stages");
  // The account_for flags count the embedding and the loss as a layer each. Those are shared out with the rest, and
  // taken off the first and the last piece at the end.
  const int layers = length(graph.layers) + embedding + loss;
  if ((first || last) && embedding + loss > 0)
    fail("Megatron-LM does not count the embedding or the loss as a layer when a stage's layers are given");
  if (!first && !last && layers % *stages != 0) {
    fail("Megatron-LM cannot share {} evenly among {} stages", counted(layers, "layer"), *stages);
  }
  const std::vector<int> of_stage = with_given_ends(layers, *stages, first, last);
  if (per_chunk && !per_stage && of_stage[0] % *per_chunk != 0)
    in.reject("num_layers_per_virtual_pipeline_stage", fmt::format("must divide a stage's {} layers", of_stage[0]));
  const int implied_chunks = per_chunk ? std::max(of_stage[0] / *per_chunk, 1) : 1;
  const int chunks = *stages == 1 ? 1 : per_stage.value_or(implied_chunks);
  if (int64_t{chunks} * *stages > limits::kPieces) fail("there can be at most {} pieces", limits::kPieces);

  LayerSplit split;
  for (int piece = 0; piece < chunks * *stages; ++piece) {
    const int held = of_stage[piece % *stages];
    if (held % chunks != 0) fail("Megatron-LM cannot cut a stage of {} into {} chunks", counted(held, "layer"), chunks);
    split.counts.push_back(held / chunks);
  }
  split.counts.front() -= embedding;
  split.counts.back() -= loss;
  return StatedSplit{.layers = split, .stages = stages};
}

}  // namespace stagecut
