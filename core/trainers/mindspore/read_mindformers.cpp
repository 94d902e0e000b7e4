#include "core/base/error.h"
#include "core/base/limits.h"
#include "core/base/lists.h"
#include "core/trainers/mindspore/mindspore.h"

namespace stagecut {
namespace {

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

}  // namespace

std::optional<StatedSplit> read_mindformers_offset(const SettingsText& text, const Graph& graph,
                                                   std::optional<int> stages) {
  const std::string bare = text.bare();
  const bool is_bare_list = bare.find_first_not_of("0123456789-+[](),; ") == std::string::npos && contains(bare, '-');
  return read_offsets(text, is_bare_list ? text.tokens() : text.value_of("offset"), length(graph.layers), stages);
}

Launch read_mindformers_launch(const SettingsText& text) {
  return {.tensor_parallel = text.size("model_parallel"),
          .context_parallel = text.size("context_parallel"),
          .expert_parallel = text.size("expert_parallel"),
          .replicas = text.size("data_parallel"),
          .micro_batches = text.size("micro_batch_num"),
          .sequence_length = text.size("seq_length")};
}

}  // namespace stagecut
