#include <fmt/core.h>

#include <utility>

#include "core/base/error.h"
#include "core/base/limits.h"
#include "core/base/lists.h"
#include "core/trainers/module_names.h"
#include "core/trainers/pytorch/pytorch.h"
#include "core/trainers/pytorch/schedules.h"

namespace stagecut {
namespace {

/// The other settings of an exported script.
Launch torch_settings(SettingsReader& in) {
  const auto count = [&](std::string_view name) {
    const Setting* setting = in.peek(name);
    const int64_t number = setting != nullptr ? parse_integer(setting->value.text).value_or(0) : 0;
    return number >= 1 && number <= limits::kMicroBatches ? std::optional(static_cast<int>(number)) : std::nullopt;
  };
  Launch launch{.request = {.micro_batches = count("micro_batches")}, .replicas = count("replicas")};
  if (const auto batch = count("micro_batch_size")) launch.request.graph.dims["batch"] = *batch;
  for (const ScheduleKind kind : every_schedule()) {
    const std::string name = lower(torch_schedule_name(kind));
    if (!name.empty() && in.peek(fmt::format("schedule{}()", name)) != nullptr) launch.request.schedule = kind;
  }
  return launch;
}

}  // namespace

std::optional<StatedSplit> read_split_points(SettingsReader& in, const Graph& graph, std::optional<int> /*stages*/) {
  std::vector<NodeId> starts;  // of every piece but the first
  std::vector<Setting> points = in.settings().all;
  std::erase_if(points, [](const Setting& setting) { return !matches_glob("*SplitPoint.*", setting.value.text); });
  check_stated_once(points);
  for (const Setting& setting : points) {
    const std::string& name = setting.written;
    const bool before = setting.value.text.ends_with("SplitPoint.BEGINNING");
    if (!before && !setting.value.text.ends_with("SplitPoint.END"))
      fail("line {}: '{}' is neither SplitPoint.BEGINNING nor SplitPoint.END", setting.line,
           printable(setting.value.text));
    const std::vector<NodeId> nodes = working_nodes(graph, graph_name_of(graph, name));
    if (nodes.empty()) fail("line {}: '{}' computes nothing, so no cut can fall there", setting.line, printable(name));
    starts.push_back(before ? nodes.front() : NodeId{nodes.back().index + 1});
  }
  if (starts.empty()) return std::nullopt;
  sort_unique(starts);
  const auto piece_of = [&](NodeId node) {
    return static_cast<int>(std::ranges::upper_bound(starts, node) - starts.begin());
  };
  // The split is worked out both as layer counts and as a label for each node. The counts are kept if no layer is cut
  // and all else lies on the first or the last piece.
  StatedSplit stated{.layers = LayerSplit{.counts = std::vector<int>(starts.size() + 1)}};
  std::vector<int> piece_of_layer(graph.layers.size(), -1);
  bool whole_layers = !graph.layers.empty();
  for (const NodeId node : graph.nodes.ids()) {
    if (graph[node].derived) continue;
    const int piece = piece_of(node);
    stated.labels.push_back({graph[node].name, piece});
    if (graph[node].layer < 0) {
      whole_layers = whole_layers && (piece == 0 || piece == length(starts));
    } else if (const int earlier = std::exchange(piece_of_layer[graph[node].layer], piece); earlier < 0) {
      ++stated.layers->counts[piece];
    } else if (earlier != piece) {
      whole_layers = false;
    }
  }
  if (whole_layers) {
    stated.labels.clear();
  } else {
    stated.layers.reset();
  }
  if (const int stages = length(in.value("pieces_of_stage").value_or(SettingValue()).as_rows());
      stages > 1 && (length(starts) + 1) % stages == 0) {
    stated.stages = stages;
    stated.chunks = (length(starts) + 1) / stages;
  }
  stated.rest = {torch_settings(in), Launch()};
  return stated;
}

}  // namespace stagecut
