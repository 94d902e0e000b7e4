#include "core/write/results_json.h"

#include <nlohmann/json.hpp>

#include <cmath>
#include <map>

#include "core/base/error.h"
#include "core/base/json.h"
#include "core/base/lists.h"
#include "core/graph/queries.h"
#include "core/ops/registry.h"
#include "core/plan/options.h"
#include "core/solve/explain.h"

namespace stagecut {
namespace results_json {
namespace {

using Json = nlohmann::ordered_json;

Json result(std::string_view kind) {
  return {{"format", fmt::format("stagecut-{}", kind)}, {"version", 1}};
}

/// Counts are held as reals so that they cannot overflow, but scripts expect whole numbers.
Json whole(double count) {
  return count < 0x1p63 ? Json(static_cast<int64_t>(std::ceil(count))) : Json(count);
}

Json names(const Graph& graph, const std::vector<TensorId>& tensors) {
  return mapped(tensors, [&](TensorId id) { return graph[id].name; });
}

Json layer_paths(const Graph& graph, const std::vector<int>& layers) {
  return mapped(layers, [&](int layer) { return graph[graph.layers[layer]].path; });
}

Json problems(const std::vector<Problem>& list, const std::vector<Fix>& fixes = {}) {
  return mapped(list, [&](const Problem& problem) {
    Json json = {{"severity", name_of(problem.severity)},
                 {"code", problem.code},
                 {"message", problem.message},
                 {"nodes", problem.nodes},
                 {"pieces", problem.pieces}};
    for (const Fix& fix : fixes) {
      if (fix.code != problem.code) continue;
      json["fixes"].push_back({{"title", fix.title},
                               {"options", fix.options},
                               {"replaces", fix.replaces},
                               {"step_s", fix.solution.analysis->step_s},
                               {"peak_bytes", whole(fix.solution.analysis->peak_bytes)}});
    }
    return json;
  });
}

Json maps(const std::vector<TensorMap>& tensor_maps, Ints MapEntry::* part) {
  return mapped(tensor_maps, [&](const TensorMap& map) {
    return Json(mapped(map, [&](const MapEntry& entry) {
      return part == &MapEntry::axes && entry.axes.size() == 1 ? Json(entry.axes[0]) : Json(entry.*part);
    }));
  });
}

Json strategy_fields(const StrategyView& view) {
  const Notation& notation = view.notation;
  Json json = {{"strategy", notation.tuples},
               {"device_matrix", notation.device_matrix},
               {"input_tensor_maps", maps(notation.input_maps, &MapEntry::axes)},
               {"output_tensor_maps", maps(notation.output_maps, &MapEntry::axes)},
               {"input_slices", view.input_slices},
               {"output_slices", view.output_slices},
               {"forward_comm", view.forward_comm},
               {"mirror_inputs", view.mirror_inputs},
               {"loss_divisor", view.loss_divisor}};
  const auto strided = [](const TensorMap& map) {
    return std::ranges::any_of(map, [](const MapEntry& entry) { return !entry.factors.empty(); });
  };
  if (std::ranges::any_of(notation.input_maps, strided) || std::ranges::any_of(notation.output_maps, strided)) {
    json["factors"] = {{"inputs", maps(notation.input_maps, &MapEntry::factors)},
                       {"outputs", maps(notation.output_maps, &MapEntry::factors)}};
  }
  return json;
}

Json node(const Solution& solution, NodeId id, const Json& strategy) {
  const Graph& graph = *solution.graph;
  const auto pieces = solution.analysis->placement.pieces_of(id);
  Json json = {{"name", graph[id].name},
               {"op", graph[id].op},
               {"scope", graph[graph[id].scope].path},
               {"inputs", names(graph, graph[id].inputs)},
               {"outputs", names(graph, graph[id].outputs)},
               {"pieces", std::vector(pieces.begin(), pieces.end())}};
  json.update(strategy);
  json["strategy_source"] = name_of(solution.plan.strategies->sources[id]);
  return json;
}

Json nodes(const Solution& solution) {
  std::map<const NodeSharding*, Json> known;
  Json list = Json::array();
  for (const NodeId id : solution.graph->nodes.ids()) {
    const auto [entry, is_new] = known.try_emplace(solution.costs->nodes[id].sharding.get());
    if (is_new) entry->second = strategy_fields(view_strategy(solution, id));
    list.push_back(node(solution, id, entry->second));
  }
  return list;
}

Json summary(const Solution& solution) {
  const Setup& setup = solution.plan.setup;
  const Analysis& analysis = *solution.analysis;
  const StepParts parts = split_step(*setup.schedule, analysis.workload);
  return {{"stages", setup.stages},
          {"chunks", setup.chunks},
          {"devices", setup.devices()},
          {"replicas", setup.replicas},
          {"shards", setup.shards},
          {"micro_batches", setup.micro_batches},
          {"step_s", analysis.step_s},
          {"bottleneck_s", analysis.bottleneck_s},
          {"lower_bound_s", analysis.lower_bound_s},
          {"bubble_fraction", analysis.bubble_fraction},
          {"idle_over_busy", analysis.timeline.idle_over_busy()},
          {"step_parts",
           {{"work_s", parts.work},
            {"schedule_s", parts.schedule},
            {"imbalance_s", parts.imbalance},
            {"transfers_s", parts.transfers},
            {"recomputation_s", parts.recomputation},
            {"update_s", analysis.step_s - analysis.timeline.length}}},
          {"fits", analysis.fits},
          {"peak_bytes", whole(analysis.peak_bytes)},
          {"usable_bytes", whole(setup.usable_bytes)},
          {"search_cost", solution.costs->search_cost},
          {"figures", figures_origin_text(solution)}};
}

Json stage(const Solution& solution, int index) {
  const Setup& setup = solution.plan.setup;
  const StageFigures& figures = solution.analysis->stages[index];
  const Memory& memory = figures.memory;
  return {{"index", index},
          {"ranks", mapped(indices(setup.replicas * setup.shards), [&](int i) { return setup.rank_of(index, 0, i); })},
          {"parameters", names(*solution.graph, figures.parameters)},
          {"memory",
           {{"weights", whole(memory.weights)},
            {"gradients", whole(memory.gradients)},
            {"optimizer", whole(memory.optimizer)},
            {"activations", whole(memory.activations)},
            {"buffers", whole(memory.buffers)},
            {"temporary", whole(memory.temporary)},
            {"peak", whole(memory.peak())}}},
          {"peak_in_flight", solution.analysis->timeline.stages[index].peak_in_flight},
          {"reduce_s", figures.reduce_s},
          {"optimizer_s", figures.optimizer_s}};
}

Json piece(const Solution& solution, int index) {
  const PieceFigures& figures = solution.analysis->pieces[index];
  Json gradients = Json::array();
  for (const Transfer& transfer : solution.analysis->transfers) {
    if (transfer.from_piece != index || transfer.parameter || !transfer.returns_gradient) continue;
    gradients.push_back({{"tensor", (*solution.graph)[transfer.tensor].name},
                         {"from_piece", transfer.to_piece},
                         {"shape", transfer.slice.shape}});
  }
  return {{"index", index},
          {"stage", figures.stage},
          {"layers", layer_paths(*solution.graph, figures.layers)},
          {"forward_s", figures.forward_s},
          {"backward_s", figures.backward_s},
          {"load_s", figures.load_s},
          {"saved_bytes", whole(figures.saved_bytes)},
          {"recomputed_layers", figures.recomputed_layers},
          {"incoming_gradients", gradients}};
}

Json transfer(const Solution& solution, const Transfer& sent) {
  const Setup& setup = solution.plan.setup;
  return {{"tensor", (*solution.graph)[sent.tensor].name},
          {"kind", sent.parameter ? "parameter" : "activation"},
          {"from_piece", sent.from_piece},
          {"to_piece", sent.to_piece},
          {"tag", sent.tag},
          {"slice_shape", sent.slice.shape},
          {"dtype", name_of(sent.slice.dtype)},
          {"bytes", whole(sent.bytes)},
          {"from_rank", setup.rank_of(setup.stage_of(sent.from_piece), 0, 0)},
          {"to_rank", setup.rank_of(setup.stage_of(sent.to_piece), 0, 0)},
          {"forward_group", forward_group(setup, sent)},
          {"backward_group", backward_group(setup, sent)},
          {"returns_gradient", sent.returns_gradient}};
}

Json redistributions(const Solution& solution) {
  const Graph& graph = *solution.graph;
  Json list = Json::array();
  for (const Redistribution& each : solution.costs->redistributions) {
    list.push_back({{"tensor", graph[each.tensor].name},
                    {"node", graph[each.readers.front()].name},
                    {"steps", mapped(each.moves, [](const Move& move) { return name_of(move.motion); })},
                    {"readers", mapped(each.readers, [&](NodeId reader) { return graph[reader].name; })},
                    {"forward_s", each.forward_s},
                    {"backward_s", each.backward_s}});
  }
  return list;
}

}  // namespace
}  // namespace results_json

std::string info_json(const Model& model, const Graph& graph, bool with_tensors) {
  using namespace results_json;
  std::map<std::string, int> ops;
  for (const Node& each : graph.nodes) ++ops[each.op];
  Json json = result("info");
  json.update({{"name", graph.name},
               {"source_format", model.format},
               {"nodes", graph.nodes.size()},
               {"parameters", whole(parameter_count(graph))},
               {"matmul_flops", whole(matmul_flops(graph))},
               {"dims", graph.dims},
               {"layers", layer_paths(graph, indices(length(graph.layers)))},
               {"ops", ops},
               {"problems", problems(graph.problems)}});
  if (!with_tensors) return to_text(json);
  Json::object_t tensors;  // appended to directly, since it finds keys by scanning
  for (const Tensor& tensor : graph.tensors)
    tensors.emplace_back(tensor.name, tensor.type.known ? Json(tensor.type.shape) : Json());
  for (const auto& [name, shape] : graph.folded) tensors.emplace_back(name, shape);
  json["tensors"] = std::move(tensors);
  return to_text(json);
}

std::string cut_json(const Solution& solution, const std::vector<Fix>& fixes) {
  using namespace results_json;
  const Analysis& analysis = *solution.analysis;
  Json json = result("cut");
  json["cut"] = cut_origin_text(solution);
  json["summary"] = summary(solution);
  for (const char* unknown : {"step_s", "step_parts", "bubble_fraction", "idle_over_busy"}) {
    if (!analysis.timeline.wait_cycle.empty()) json["summary"][unknown] = nullptr;  // the step never ends
  }
  json["stages"] = mapped(indices(length(analysis.stages)), [&](int index) { return stage(solution, index); });
  json["pieces"] = mapped(indices(length(analysis.pieces)), [&](int index) { return piece(solution, index); });
  json["transfers"] = mapped(analysis.transfers, [&](const Transfer& sent) { return transfer(solution, sent); });
  json["redistributions"] = redistributions(solution);
  json["problems"] = problems(analysis.problems, fixes);
  json["nodes"] = nodes(solution);
  return to_text(json);
}

std::string explain_json(const Solution& solution, NodeId node) {
  using namespace results_json;
  Json json = result("explain");
  json["node"] = results_json::node(solution, node, strategy_fields(view_strategy(solution, node)));
  json["why"] = why_here(solution, node);
  json["words"] = strategy_words(solution, node);
  json["candidates"] = mapped(alternatives(solution, node), [](const Alternative& other) {
    return Json{{"strategy", other.tuples}, {"cost", other.cost}, {"pin", other.text}, {"chosen", other.chosen}};
  });
  json["problems"] = problems(solution.analysis->problems);
  return to_text(json);
}

std::string program_json(const Program& program) {
  using namespace results_json;
  const Graph& graph = program.graph;
  Json json = result("program");
  json.update(
      {{"rank", program.rank}, {"stage", program.stage}, {"parameters", Json::array()}, {"steps", Json::array()}});
  for (const Tensor& tensor : graph.tensors) {
    if (tensor.kind == TensorKind::Parameter)
      json["parameters"].push_back({{"name", tensor.name}, {"shape", tensor.type.shape}});
  }
  for (const NodeId id : graph.nodes.ids()) {
    const StepInfo& info = program.steps[id];
    Json step = {{"op", graph[id].op},
                 {"name", graph[id].name},
                 {"shape", graph[graph[id].outputs[0]].type.shape},
                 {"scope", graph[graph[id].scope].path},
                 {"piece", info.piece},
                 {"inputs", names(graph, graph[id].inputs)},
                 {"outputs", names(graph, graph[id].outputs)}};
    if (!info.group.empty()) step["group"] = info.group;
    if (info.peer) step.update({{"peer", *info.peer}, {"tag", info.tag}});
    json["steps"].push_back(std::move(step));
  }
  return to_text(json);
}

std::string sweep_json(const Sweep& sweep) {
  using namespace results_json;
  Json json = result("sweep");
  json.update({{"evaluated", sweep.evaluated}, {"pruned", sweep.pruned}});
  json["plans"] = mapped(sweep.plans, [](const SweptPlan& plan) {
    return Json{{"step_s", plan.step_s},
                {"peak_bytes", whole(plan.peak_bytes)},
                {"fits", plan.fits},
                {"title", plan.title},
                {"options", to_arguments(plan.request)}};
  });
  return to_text(json);
}

}  // namespace stagecut
