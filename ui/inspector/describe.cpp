#include "ui/inspector/describe.h"

#include "core/accuracy/trust.h"
#include "core/base/lists.h"
#include "core/base/units.h"
#include "core/graph/queries.h"
#include "core/picture/scene/captions.h"
#include "core/picture/summary.h"
#include "core/solve/explain.h"
#include "ui/document/edits.h"
#include "ui/document/setting_words.h"
#include "ui/inspector/describe_memory.h"

namespace stagecut::ui {
namespace {

void describe_speedups(Sheet& sheet, const Solution& solution, std::span<const Proposal> speedups) {
  for (int i = 0; i < length(speedups); ++i) {
    sheet.line(link(QString("speedup:%1").arg(i), "<b>Try:</b> " + escaped(speedups[i].title)) + " " +
               sheet.soft(gain_text(solution, speedups[i].solution)));
  }
}

void describe_plan(Sheet& sheet, const Document& document, const PlanInsights& insights) {
  const Solution& solution = document.shown();
  const Graph& graph = *solution.graph;
  const Analysis& analysis = *solution.analysis;
  sheet.title(graph.name, sheet.soft(model_text(graph)));
  sheet.paragraph(setup_text(solution) + ".");
  sheet.heading("What limits the plan");
  for (const std::string& sentence : limits_text(solution)) sheet.line(escaped(joined(without_flags(sentence))));
  if (insights.even_split) sheet.line(escaped(against_even_split(analysis, *insights.even_split)));
  if (&solution == &document.solution()) describe_speedups(sheet, solution, insights.speedups);
  if (const Solution* reference = document.reference()) {
    sheet.heading(reference == &document.solution() ? "Since the drag began" : "Against the baseline");
    std::vector<Strings> rows = comparison_table(solution, *reference);
    for (Strings& row : rows) row.erase(row.begin() + 1);
    rows.erase(rows.begin());
    sheet.figures(rows);
  } else {
    std::vector<Strings> rows{{"Step", format_seconds(analysis.step_s)},
                              {"Slowest stage", format_seconds(analysis.stages[analysis.slowest_stage].load_s)}};
    rows.insert(rows.begin() + 1, {"Throughput", pace_text(analysis.throughput)});
    if (analysis.throughput.mfu > 0) rows.insert(rows.begin() + 2, {"MFU", format_percent(analysis.throughput.mfu)});
    if (solution.plan.setup.chunks > 1) rows.push_back({"Slowest piece", format_seconds(analysis.bottleneck_s)});
    const bool by_layer = solution.plan.request.cut.granularity == Granularity::Layer &&
                          length(graph.layers) >= solution.plan.setup.pieces();
    if (analysis.lower_bound_s > 0)
      rows.push_back(
          {by_layer ? "Its lower bound, cut by layers" : "Its lower bound", format_seconds(analysis.lower_bound_s)});
    rows.push_back({"Peak memory", format_bytes(analysis.peak_bytes) + " of " + format_bytes(analysis.usable_bytes)});
    sheet.figures(rows);
  }
  sheet.line(sheet.soft(fmt::format("{}. Times are {}.", cut_origin_text(solution), figures_origin_text(solution))));
  const bool is_dragging = document.reference() == &document.solution();
  if (!is_dragging) sheet.line(sheet.soft(joined(without_flags(trust_in(solution).text))));
  sheet.heading("Where the step goes");
}

void describe_node(Sheet& sheet, const Solution& solution, NodeId id) {
  const Graph& graph = *solution.graph;
  QStringList pieces;
  for (const PieceId piece : solution.analysis->placement.pieces_of(id) | std::views::take(kMostLinks))
    pieces += sheet.piece(piece);
  sheet.title(display_name(graph, id), escaped(graph[id].op) + " on " + pieces.join(", "));
  sheet.line(sheet.soft(why_here(solution, id)));
  sheet.costs(std::array{id});
  if (solution.plan.setup.shards == 1) return;
  sheet.heading("Strategy");
  sheet.line(Sheet::explained(tuples_text(view_strategy(solution, id).notation.tuples), kTuplesHelp) + " &nbsp;" +
             sheet.soft(name_of(solution.plan.strategies->sources[id])));
  sheet.line(escaped(strategy_words(solution, id)));
}

void describe_nodes(Sheet& sheet, const Document& document) {
  const Solution& solution = document.shown();
  const Graph& graph = *solution.graph;
  const std::vector<NodeId>& nodes = document.selection().nodes;
  std::vector<PieceId> pieces;
  std::vector<int> layers;
  std::vector<NodeId> producers;
  std::vector<NodeId> consumers;
  Table<NodeId, bool> inside(graph.nodes.size());
  for (const NodeId node : nodes) inside[node] = true;
  const auto outside = [&](NodeId other) { return !inside[other] && !graph[other].derived; };
  for (const NodeId node : nodes) {
    pieces.push_back(solution.analysis->placement.home(node));
    layers.push_back(graph[node].layer);
    graph.for_producers(node, [&](NodeId other) {
      if (outside(other)) producers.push_back(other);
    });
    graph.for_consumers(node, [&](NodeId other) {
      if (outside(other)) consumers.push_back(other);
    });
  }
  sort_unique(pieces);
  sort_unique(layers);
  sort_unique(producers);
  sort_unique(consumers);
  std::string name = selection_name(document);
  if (name.empty()) name = layers.front() >= 0 ? layers_text(graph, layers) : "Selection";
  sheet.title(name, escaped(counted(length(nodes), "operator")) + " on " +
                        (pieces.size() == 1 ? sheet.piece(pieces.front())
                                            : escaped("pieces " + as_ranges(indices_of(pieces)))));
  sheet.costs(nodes);
  if (!producers.empty()) sheet.heading("Reads from");
  sheet.lines(producers, [&](NodeId node) { return sheet.node(node); });
  if (!consumers.empty()) sheet.heading("Read by");
  sheet.lines(consumers, [&](NodeId node) { return sheet.node(node); });
}

void describe_collectives_of(Sheet& sheet, const Solution& solution, TensorId id) {
  const Graph& graph = *solution.graph;
  const Flow& flow = solution.costs->flow;
  const auto slice = [&](const Layout& layout) { return shape_text(slice_of(flow.whole(id), layout)); };
  if (const NodeId producer = graph[id].producer) {
    const NodeSharding& sharding = flow.sharding(producer);
    const int result = index_of(graph[producer].outputs, id);
    if (const Moves& moves = sharding.resolution[result]; !moves.empty()) {
      sheet.heading(moves_text(moves) + ", as it is made");
      sheet.figures({{"Slice before", slice(flow.layouts[sharding.makes[result]])},
                     {"Slice after", slice(flow.layouts[sharding.holds[result]])},
                     {"Time, both ways", format_seconds(solution.costs->amounts(producer).communication_s)}});
    }
  }
  for (const Redistribution& change : flow.redistributions) {
    if (change.tensor != id) continue;
    sheet.heading(fmt::format("{}, for {}", moves_text(change.moves), display_name(graph, change.readers.front())));
    sheet.figures({{"Slice before", slice(change.from)},
                   {"Slice after", slice(change.to)},
                   {"Waited for, forward", format_seconds(solution.costs->amounts(change.operation).forward_s)},
                   {"Waited for, backward", format_seconds(solution.costs->amounts(change.operation).backward_s)}});
  }
}

void describe_tensor(Sheet& sheet, const Solution& solution, TensorId id) {
  const Tensor& tensor = (*solution.graph)[id];
  sheet.title(tensor.name, sheet.type(id) + sheet.soft(", " + format_bytes(tensor.type.bytes())));
  if (tensor.producer) {
    sheet.heading("Made by");
    sheet.line(sheet.node(tensor.producer));
  }
  sheet.heading("Read by");
  sheet.lines(tensor.consumers, [&](NodeId node) { return sheet.node(node); });
  describe_collectives_of(sheet, solution, id);
  for (const Transfer& transfer : solution.analysis->transfers) {
    if (transfer.tensor != id) continue;
    const Setup& setup = solution.plan.setup;
    sheet.heading(fmt::format("Sent from {} to {}", piece_name(setup, transfer.from_piece),
                              piece_name(setup, transfer.to_piece)));
    sheet.figures({{"Slice", shape_text(transfer.slice)},
                   {"Size", format_bytes(transfer.bytes)},
                   {"Time", format_seconds(transfer.forward_s)},
                   {"Tag", std::to_string(transfer.tag)},
                   {"Group", forward_group(setup, transfer)},
                   {"Gradient returns in", transfer.returns_gradient ? backward_group(setup, transfer) : "none"}});
  }
}

void describe_piece(Sheet& sheet, const Solution& solution, const Outline& outline, PieceId piece) {
  const Setup& setup = solution.plan.setup;
  const PieceFigures& figures = solution.analysis->pieces[piece];
  sheet.title(band_title(setup, piece), sheet.soft(fmt::format("{}; {} {}", piece_contents(solution, outline, piece),
                                                               setup.devices() == setup.stages ? "rank" : "ranks",
                                                               ranks_text(setup, figures.stage))));
  describe_memory(sheet, solution, outline, figures.stage);
  if (setup.chunks > 1) {
    sheet.heading(fmt::format("Stage {}, with all its chunks", figures.stage));
    sheet.figures({{"Load", format_seconds(solution.analysis->stages[figures.stage].load_s)}});
  }
  sheet.heading(setup.chunks > 1 ? "This piece's time for one micro-batch" : "Time for one micro-batch");
  sheet.figures({{"Forward", format_seconds(figures.forward_s)},
                 {"Backward", format_seconds(figures.backward_s)},
                 {"Of which recomputation", format_seconds(figures.recompute_s())},
                 {"Waiting for traffic, in both", format_seconds(figures.communication_s())},
                 {"Transfers", format_seconds(figures.transfer_s)},
                 {"Load", format_seconds(figures.load_s)}});
  sheet.heading("Received and sent");
  sheet.transfers([&](const Transfer& transfer) { return transfer.from_piece == piece || transfer.to_piece == piece; });
}

void describe_boundary(Sheet& sheet, const Solution& solution, int boundary) {
  sheet.title("Boundary", "between " + sheet.piece(PieceId{boundary}) + " and " + sheet.piece(PieceId{boundary + 1}));
  sheet.line(sheet.soft(
      fmt::format("The arrow keys move it, Enter drops it and Esc puts it back. {}",
                  solution.plan.cut.locked.contains(boundary) ? "It is locked; L frees it." : "L locks it.")));
  sheet.heading(crossing_text(*solution.analysis, boundary));
  sheet.transfers([&](const Transfer& transfer) { return transfer.crosses(boundary) && !transfer.parameter; });
  const auto is_weight = [&](const Transfer& transfer) { return transfer.crosses(boundary) && transfer.parameter; };
  if (std::ranges::any_of(solution.analysis->transfers, is_weight)) sheet.heading("Shared weights");
  sheet.transfers(is_weight);
}

}  // namespace

QString describe(const Document& document, const Palette& palette, const PlanInsights& insights) {
  const Solution& solution = document.shown();
  const Selection& selection = document.selection();
  Sheet sheet(solution, palette);
  if (selection.tensor) {
    describe_tensor(sheet, solution, selection.tensor);
  } else if (selection.nodes.size() == 1) {
    describe_node(sheet, solution, selection.nodes.front());
  } else if (!selection.nodes.empty()) {
    describe_nodes(sheet, document);
  } else if (selection.piece) {
    describe_piece(sheet, solution, *document.outline(), selection.piece);
  } else if (selection.boundary >= 0) {
    describe_boundary(sheet, solution, selection.boundary);
  } else {
    describe_plan(sheet, document, insights);
  }
  return sheet.html();
}

QString describe_wiring(const Solution& solution, NodeId node, const Palette& palette) {
  const Graph& graph = *solution.graph;
  Sheet sheet(solution, palette);
  if (solution.plan.setup.shards > 1) {
    for (const std::string& words : gradient_words(solution, node)) sheet.line(sheet.soft(words));
  }
  if (!graph[node].inputs.empty()) sheet.heading("Reads");
  sheet.lines(graph[node].inputs, [&](TensorId input) {
    return (graph[input].producer ? sheet.node(graph[input].producer) : sheet.tensor(input)) + "<br>" +
           sheet.type(input);
  });
  sheet.heading("Makes");
  sheet.lines(graph[node].outputs, [&](TensorId output) { return sheet.tensor(output) + "<br>" + sheet.type(output); });
  std::vector<NodeId> consumers;
  graph.for_consumers(node, [&](NodeId consumer) { consumers.push_back(consumer); });
  sort_unique(consumers);
  if (!consumers.empty()) sheet.heading("Read by");
  sheet.lines(consumers, [&](NodeId consumer) { return sheet.node(consumer); });
  if (!graph[node].attrs.all().empty()) sheet.heading("Attributes");
  sheet.lines(graph[node].attrs.all(), [&](const auto& attr) {
    return sheet.soft(attr.first + " ") + escaped(elided(value_text(attr.second), {}, 600));
  });
  if (!graph[node].members.empty()) sheet.heading(graph[node].combined ? "Combined from" : "Fused from");
  sheet.lines(graph[node].members, [&](const std::string& name) { return sheet.soft(name); });
  return sheet.html();
}

Selection link_target(const Document& document, const QString& target) {
  const Solution& solution = document.solution();
  const int index = target.section(':', 1).toInt();
  if (target.startsWith("tile:") && index < document.outline()->tiling.tiles.size()) {
    const auto nodes = document.outline()->nodes_of(TileId{index});
    return {{nodes.begin(), nodes.end()}};
  }
  if (target.startsWith("node:") && index < solution.graph->nodes.size()) return {{NodeId{index}}};
  if (target.startsWith("piece:") && index < solution.plan.setup.pieces()) return {.piece = PieceId{index}};
  if (target.startsWith("tensor:") && index < solution.graph->tensors.size())
    return selection_of(*solution.graph, {index});
  return {};
}

}  // namespace stagecut::ui
