#include "ui/inspector/describe_memory.h"

#include <map>

#include "core/picture/holdings.h"

namespace stagecut::ui {
namespace {

using SizeRows = std::vector<std::pair<QString, double>>;

/// The largest, and one row for all the others.
SizeRows largest_of(SizeRows rows, const Sheet& sheet) {
  constexpr int kMostRows = 8;
  std::ranges::stable_sort(rows, std::greater<>(), &SizeRows::value_type::second);
  if (length(rows) <= kMostRows + 1) return rows;
  double rest = 0;
  for (const auto& row : std::span(rows).subspan(kMostRows)) rest += row.second;
  rows[kMostRows] = {sheet.soft(fmt::format("{} more", length(rows) - kMostRows)), rest};
  rows.resize(kMostRows + 1);
  return rows;
}

/// Neighbouring layers of one kind that hold about as much share a row.
SizeRows by_layer(const Sheet& sheet, const Graph& graph, const Tiling& tiling, std::span<const Holding> holdings) {
  std::map<TileId, double> bytes;
  for (const Holding& holding : holdings) bytes[tiling.of_node[holding.node]] += holding.bytes;
  SizeRows rows;
  for (auto start = bytes.begin(), end = start; start != bytes.end(); start = end) {
    const int kind = tiling[start->first].kind;
    std::vector<TileId> tiles;
    double sum = 0;
    do {
      tiles.push_back(end->first);
      sum += end->second;
      ++end;
    } while (end != bytes.end() && kind >= 0 && tiling[end->first].kind == kind && end->first == tiles.back().next() &&
             std::abs(end->second - start->second) <= 0.05 * start->second);
    const std::string each = tiles.size() > 1 ? fmt::format(" {} each", format_bytes(sum / length(tiles))) : "";
    rows.emplace_back(sheet.tile(tiles.front(), tiles_text(graph, tiling, tiles)) + sheet.soft(each), sum);
  }
  return rows;
}

/// What the same operator of several layers holds shares a row, which leads to the first.
SizeRows by_tensor(const Sheet& sheet, const Graph& graph, std::span<const Holding> holdings) {
  struct Sum {
    std::vector<NodeId> nodes;
    double bytes = 0;
  };
  std::map<std::tuple<std::string, int, bool>, Sum> sums;
  for (const Holding& holding : holdings) {
    Sum& sum = sums[{name_in_layer(graph, holding.node), graph[holding.node].form, static_cast<bool>(holding.weight)}];
    sum.nodes.push_back(holding.node);
    sum.bytes += holding.bytes;
  }
  SizeRows rows;
  for (auto& [key, sum] : sums) {
    const auto& [name, form, is_weight] = key;
    sort_unique(sum.nodes);
    const std::string times = sum.nodes.size() > 1 ? fmt::format(" × {}", sum.nodes.size()) : "";
    rows.emplace_back(sheet.node(sum.nodes.front(), name) + sheet.soft((is_weight ? " weights" : " keeps") + times),
                      sum.bytes);
  }
  return rows;
}

}  // namespace

void describe_memory(Sheet& sheet, const Solution& solution, const Outline& outline, StageId stage) {
  const Memory& memory = solution.analysis->stages[stage].memory;
  sheet.heading(fmt::format("Memory of one device: {} of {}", format_bytes(memory.peak()),
                            format_bytes(solution.plan.setup.usable_bytes(stage))));
  sheet.figures({{"Weights", format_bytes(memory.weights)},
                 {"Gradients", format_bytes(memory.gradients)},
                 {"Optimizer", format_bytes(memory.optimizer)},
                 {fmt::format("Activations, {} in flight", solution.analysis->timeline.stages[stage].peak_in_flight),
                  format_bytes(memory.activations)},
                 {"Buffers and temporaries", format_bytes(memory.buffers + memory.temporary)}});
  const std::vector<Holding> holdings = holdings_of(solution, stage);
  if (holdings.empty()) return;
  sheet.heading("What fills it, by layer");
  sheet.sizes(largest_of(by_layer(sheet, *solution.graph, outline.tiling, holdings), sheet));
  sheet.heading("By tensor");
  sheet.sizes(largest_of(by_tensor(sheet, *solution.graph, holdings), sheet));
  sheet.line(
      sheet.soft("Weights count with their gradients and optimizer state. What an operator keeps is for its "
                 "backward pass."));
}

}  // namespace stagecut::ui
