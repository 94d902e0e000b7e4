#include <fmt/core.h>

#include <array>

#include "core/base/lists.h"
#include "core/base/units.h"
#include "core/graph/queries.h"
#include "core/solve/explain.h"
#include "core/write/formats/formats.h"

namespace stagecut {
namespace {

/// In a label, Graphviz reads backslash escapes and also HTML entities.
std::string dot_label(const Strings& lines) {
  const auto escaped = [](const std::string& line) {
    return replace_all(replace_all(replace_all(printable(line), "\\", "\\\\"), "\"", "\\\""), "&", "&amp;");
  };
  return '"' + join(mapped(lines, escaped), "\\n") + '"';
}

std::string dot_node(const Solution& solution, NodeId id) {
  const Graph& graph = *solution.graph;
  Strings lines = {graph[id].name, fmt::format("{} {}", graph[id].op, shape_text(graph[graph[id].outputs[0]].type))};
  if (solution.plan.setup.shards > 1) lines.push_back(tuples_text(view_strategy(solution, id).notation.tuples));
  if (const auto pieces = solution.analysis->placement.pieces_of(id); pieces.size() > 1)
    lines.push_back("on pieces " + as_ranges(indices_of(pieces)));
  return fmt::format("    n{} [label={}];\n", id.index, dot_label(lines));
}

std::string dot_edges(const Solution& solution, NodeId id) {
  const Graph& graph = *solution.graph;
  const Placement& placement = solution.analysis->placement;
  std::vector<TensorId> inputs = graph[id].inputs;
  sort_unique(inputs);
  std::string text;
  for (const TensorId input : inputs) {
    const NodeId producer = graph[input].producer;
    if (graph[input].kind == TensorKind::Input) text += fmt::format("  i{} -> n{};\n", input.index, id.index);
    if (!producer) continue;
    std::string style;
    if (!contains(placement.pieces_of(producer), placement.home(id))) {
      style = fmt::format(" [label={}, penwidth=2{}]",
                          dot_label({format_bytes(solution.costs->flow.slice(Flow::held(input)).bytes())}),
                          placement.home(id) < placement.home(producer) ? ", color=red" : "");
    }
    text += fmt::format("  n{} -> n{}{};\n", producer.index, id.index, style);
  }
  return text;
}

}  // namespace

std::string dot_text(const Solution& solution) {
  // Light tints of Okabe and Ito's palette, which colour-blind readers can tell apart.
  constexpr auto kTints = std::to_array<std::string_view>(
      {"#d6e8f3", "#fbefd6", "#d6efe9", "#f7e9f1", "#f8e5d6", "#e4f3fb", "#fdfbe1", "#ebebeb"});
  const Graph& graph = *solution.graph;
  const Setup& setup = solution.plan.setup;
  Table<PieceId, std::string> clusters(setup.pieces());
  std::string edges;
  for (const NodeId node : graph.nodes.ids()) {
    clusters[solution.analysis->placement.home(node)] += dot_node(solution, node);
    edges += dot_edges(solution, node);
  }
  std::string text = fmt::format(
      "digraph plan {{\n  label={};\n  labelloc=t;\n  fontname=Helvetica;\n  node [shape=box, "
      "style=\"rounded,filled\", fillcolor=white, fontname=Helvetica];\n"
      "  edge [fontname=Helvetica];\n",
      dot_label({graph.name}));
  for (const TensorId id : graph.tensors.ids()) {
    if (graph[id].kind == TensorKind::Input)
      text += fmt::format("  i{} [shape=ellipse, label={}];\n", id.index,
                          dot_label({graph[id].name, shape_text(graph[id].type)}));
  }
  for (const PieceId piece : setup.piece_ids()) {
    text += fmt::format("  subgraph cluster_{} {{\n    label={};\n    style=filled;\n    color=\"{}\";\n{}  }}\n",
                        piece, dot_label({piece_name(setup, piece)}),
                        kTints[setup.stage_of(piece).index % kTints.size()], clusters[piece]);
  }
  return text + edges + "}\n";
}

}  // namespace stagecut
