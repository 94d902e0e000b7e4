#include <map>

#include "core/accuracy/trust.h"
#include "core/analysis/shares.h"
#include "core/base/json.h"
#include "core/base/lists.h"
#include "core/measured/run_file.h"
#include "core/program/collectives.h"
#include "core/schedule/causes.h"
#include "core/write/json_parts.h"
#include "core/write/results_json.h"

namespace stagecut {
namespace results_json {
namespace {

Json nodes(const Solution& solution) {
  std::map<const NodeSharding*, Json> known;
  Json list = Json::array();
  for (const NodeId id : solution.graph->nodes.ids()) {
    const auto [entry, is_new] = known.try_emplace(&solution.costs->flow.sharding(id));
    if (is_new) entry->second = strategy_fields(view_strategy(solution, id));
    list.push_back(node(solution, id, entry->second));
  }
  return list;
}

Json summary(const Solution& solution) {
  const Setup& setup = solution.plan.setup;
  const Analysis& analysis = *solution.analysis;
  const StepShares shares = share_out_step(setup, analysis);
  const StepParts& parts = shares.passes;
  Json exposed;
  for (const Parallelism kind : kParallelisms) exposed[name_of(kind)] = shares.exposure.waited[kind];
  Json json = {{"stages", setup.stages},
               {"chunks", setup.chunks},
               {"devices", setup.devices()},
               {"replicas", setup.replicas},
               {"shards", setup.shards},
               {"micro_batches", setup.micro_batches},
               {"step_s", analysis.step_s},
               {"step_bound_s", analysis.step_bound_s},
               {"proved", solution.plan.cut.proved},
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
                 {"update_s", analysis.step_s - analysis.timeline.passes_end}}},
               {"computation_s", shares.computation_s},
               {"exposed_s", exposed},
               {"fits", analysis.fits},
               {"tight", analysis.tight},
               {"caveat", analysis.caveat},
               {"peak_bytes", whole(analysis.peak_bytes)},
               {"usable_bytes", whole(analysis.usable_bytes)},
               {"search_cost", solution.costs->search_cost},
               {"figures", figures_origin_text(solution)}};
  json.update(throughput(analysis.throughput));
  const Trust trust = trust_in(solution);
  json["trust"] = {{"time", errors(trust.time)}, {"memory", errors(trust.memory)}, {"text", trust.text}};
  return json;
}

Json stage(const Solution& solution, StageId id) {
  const Setup& setup = solution.plan.setup;
  const StageFigures& figures = solution.analysis->stages[id];
  const Memory& memory = figures.memory;
  return {
      {"index", id.index},
      {"ranks", mapped(indices(setup.replicas * setup.shards), [&](int i) { return setup.rank_of(id, 0, i).index; })},
      {"parameters", names(*solution.graph, figures.parameters)},
      {"memory",
       {{"weights", whole(memory.weights)},
        {"gradients", whole(memory.gradients)},
        {"optimizer", whole(memory.optimizer)},
        {"activations", whole(memory.activations)},
        {"buffers", whole(memory.buffers)},
        {"temporary", whole(memory.temporary)},
        {"peak", whole(memory.peak())}}},
      {"hardware", setup.cluster.hardware(id).name},
      {"usable_bytes", whole(setup.usable_bytes(id))},
      {"peak_in_flight", solution.analysis->timeline.stages[id].peak_in_flight},
      {"reduce_s", figures.reduce_s},
      {"optimizer_s", figures.optimizer_s}};
}

Json piece(const Solution& solution, PieceId id) {
  const PieceFigures& figures = solution.analysis->pieces[id];
  Json gradients = Json::array();
  for (const Transfer& transfer : solution.analysis->transfers) {
    if (transfer.from_piece != id || transfer.parameter || !transfer.returns_gradient) continue;
    gradients.push_back({{"tensor", (*solution.graph)[transfer.tensor].name},
                         {"from_piece", transfer.to_piece.index},
                         {"shape", transfer.slice.shape}});
  }
  return {{"index", id.index},
          {"stage", figures.stage.index},
          {"layers", layer_paths(*solution.graph, figures.layers)},
          {"forward_s", figures.forward_s},
          {"backward_s", figures.backward_s},
          {"load_s", figures.load_s},
          {"saved_bytes", whole(figures.memory.saved_bytes)},
          {"recomputed_layers", figures.recomputed_layers},
          {"incoming_gradients", gradients}};
}

Json transfer(const Solution& solution, const Transfer& sent) {
  const Setup& setup = solution.plan.setup;
  return {{"tensor", (*solution.graph)[sent.tensor].name},
          {"kind", sent.parameter ? "parameter" : "activation"},
          {"from_piece", sent.from_piece.index},
          {"to_piece", sent.to_piece.index},
          {"tag", sent.tag},
          {"slice_shape", sent.slice.shape},
          {"dtype", name_of(sent.slice.dtype)},
          {"bytes", whole(sent.bytes)},
          {"from_rank", setup.rank_of(setup.stage_of(sent.from_piece), 0, 0).index},
          {"to_rank", setup.rank_of(setup.stage_of(sent.to_piece), 0, 0).index},
          {"forward_group", forward_group(setup, sent)},
          {"backward_group", backward_group(setup, sent)},
          {"returns_gradient", sent.returns_gradient}};
}

Json collective(const Collective& each) {
  return {{"op", each.op},
          {"axis", name_of(each.parallelism)},
          {"phase", pass_name(each.phase)},
          {"stage", each.stage.index},
          {"place", each.place},
          {"between_nodes", each.level == LinkLevel::BetweenNodes},
          {"bytes", whole(each.bytes)},
          {"count", each.count},
          {"total_s", each.total_s},
          {"exposed_s", each.exposed_s}};
}

Json redistributions(const Solution& solution) {
  const Graph& graph = *solution.graph;
  Json list = Json::array();
  for (const Redistribution& each : solution.costs->flow.redistributions) {
    list.push_back({{"tensor", graph[each.tensor].name},
                    {"node", graph[each.readers.front()].name},
                    {"steps", mapped(each.moves, [](const Move& move) { return name_of(move.motion); })},
                    {"readers", mapped(each.readers, [&](NodeId reader) { return graph[reader].name; })},
                    {"forward_s", solution.costs->amounts(each.operation).forward_s},
                    {"backward_s", solution.costs->amounts(each.operation).backward_s}});
  }
  return list;
}

}  // namespace
}  // namespace results_json

