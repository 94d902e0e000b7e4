#include "core/analysis/analysis.h"

#include "core/analysis/checks.h"
#include "core/analysis/figures.h"
#include "core/base/lists.h"

namespace stagecut {
namespace {

void list_parameters(const Graph& graph, const Setup& setup, Analysis& analysis) {
  for (const TensorId id : graph.tensors.ids()) {
    if (graph[id].kind != TensorKind::Parameter) continue;
    for (const NodeId reader : graph[id].consumers) {
      for (const PieceId piece : analysis.placement.pieces_of(reader)) {
        auto& parameters = analysis.stages[setup.stage_of(piece)].parameters;
        if (parameters.empty() || parameters.back() != id) parameters.push_back(id);
      }
    }
  }
}

std::string_view caveat_of(const Graph& graph) {
  for (const Problem& problem : graph.problems) {
    if (problem.code == Code::TextModelOnly) return "a part of the model is missing";
    if (problem.code == Code::UnknownModelType) return "the model is a guess";
    if (problem.code == Code::DefaultSize && problem.severity == Severity::Warning)
      return "a size of the model is a guess";
    if (problem.code == Code::UnknownShape) return "some shapes are not known";
  }
  return "";
}

}  // namespace

std::string_view Analysis::verdict() const {
  if (!fits) return "does not fit";
  return tight ? "tight" : "fits";
}

double Analysis::highest_peak_bytes() const {
  double highest = 0;
  for (const StageFigures& stage : stages) highest = std::max(highest, stage.memory.peak());
  return highest;
}

Analysis analyse(const Graph& graph, const Plan& plan, const Costs& costs) {
  FragmentCache cache;
  Analysis analysis = measure(graph, plan, costs, cache);
  list_parameters(graph, plan.setup, analysis);
  analysis.throughput = throughput_of(graph, plan.setup, model_flops(graph, plan.setup.training), analysis.step_s);
  analysis.caveat = caveat_of(graph);
  analysis.problems = check_plan(graph, plan, analysis);
  for (const auto* more : {&plan.cut.problems, &plan.strategies->problems, &graph.problems, &costs.problems})
    append(analysis.problems, *more);
  std::ranges::stable_sort(analysis.problems, {}, &Problem::severity);
  return analysis;
}

}  // namespace stagecut
