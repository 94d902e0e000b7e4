#include "core/base/error.h"
#include "core/base/limits.h"
#include "core/base/lists.h"
#include "core/trainers/megatron/megatron.h"

namespace stagecut {

std::optional<StatedSplit> read_megatron_flags(const SettingsText& text, const Graph& graph,
                                               std::optional<int> stages) {
  const int layers = length(graph.layers);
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

Launch read_megatron_launch(const SettingsText& text) {
  return {.tensor_parallel = text.size("tensor_model_parallel_size"),
          .context_parallel = text.size("context_parallel_size"),
          .expert_parallel = text.size("expert_model_parallel_size"),
          .sequence_parallel = text.mentions("--sequence-parallel"),
          .micro_batch_size = text.size("micro_batch_size"),
          .global_batch = text.size("global_batch_size"),
          .sequence_length = text.size("seq_length")};
}

}  // namespace stagecut
