#include <fmt/core.h>

#include <utility>

#include "core/base/error.h"
#include "core/base/lists.h"
#include "core/trainers/module_names.h"
#include "core/trainers/pytorch/pytorch.h"
#include "core/trainers/pytorch/schedules.h"

namespace stagecut {
namespace {

std::optional<ScheduleKind> mentioned_schedule(const SettingsText& text) {
  for (const ScheduleKind kind : every_schedule()) {
    const std::string_view name = torch_schedule_name(kind);
    if (!name.empty() && text.mentions(fmt::format("Schedule{}", name))) return kind;
  }
  return std::nullopt;
}

}  // namespace

std::optional<StatedSplit> read_split_points(const SettingsText& text, const Graph& graph,
                                             std::optional<int> /*stages*/) {
  std::vector<NodeId> starts;  // of every piece but the first
  for (const auto& [name, value] : assignments_in(text.tokens())) {
    const bool before = value->text.ends_with("SplitPoint.BEGINNING");
    if (!before && !value->text.ends_with("SplitPoint.END")) continue;
    const std::vector<NodeId> nodes = working_nodes(graph, graph_name_of(graph, name));
    if (nodes.empty()) fail("line {}: '{}' computes nothing, so no cut can fall there", value->line, printable(name));
    starts.push_back(before ? nodes.front() : NodeId{nodes.back().index + 1});
  }
  if (starts.empty()) return std::nullopt;
  sort_unique(starts);
  const auto piece_of = [&](NodeId node) {
    return static_cast<int>(std::ranges::upper_bound(starts, node) - starts.begin());
  };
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
  if (const int stages = length(list_rows(text.value_of("pieces_of_stage")));
      stages > 1 && (length(starts) + 1) % stages == 0) {
    stated.stages = stages;
    stated.chunks = (length(starts) + 1) / stages;
  }
  return stated;
}

Launch read_pytorch_launch(const SettingsText& text) {
  return {.replicas = text.size("replicas"),
          .micro_batch_size = text.size("micro_batch_size"),
          .micro_batches = text.size("micro_batches"),
          .schedule = mentioned_schedule(text)};
}

}  // namespace stagecut
