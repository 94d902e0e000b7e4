#include "core/base/error.h"
#include "core/base/limits.h"
#include "core/base/lists.h"
#include "core/trainers/mindspore/mindspore.h"

namespace stagecut {

/// MindFormers gives each piece floor(layers / pieces) layers plus its offset. A shorter form is repeated.
std::optional<StatedSplit> read_mindformers_offset(SettingsReader& in, const Graph& graph, std::optional<int> stages) {
  std::vector<Strings> rows = in.value("offset").value_or(SettingValue()).as_rows();
  const Setting* bare = in.peek(kBareList);
  if (bare != nullptr && contains(bare->value.shown(), '-')) rows = bare->value.as_rows();
  if (rows.empty() && in.peek("parallel_config.pipeline_stage") == nullptr) return std::nullopt;
  if (rows.empty()) rows = {{"0"}};
  const auto stated = in.integer("pipeline_stage", 1, limits::kPieces);

  const int layers = length(graph.layers);
  const int stage_count = rows[0].size() > 1 && stated != 1 ? length(rows[0]) : stated.value_or(stages.value_or(0));
  if (stage_count < 1) fail("it does not say how many stages there are; add pipeline_stage, or give --stages");
  if (stated && *stated != stage_count) fail("offset has {} entries, but pipeline_stage is {}", stage_count, *stated);
  // A whole file, which is told by its batch size, must switch chunks on. An excerpt that gives them is taken to mean
  // them.
  const bool interleaves = in.flag("pipeline_interleave").value_or(in.peek("runner_config.batch_size") == nullptr);
  const int asked = in.integer("pp_interleave_num", 1, limits::kPieces).value_or(1);
  const int chunks = rows.size() > 1 || !interleaves ? length(rows) : asked;
  if (int64_t{stage_count} * chunks > limits::kPieces) fail("there can be at most {} pieces", limits::kPieces);
  if (stage_count == 1) return StatedSplit{.layers = LayerSplit{{layers}}, .stages = 1};

  LayerSplit result;
  for (int chunk = 0; chunk < chunks; ++chunk) {
    const std::vector<int> row = whole_numbers(rows[chunk % length(rows)], "offset");
    if (length(row) != stage_count && row.size() != 1)
      fail("list {} of offset has {} entries, but there are {} stages", chunk, row.size(), stage_count);
    for (int stage = 0; stage < stage_count; ++stage) {
      result.counts.push_back((layers / (stage_count * chunks)) + row[stage % length(row)]);
      if (result.counts.back() < 0)
        fail("offset leaves piece {} with {} layers", length(result.counts) - 1, result.counts.back());
    }
  }
  return StatedSplit{.layers = result, .stages = stage_count, .chunks = chunks};
}

}  // namespace stagecut
