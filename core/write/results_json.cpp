#include "core/write/results_json.h"

#include <map>

#include "core/base/error.h"
#include "core/base/json.h"
#include "core/base/lists.h"
#include "core/graph/queries.h"
#include "core/ops/registry.h"
#include "core/options/options.h"
#include "core/solve/launch/opened_launch.h"
#include "core/write/json_parts.h"

namespace stagecut {

std::string info_json(const Model& model, const Graph& graph, bool with_tensors) {
  using namespace results_json;
  std::map<std::string, int> ops;
  for (const Node& each : graph.nodes) ++ops[each.op];
  Json json = result("info");
  json.update({{"name", graph.name},
               {"source_format", model.format},
               {"nodes", graph.nodes.size()},
               {"parameters", whole(parameter_count(graph))},
               {"trainable_parameters", whole(trainable_parameter_count(graph))},
               {"matmul_flops", whole(matmul_flops(graph))},
               {"dims", graph.dims},
               {"layers", layer_paths(graph, indices(length(graph.layers)))},
               {"ops", ops},
               {"problems", problems(graph.problems)}});
  if (const auto& launch = model.launch) {
    const auto setting = [](const SettingUse& use) {
      return Json{{"name", use.name},
                  {"value", use.value},
                  {"line", use.line},
                  {"use", name_of(use.kind)},
                  {"reason", use.reason}};
    };
    json["launch"] = {{"kind", launch->found.form->title},
                      {"trainer", launch->found.trainer->name},
                      {"settings", mapped(launch->uses, setting)}};
  }
  if (!with_tensors) return to_text(json);
  Json::object_t tensors;  // appended to directly, since it finds keys by scanning
  for (const Tensor& tensor : graph.tensors)
    tensors.emplace_back(tensor.name, tensor.type.known ? Json(tensor.type.shape) : Json());
  for (const auto& [name, shape] : graph.folded) tensors.emplace_back(name, shape);
  json["tensors"] = std::move(tensors);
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

std::string program_json(const Graph& graph, const Listing& listing) {
  using namespace results_json;
  const auto step_json = [&](const ListedStep& step) {
    Json json = {{"op", step.op},
                 {"name", step.name},
                 {"shape", step.result.shape},
                 {"scope", graph[graph[step.node].scope].path},
                 {"inputs", step.inputs},
                 {"outputs", step.outputs},
                 {"time_s", step.seconds}};
    if (step.piece) json["piece"] = step.piece.index;
    if (step.layer >= 0) json["layer"] = graph[graph.layers[step.layer]].path;
    if (step.phase == Phase::Recompute) json["recomputed"] = true;
    if (step.phase == Phase::WeightGrad) json["weight_half"] = true;
    if (step.parallelism) json.update({{"axis", name_of(*step.parallelism)}, {"bytes", whole(step.bytes)}});
    if (!step.group.empty()) json["group"] = indices_of(step.group);
    if (step.peer) json.update({{"peer", step.peer.index}, {"tag", step.tag}});
    return json;
  };
  Json json = result("program");
  json.update({{"rank", listing.rank.index}, {"stage", listing.stage.index}});
  json["parameters"] = mapped(
      listing.parameters, [](const ListedParameter& each) { return Json{{"name", each.name}, {"shape", each.shape}}; });
  json["steps"] = mapped(listing.forward, step_json);
  json["backward"] = mapped(listing.backward, step_json);
  json["update"] = mapped(listing.update, step_json);
  return to_text(json);
}

std::string sweep_json(const Sweep& sweep) {
  using namespace results_json;
  Json json = result("sweep");
  json.update({{"evaluated", sweep.evaluated},
               {"pruned", sweep.pruned},
               {"pruned_by", "estimates"},
               {"all_sizes_estimated", sweep.has_every_family}});
  json["plans"] = mapped(sweep.plans, [](const SweptPlan& plan) {
    Json entry = {
        {"step_s", plan.step_s}, {"peak_bytes", whole(plan.peak_bytes)},  {"fits", plan.fits},    {"tight", plan.tight},
        {"title", plan.title},   {"options", to_arguments(plan.request)}, {"trails", plan.trails}};
    entry.update(throughput(plan.throughput));
    return entry;
  });
  return to_text(json);
}

}  // namespace stagecut
