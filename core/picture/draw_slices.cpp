#include "core/picture/draw_slices.h"

#include <map>

#include "core/base/error.h"
#include "core/base/lists.h"
#include "core/picture/scene/captions.h"

namespace stagecut {
namespace {

constexpr int64_t kMostSliceColumns = 16;
constexpr int64_t kMostSliceRows = 8;
constexpr int kMostOperandsDrawn = 8;

/// Which slice a shard holds along some splits, the most significant first.
int64_t slice_index(const std::vector<Split>& splits, int shard) {
  int64_t index = 0;
  for (const Split& split : splits) index = (index * split.axis.size) + split.axis.coordinate(shard);
  return index;
}

int64_t parts_along(const std::vector<Split>& splits) {
  int64_t parts = 1;
  for (const Split& split : splits) parts *= split.axis.size;
  return parts;
}

std::string split_words(const Type& type, const Layout& layout) {
  Strings words;
  for (int dim = 0; dim < type.rank(); ++dim) {
    int64_t parts = 1;
    int64_t least_run = type.shape[dim];
    for (const Split& split : layout.splits) {
      if (split.dim != dim) continue;
      parts *= split.axis.size;
      least_run = std::min(least_run, split.run);
    }
    if (parts > 1)
      words.push_back(
          fmt::format("dim {} in {}{}", dim, parts, least_run * parts < type.shape[dim] ? ", strided" : ""));
  }
  if (words.empty() && !layout.partial.empty())
    return fmt::format("full size, but partial over {} ranks", size_of(layout.partial));
  const std::string text = words.empty()
                               ? "whole on every rank"
                               : fmt::format("{} each: {}", shape_text(slice_of(type, layout)), join(words, "; "));
  return layout.partial.empty() ? text : fmt::format("{}; partial over {} ranks", text, size_of(layout.partial));
}

}  // namespace

Drawing draw_slices(const Type& type, const Layout& layout, int shards, RankId first_rank, double width,
                    const Palette& palette) {
  std::vector<Split> splits = layout.splits;
  std::ranges::sort(splits, {}, [](const Split& split) { return std::pair(split.dim, -split.run); });
  // If only one dimension is split and it is not the last, its slices run down, as a matrix's rows do.
  const bool by_rows =
      !splits.empty() && splits.front().dim == splits.back().dim && splits.back().dim + 1 < type.rank();
  std::vector<Split> down;
  std::vector<Split> across;
  for (const Split& split : splits) {
    if (split.dim == splits.back().dim && !by_rows) {
      across.push_back(split);
    } else {
      down.push_back(split);
    }
  }

  const int64_t columns = std::min(parts_along(across), kMostSliceColumns);
  const int64_t rows = std::min(parts_along(down), kMostSliceRows);
  std::map<std::pair<int64_t, int64_t>, std::vector<int>> holders;
  for (int shard = 0; shard < shards; ++shard) {
    const std::pair cell(slice_index(down, shard), slice_index(across, shard));
    if (cell.first < rows && cell.second < columns) holders[cell].push_back(first_rank.index + shard);
  }

  Drawing drawing;
  const Size cell{width / static_cast<double>(columns), rows > 2 ? 14.0 : 22.0};
  for (const auto& [place, ranks] : holders) {
    const Rect rect{static_cast<double>(place.second) * cell.width, static_cast<double>(place.first) * cell.height,
                    cell.width, cell.height};
    const Color color = splits.empty() ? palette.wire : palette.accent;
    const std::string names = as_ranges(ranks);
    drawing
        .box(rect, palette.tint(color, (place.first + place.second) % 2 == 0 ? 0.12 : 0.24),
             {palette.tint(color, 0.7), 1, !layout.partial.empty()})
        .text = fmt::format("{} {}: {}\n{}", ranks.size() == 1 ? "Rank" : "Ranks", elided(names, {10}, 400),
                            shape_text(slice_of(type, layout)), kSliceHelp);
    drawing.text(rect.centre(), elided(names, {10}, cell.width - 1), {palette.ink, {10}, Align::Centre});
  }
  std::string words = split_words(type, layout);
  if (rows * columns < slice_count(layout))
    words += fmt::format(" (first {} of {} slices drawn)", rows * columns, slice_count(layout));
  const double y = (static_cast<double>(rows) * cell.height) + 3;
  drawing.size = {width, y + drawing.paragraph({0, y}, width, words, {palette.muted, {11}})};
  return drawing;
}

Drawing draw_node_slices(const Solution& solution, NodeId node, double width, const Palette& palette) {
  const Graph& graph = *solution.graph;
  const Setup& setup = solution.plan.setup;
  const NodeSharding& sharding = solution.costs->flow.sharding(node);
  const Sharding& layouts = sharding.layouts;
  const RankId first_rank = setup.rank_of(setup.stage_of(solution.analysis->placement.home(node)), 0, 0);
  const int grids = length(layouts.inputs) + length(layouts.outputs) +
                    static_cast<int>(std::ranges::count(sharding.resolution, false, &Moves::empty));
  const int columns = std::clamp(static_cast<int>(width / 200), 1, std::max(grids, 3));
  const double column = ((width + 16) / columns) - 16;
  Drawing drawing{.size = {width, 0}};
  int drawn = 0;
  double top = 0;
  const auto add = [&](const std::string& role, TensorId tensor, const Layout& layout) {
    if (drawn % columns == 0) top = drawing.size.height;
    const double x = (drawn++ % columns) * (column + 16);
    const Type& type = graph[tensor].type;
    const double used = drawing.text({x, top + 8}, role, {palette.ink, {11, true}}) + 6;
    const double end =
        used + 6 +
        drawing.text({x + used, top + 8}, elided(shape_text(type), {11}, column - used), {palette.ink, {11}});
    if (graph[tensor].producer != node)
      drawing.text({x + column, top + 8}, elided_left(graph[tensor].name, {11}, column - end - 4),
                   {palette.muted, {11}, Align::Right});
    Drawing grid = draw_slices(type, layout, setup.shards, first_rank, column - 2, palette);
    drawing.size.height = std::max(drawing.size.height, top + grid.size.height + 26);
    drawing.add(std::move(grid), Point{x + 1, top + 19});
  };
  for (int i = 0; i < std::min(length(layouts.inputs), kMostOperandsDrawn); ++i) {
    const TensorId input = graph[node].inputs[i];
    add(graph[input].is_weight() ? "Weight" : "Input", input, resolved(layouts.inputs[i]));
  }
  for (int i = 0; i < std::min(length(layouts.outputs), kMostOperandsDrawn); ++i) {
    add("Result", graph[node].outputs[i], layouts.outputs[i]);
    if (!sharding.resolution[i].empty())
      add("After " + moves_text(sharding.resolution[i]), graph[node].outputs[i], sharding.held[i]);
  }
  return drawing;
}

}  // namespace stagecut
