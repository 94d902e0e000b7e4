#include "core/trainers/pytorch/pytorch.h"

#include <fmt/core.h>

#include "core/base/lists.h"
#include "core/trainers/breakage.h"
#include "core/trainers/pytorch/schedules.h"

namespace stagecut {
namespace {

/// A split point lies at either end of a module.
std::vector<NodeId> starts_at_module_edges(const Graph& /*graph*/, const Backbone& backbone) {
  std::vector<NodeId> starts;
  for (int i = 1; i < length(backbone.nodes()); ++i) {
    if (backbone.module_starting_at(i) || backbone.module_ending_before(i)) starts.push_back(backbone.nodes()[i]);
  }
  return starts;
}

std::vector<Misfit> point_misfits(const Graph& graph, const Plan& plan) {
  return point_form(graph, plan).misfits;
}

/// An exporter folds a causal mask of fixed size into a constant.
bool shares_a_constant(const PlanView& view) {
  return std::ranges::any_of(view.graph.tensors, [&](const Tensor& tensor) {
    return tensor.kind == TensorKind::Constant && tensor.type.rank() > 2 && !tensor.consumers.empty() &&
           view.analysis.placement.home(tensor.consumers.front()) !=
               view.analysis.placement.home(tensor.consumers.back());
  });
}

std::vector<Problem> pytorch_breakage(const TrainerDef& /*trainer*/, const PlanView& view) {
  const Graph& graph = view.graph;
  std::vector<Problem> problems;
  if (!view.plan.setup.training) return {};
  constexpr std::string_view kWayRound =
      "Compute it again in each stage, or build the stages by hand with PipelineStage.";
  const auto is_mask = [&](TensorId id) {
    return graph[id].from_data && !is_float(graph[id].type.dtype) && !graph[graph[id].producer].notes.measured;
  };
  Crossing masks = crossing(
      view, [&](const Transfer& transfer) { return graph[transfer.tensor].producer && is_mask(transfer.tensor); });
  // What the plan computes again on each piece, a traced model computes once and sends.
  for (NodeId node{0}; node.index < graph.nodes.size() && masks.names.empty(); ++node.index) {
    if (view.analysis.placement.pieces_of(node).size() > 1 && is_mask(graph[node].outputs[0]))
      masks.names = graph[node].name;
  }
  if (!masks.names.empty()) {
    problems.push_back(warning_about(
        graph, masks, Code::TrainerMaskCrosses,
        fmt::format("PyTorch's pipeline() cannot train when a tensor that is not floating point crosses stages, as "
                    "with {}. {}",
                    masks.names, kWayRound)));
  } else if (view.plan.setup.pieces() > 1 && (graph.transformer || shares_a_constant(view))) {
    problems.push_back({Severity::Warning, Code::TrainerMaskCrosses,
                        fmt::format("PyTorch's pipeline() cannot train when a mask or another tensor that "
                                    "is not floating point crosses stages. A model that makes its mask "
                                    "once for all layers, as Hugging Face's do, has such a tensor. {}",
                                    kWayRound)});
  }
  const auto has_two_readers = [&](const Transfer& transfer) {
    const auto is_twin = [&](const Transfer& other) {
      return other.tensor == transfer.tensor && other.to_piece < transfer.to_piece;
    };
    return transfer.skips() && std::ranges::any_of(view.analysis.transfers, is_twin);
  };
  if (const Crossing forks = crossing(view, has_two_readers)) {
    problems.push_back(warning_about(
        graph, forks, Code::TrainerSkip,
        fmt::format(
            "PyTorch's pipeline() has no backward pass for a tensor that several later stages read, as they do {}.",
            forks.names)));
  }
  if (const Crossing tied = tied_weights(view)) {
    problems.push_back(warning_about(
        graph, tied, Code::TrainerTiedWeight,
        fmt::format(
            "PyTorch's pipeline() copies {} into each stage that uses it, and does not sum the copies' gradients. "
            "All-reduce them before each optimizer step, or the copies drift apart.",
            tied.names)));
  }
  return problems;
}

/// Its pipelines never wait for a send.
void adjust_pytorch_habits(const Graph& /*graph*/, const Request& /*request*/, const Setup& /*setup*/, Habits& habits) {
  habits.overlap.pipeline = true;
}

}  // namespace

TrainerDef pytorch_trainer() {
  return {.name = "pytorch",
          .title = "PyTorch",
          .schedules = every_schedule(),  // those for which it has no class run from their CSV
          .own_schedule = true,
          .unmet_batch_rule = unmet_torch_batch_rule,
          .zero_levels = {0},
          .recompute = {Recompute::None, Recompute::Full, Recompute::Auto},
          .recompute_count = true,
          .recompute_per_piece = true,
          .features = {Feature::Fp32Gradients, Feature::HalfGradients, Feature::PipelineOverlap},
          .adjust_habits = adjust_pytorch_habits,
          .module_cuts = ModuleCuts{"PyTorch cuts only between modules, in the order in which they run", point_misfits,
                                    starts_at_module_edges},
          .breakage = pytorch_breakage,
          .split_forms = {"PyTorch's split_spec"},
          .read_split = read_split_points,
          .read_launch = read_pytorch_launch,
          .exports = {{"pytorch", "PyTorch split_spec", ".py", pytorch_split}}};
}

}  // namespace stagecut
