#include "core/trainers/breakage.h"

#include <fmt/core.h>

#include <array>

#include "core/base/lists.h"
#include "core/base/units.h"

namespace stagecut {

Crossing crossing(const PlanView& view, const std::function<bool(const Transfer&)>& test) {
  Crossing found;
  std::ranges::copy_if(view.analysis.transfers, std::back_inserter(found.transfers), test);
  std::vector<TensorId> tensors = mapped(found.transfers, [](const Transfer& transfer) { return transfer.tensor; });
  sort_unique(tensors);
  found.names = listed(mapped(tensors, [&](TensorId tensor) { return view.graph[tensor].name; }), 3);
  return found;
}

Crossing tied_weights(const PlanView& view) {
  return crossing(view, [&](const Transfer& transfer) {
    return view.plan.setup.training && transfer.parameter && view.graph[transfer.tensor].is_trainable();
  });
}

Problem warning_about(const Graph& graph, const Crossing& about, Code code, std::string message) {
  Problem problem{Severity::Warning, code, std::move(message)};
  for (const Transfer& transfer : about.transfers) {
    problem.nodes.push_back(graph[transfer.reader].name);
    append(problem.pieces, std::array{transfer.from_piece, transfer.to_piece});
  }
  sort_unique(problem.nodes);
  sort_unique(problem.pieces);
  return problem;
}

void warn_of_skips(const TrainerDef& trainer, const PlanView& view, std::vector<Problem>& problems) {
  const Graph& graph = view.graph;
  // A config's only skip is the last hidden state, which a multi-token-prediction stage hands on by itself.
  if (graph.transformer) return;
  const Crossing skips = crossing(view, std::mem_fn(&Transfer::skips));
  if (!skips) return;
  double bytes = 0;
  for (const Transfer& transfer : skips.transfers)
    bytes += transfer.bytes * (transfer.to_piece.index - transfer.from_piece.index - 1);
  problems.push_back(warning_about(
      graph, skips, Code::TrainerSkip,
      fmt::format("{} sends only to the next stage, so it must relay {} through each stage between. That is up to "
                  "{} more for each micro-batch, which the figures here leave out.",
                  trainer.title, skips.names, format_bytes(bytes))));
}

void warn_of_several_stacks(const TrainerDef& trainer, const Graph& graph, std::vector<Problem>& problems) {
  const auto is_apart = [&](ScopeId layer) { return graph[layer].parent != graph[graph.layers[0]].parent; };
  if (std::ranges::none_of(graph.layers, is_apart)) return;
  problems.push_back({Severity::Warning, Code::TrainerModel,
                      fmt::format("{} places one stack of decoder layers, but this model has several stacks. The "
                                  "settings count its {} as one.",
                                  trainer.title, counted(length(graph.layers), "layer"))});
}

void require_balanced_context(const TrainerDef& trainer, const PlanView& view, int ways,
                              std::vector<Problem>& problems) {
  const int ranks = view.plan.request.search.context_parallel;
  const auto sequence = view.graph.dims.find("sequence");
  const int64_t multiple = int64_t{2} * ranks * ways;
  if (ranks == 1 || sequence == view.graph.dims.end() || sequence->second % multiple == 0) return;
  problems.push_back(
      {Severity::Error, Code::TrainerSharding,
       fmt::format("{} needs a sequence that is a multiple of {} under --context-parallel {}, but it has {} tokens.",
                   trainer.title, multiple, ranks, sequence->second)});
}

}  // namespace stagecut
