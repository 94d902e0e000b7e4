#include "core/write/json_parts.h"

#include <fmt/core.h>

#include <cmath>

#include "core/base/lists.h"

namespace stagecut::results_json {
namespace {

/// One `part` of every entry of the tensor maps. A single axis is written as a number, and not as a list of one.
Json maps(const std::vector<TensorMap>& tensor_maps, Ints MapEntry::* part) {
  return mapped(tensor_maps, [&](const TensorMap& map) {
    return Json(mapped(map, [&](const MapEntry& entry) {
      return part == &MapEntry::axes && entry.axes.size() == 1 ? Json(entry.axes[0]) : Json(entry.*part);
    }));
  });
}

}  // namespace

Json result(std::string_view kind) {
  return {{"format", fmt::format("stagecut-{}", kind)}, {"version", 1}};
}

Json whole(double count) {
  return count < 0x1p63 ? Json(static_cast<int64_t>(std::ceil(count))) : Json(count);
}

Json names(const Graph& graph, const std::vector<TensorId>& tensors) {
  return mapped(tensors, [&](TensorId id) { return graph[id].name; });
}

Json layer_paths(const Graph& graph, const std::vector<int>& layers) {
  return mapped(layers, [&](int layer) { return graph[graph.layers[layer]].path; });
}

Json problems(const std::vector<Problem>& list, const std::vector<Fix>& fixes) {
  return mapped(list, [&](const Problem& problem) {
    Json json = {{"severity", name_of(problem.severity)},
                 {"code", name_of(problem.code)},
                 {"message", problem.message},
                 {"nodes", problem.nodes},
                 {"pieces", indices_of(problem.pieces)}};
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
               {"pieces", indices_of(pieces)}};
  json.update(strategy);
  json["strategy_source"] = name_of(solution.plan.strategies->sources[id]);
  return json;
}

Json throughput(const Throughput& figures) {
  return {{"samples_per_s", figures.samples_per_s},
          {"tokens_per_s", figures.tokens_per_s ? Json(*figures.tokens_per_s) : Json()},
          {"tflops_per_device", figures.flops_per_device / 1e12},
          {"mfu", figures.mfu}};
}

Json errors(const Errors& sizes) {
  const auto rounded = [](double fraction) { return std::round(1000 * fraction) / 1000; };
  return {{"runs", sizes.runs}, {"mean", rounded(sizes.mean)}, {"worst", rounded(sizes.worst)}};
}

}  // namespace stagecut::results_json