std::string cut_json(const Solution& solution, const std::vector<Fix>& fixes) {
  using namespace results_json;
  const Analysis& analysis = *solution.analysis;
  Json json = result("cut");
  json["cut"] = cut_origin_text(solution);
  json["summary"] = summary(solution);
  for (const char* unknown : {"step_s", "step_bound_s", "step_parts", "computation_s", "exposed_s", "bubble_fraction",
                              "idle_over_busy", "samples_per_s", "tokens_per_s", "tflops_per_device", "mfu"}) {
    if (!analysis.timeline.wait_cycle.empty()) json["summary"][unknown] = nullptr;  // the step never ends
  }
  json["stages"] = mapped(analysis.stages.ids(), [&](StageId id) { return stage(solution, id); });
  json["pieces"] = mapped(analysis.pieces.ids(), [&](PieceId id) { return piece(solution, id); });
  json["transfers"] = mapped(analysis.transfers, [&](const Transfer& sent) { return transfer(solution, sent); });
  json["redistributions"] = redistributions(solution);
  json["collectives"] = mapped(collectives_of(solution.plan.setup, *solution.costs, analysis), collective);
  if (solution.run() != nullptr) json["measured"] = run_json(*solution.run());
  json["problems"] = problems(analysis.problems, fixes);
  json["nodes"] = nodes(solution);
  return to_text(json);
}

}  // namespace stagecut
