#include "core/base/error.h"
#include "core/base/lists.h"
#include "core/trainers/deepspeed/deepspeed.h"

namespace stagecut {

std::optional<StatedSplit> read_deepspeed_parts(SettingsReader& in, const Graph& graph, std::optional<int> /*stages*/) {
  const int layers = length(graph.layers);
  const std::vector<Strings> rows = in.value("parts").value_or(SettingValue()).as_rows();
  if (rows.empty()) return std::nullopt;
  const std::vector<int> parts = whole_numbers(rows[0], "parts");
  if (parts.size() < 2 || parts[0] != 0 || !std::ranges::is_sorted(parts))
    fail("parts must ascend from 0, with one entry more than there are stages");
  const int embedding = parts.back() > layers ? 1 : 0;
  const auto layers_before = [&](int entry) { return std::clamp(entry - embedding, 0, layers); };
  LayerSplit result;
  for (int i = 1; i < length(parts); ++i)
    result.counts.push_back(layers_before(parts[i]) - layers_before(parts[i - 1]));
  return StatedSplit{.layers = result};
}

}  // namespace stagecut
