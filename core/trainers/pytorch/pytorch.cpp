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

std::vector<Problem> pytorch_breakage(const TrainerDef& /*trainer*/, const PlanView& view) {
  const Graph& graph = view.graph;
  std::vector<Problem> problems;
  if (!view.plan.setup.training) return {};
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
          .release = "2.14",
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
          .exports = {{"pytorch", "PyTorch split_spec", ".py", pytorch_split}}};
}

}  // namespace stagecut
