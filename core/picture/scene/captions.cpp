#include "core/picture/scene/captions.h"

#include <cmath>

#include "core/base/error.h"
#include "core/base/lists.h"
#include "core/base/units.h"
#include "core/graph/queries.h"
#include "core/picture/scene/parts.h"
#include "core/solve/explain.h"

namespace stagecut {
namespace {

/// The width that a box has for its work. A part of a module is set against the whole module, and the top level against
/// its costliest box. The square root keeps a layer wide beside a head that costs as much as ten.
double width_for_work(const Outline& outline, const Box& box) {
  const Group& group = outline[box.group];
  const bool is_top = group.parent == kRootGroup;
  const double whole = is_top ? outline.most_work : outline[group.parent].work;
  const double share = whole > 0 ? std::sqrt(group.work / whole) : 0;
  return is_top && whole > 0 ? 160 + (400 * share) : 100 + (200 * share);
}

std::string result_shape(const Graph& graph, NodeId node) {
  return graph[node].outputs.empty() ? "" : shape_text(graph[graph[node].outputs.front()].type);
}

double parameters_read(const Graph& graph, std::span<const NodeId> nodes) {
  std::vector<TensorId> weights;
  for (const NodeId node : with_their_weights(graph, nodes)) {
    for (const TensorId input : graph[node].inputs) {
      if (graph[input].kind == TensorKind::Parameter) weights.push_back(input);
    }
  }
  sort_unique(weights);
  double count = 0;
  for (const TensorId weight : weights) count += static_cast<double>(graph[weight].type.elements());
  return count;
}

}  // namespace

std::string box_title(const Solution& solution, const Scene& scene, BoxId id) {
  const Graph& graph = *solution.graph;
  const Box& box = scene[id];
  if (box.kind == BoxKind::Port) {
    const Tensor& tensor = graph[box.tensor];
    return tensor.kind == TensorKind::Input
               ? fmt::format("{}  {}", elided(tensor.name, kDetailFont, 140), shape_text(tensor.type))
               : shape_text(tensor.type);
  }
  const Group& group = (*scene.outline)[box.group];
  if (box.kind != BoxKind::Run) return group.title;
  if (group.layer < 0) return stretch_title(graph, scene.nodes_of(id).front(), scene.nodes_of(id).back());
  std::vector<int> layers;
  for (int i = 0; i < box.repeats; ++i) layers.push_back((*scene.outline)[GroupId{box.group.index + i}].layer);
  std::erase(layers, -1);
  sort_unique(layers);
  return layers_text(graph, layers);
}

std::string box_detail(const Solution& solution, const Scene& scene, BoxId id) {
  const Graph& graph = *solution.graph;
  const Box& box = scene[id];
  if (box.kind == BoxKind::Port) return {};
  const Group& group = (*scene.outline)[box.group];
  if (box.kind == BoxKind::Operator) {
    const std::string& op = graph[group.node].op;
    if (graph[group.node].opaque && graph[group.node].notes.measured) {
      const std::string time = format_seconds(solution.costs->amounts(group.node).forward_s) + " forward";
      return graph[group.node].name.ends_with(group.title) ? time : fmt::format("{}, {}", graph[group.node].name, time);
    }
    return group.title == op || group.title.starts_with(op + " ")
               ? result_shape(graph, group.node)
               : fmt::format("{}  {}", op, result_shape(graph, group.node));
  }
  if (box.count < group.count) return fmt::format("{} of its {} operators", box.count, group.count);
  if (box.kind == BoxKind::Open) return {};
  const double parameters = parameters_read(graph, scene.nodes_of(id, 0));
  const std::string each = parameters > 0 ? format_count(parameters) + " parameters" : counted(group.count, "operator");
  return box.kind == BoxKind::Run ? fmt::format("× {} · {} each", box.repeats, each) : each;
}

std::string box_tip(const Solution& solution, const Scene& scene, BoxId id) {
  const Graph& graph = *solution.graph;
  const Box& box = scene[id];
  if (box.kind == BoxKind::Port) return tensor_tip(solution, box.tensor);
  const Group& group = (*scene.outline)[box.group];
  std::string name = group.scope && box.kind != BoxKind::Run ? graph[group.scope].path : box_title(solution, scene, id);
  if (box.kind == BoxKind::Operator) name = display_name(graph, group.node);
  const Amounts amounts = amounts_of(*solution.costs, scene.nodes_of(id));
  std::string tip =
      fmt::format("{}\n{} on {}\nforward {}, backward {}", name,
                  group.node && box.repeats == 1 ? graph[group.node].op : counted(box.count, "operator"),
                  piece_name(solution.plan.setup, solution.analysis->placement.home(scene.nodes[box.first])),
                  format_seconds(amounts.forward_s), format_seconds(amounts.backward_s));
  if (box.kind != BoxKind::Operator || solution.plan.setup.shards == 1) return tip;
  return fmt::format("{}\n\n{}: {}\n{}\n{}", tip, tuples_text(view_strategy(solution, group.node).notation.tuples),
                     join(wrapped(strategy_words(solution, group.node), {}, 380), "\n"), kTuplesHelp, kSliceHelp);
}

std::string tensor_tip(const Solution& solution, TensorId id) {
  const Tensor& tensor = (*solution.graph)[id];
  std::string tip = fmt::format("{}\n{} {}, {}", tensor.name, name_of(tensor.type.dtype), shape_text(tensor.type),
                                format_bytes(tensor.type.bytes()));
  const Transfer* sent = nullptr;
  Strings destinations;
  for (const Transfer& transfer : solution.analysis->transfers) {
    if (transfer.tensor != id) continue;
    sent = &transfer;
    destinations.push_back(piece_name(solution.plan.setup, transfer.to_piece));
  }
  if (sent == nullptr) return tip;
  return tip + fmt::format("\n{} {} to {}", sent->parameter ? "A shared weight, sent once a step from" : "Sent from",
                           piece_name(solution.plan.setup, sent->from_piece), listed(destinations));
}

bool is_glue(const Solution& solution, const Scene& scene, BoxId id) {
  if (scene[id].kind != BoxKind::Operator || scene.outline->most_work == 0) return false;
  const Group& group = (*scene.outline)[scene[id].group];
  const bool is_loss = solution.costs->flow.forms[group.node].def->family == Family::Loss;
  return group.work == 0 && !is_loss && !(*solution.graph)[group.node].opaque &&
         !reads_a_matrix(*solution.graph, group.node);
}

Size caption_size(const Solution& solution, const Scene& scene, BoxId id) {
  const Box& box = scene[id];
  const std::string title = box_title(solution, scene, id);
  if (box.kind == BoxKind::Port) return {std::min(std::ceil(text_width(title, kDetailFont)) + 20, 280.0), 20};
  // Coarse widths make "layers.9" and "layers.10" the same sketch.
  const auto rounded = [](double width, double least) {
    return std::ceil(std::max(std::min(width, 320.0), least) / 20) * 20;
  };
  const bool sharded = solution.plan.setup.shards > 1;
  if (is_glue(solution, scene, id))
    return {rounded(text_width(title, kDetailFont) + 16, sharded ? 140 : 60), sharded ? 32.0 : 20.0};

  const double title_width = text_width(title, kTitleFont);
  const double detail_width = text_width(box_detail(solution, scene, id), kDetailFont);
  const double text = std::max(title_width, detail_width);
  const double earned = width_for_work(*scene.outline, box);
  switch (box.kind) {
    case BoxKind::Open: return {rounded(title_width + detail_width + 50, 120), kOpenHeader};
    case BoxKind::Closed: return {rounded(text + 56, std::max(earned, 180.0)), 42};
    case BoxKind::Run: {
      // All layers together take about one screen.
      const double slat = std::clamp(400.0 / std::max(length(solution.graph->layers), box.repeats), 5.0, 24.0);
      return {rounded(text + 56, std::max(earned, 180.0)), std::clamp(std::round(box.repeats * slat), 46.0, 240.0)};
    }
    default: return {rounded(text + 20, std::max(earned, sharded ? 160.0 : 0.0)), sharded ? 66.0 : 38.0};
  }
}

std::string band_title(const Setup& setup, PieceId piece) {
  return setup.pieces() == setup.stages && setup.stage_of(piece).index == piece.index
             ? fmt::format("Stage {}", piece)
             : fmt::format("Piece {} · stage {}", piece, setup.stage_of(piece));
}

std::string piece_contents(const Solution& solution, const Outline& outline, PieceId piece) {
  const Flow& flow = solution.costs->flow;
  std::vector<TileId> tiles;
  for (const Portion& portion : solution.analysis->pieces[piece].portions) {
    const bool is_layer = flow.segments[portion.segment].layer >= 0;
    for (int place = 0; place < length(portion.cost->operations); ++place) {
      const NodeId node = portion.node(flow, place);
      if (!outline.shows(node) || solution.analysis->placement.home(node) != piece) continue;
      const TileId tile = outline.tiling.of_node[node];
      if (tiles.empty() || tiles.back() != tile) tiles.push_back(tile);
      if (is_layer && outline.tiling[tile].kind >= 0) break;  // the rest of it is the same tile
    }
  }
  sort_unique(tiles);
  if (tiles.empty()) return "empty";
  const bool has_names = !outline.tiling.kinds.empty() ||
                         std::ranges::any_of(tiles, [&](TileId tile) { return outline.tiling[tile].is_named; });
  return has_names ? tiles_text(*solution.graph, outline.tiling, tiles)
                   : counted(solution.analysis->pieces[piece].nodes, "operator");
}

std::string name_in_layer(const Graph& graph, NodeId node) {
  std::string name = display_name(graph, node);
  if (graph[node].layer < 0) return name;
  const std::string& layer = graph[graph.layers[graph[node].layer]].path;
  if (name.starts_with(layer + ".")) return name.substr(layer.size() + 1);
  // An exporter's serial name says less than the module that the operator is in.
  const std::string& scope = graph[graph[node].scope].path;
  return scope.starts_with(layer + ".") ? "in " + scope.substr(layer.size() + 1) : name;
}

std::string band_tip(const Solution& solution, const Outline& outline, PieceId piece) {
  const PieceFigures& figures = solution.analysis->pieces[piece];
  return fmt::format("{}: {}\n{} for each micro-batch\n{} on each device at the peak, of {}",
                     band_title(solution.plan.setup, piece), piece_contents(solution, outline, piece),
                     format_seconds(figures.load_s),
                     format_bytes(solution.analysis->stages[figures.stage].memory.peak()),
                     format_bytes(solution.plan.setup.usable_bytes(figures.stage)));
}

double crossing_bytes(const Analysis& analysis, int boundary) {
  double bytes = 0;
  for (const Transfer& transfer : analysis.transfers)
    bytes += !transfer.parameter && transfer.crosses(boundary) ? transfer.bytes : 0;
  return bytes;
}

std::string crossing_text(const Analysis& analysis, int boundary) {
  std::vector<TensorId> tensors;
  for (const Transfer& transfer : analysis.transfers) {
    if (!transfer.parameter && transfer.crosses(boundary)) tensors.push_back(transfer.tensor);
  }
  const int transfers = length(tensors);
  if (transfers == 0) return "nothing across";
  sort_unique(tensors);
  // One tensor may go to several stages, and then counts each time.
  return fmt::format("{} across, {}", format_bytes(crossing_bytes(analysis, boundary)),
                     counted(transfers, transfers == length(tensors) ? "tensor" : "transfer"));
}

std::string crossing_tip(const Solution& solution, int boundary) {
  constexpr int kMostLines = 8;
  std::vector<Transfer> crossing = solution.analysis->transfers;
  std::erase_if(crossing, [&](const Transfer& transfer) { return transfer.parameter || !transfer.crosses(boundary); });
  std::ranges::stable_sort(crossing, std::greater<>(), &Transfer::bytes);
  Strings lines =
      mapped(std::span(crossing).first(std::min(length(crossing), kMostLines)), [&](const Transfer& transfer) {
        return fmt::format("{} {}, {}, {} → {}", (*solution.graph)[transfer.tensor].name, shape_text(transfer.slice),
                           format_bytes(transfer.bytes), transfer.from_piece, transfer.to_piece);
      });
  if (length(crossing) > kMostLines) lines.push_back(fmt::format("and {} more", length(crossing) - kMostLines));
  return join(lines, "\n");
}

std::string moves_text(const Moves& moves) {
  Strings names;
  for (const Move& move : moves) intern(names, std::string(name_of(move.motion)));
  return join(names, " + ");
}

std::vector<NodeId> with_their_weights(const Graph& graph, std::span<const NodeId> nodes) {
  std::vector<NodeId> all(nodes.begin(), nodes.end());
  std::set<NodeId> seen;
  for (size_t next = 0; next < all.size();) {
    const NodeId node = all[next++];
    for (const TensorId input : graph[node].inputs) {
      const NodeId producer = graph[input].producer;
      if (producer && !graph[input].from_data && seen.insert(producer).second) all.push_back(producer);
    }
  }
  sort_unique(all);
  return all;
}

}  // namespace stagecut
