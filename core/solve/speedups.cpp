#include "core/solve/speedups.h"

#include "core/analysis/throughput.h"
#include "core/base/in_parallel.h"
#include "core/base/units.h"
#include "core/options/options.h"
#include "core/solve/fix_ideas.h"
#include "core/trainers/table.h"

namespace stagecut {
namespace {

void add_overlap_ideas(std::vector<Idea>& ideas, const Solution& solution) {
  const Plan& plan = solution.plan;
  const Overlap& now = plan.setup.habits.overlap;
  const Strings listed_now = find_option("overlap").get({.overlap = now});
  const std::string kept = now == Overlap{} ? "" : listed_now.front() + ",";
  const auto add = [&](Parallelism kind, Feature feature, bool could_gain) {
    if (could_gain && contains(trainer_of(plan.request).features, feature))
      ideas.push_back(
          {fmt::format("Overlap {}", traffic_words(kind)), {{"overlap", kept + std::string(name_of(kind))}}});
  };
  add(Parallelism::Replica, Feature::ReplicaOverlap, !now.replica && plan.request.weight_copies() > 1);
  add(Parallelism::Tensor, Feature::TensorOverlap, !now.tensor && plan.setup.shards > 1);
  add(Parallelism::Pipeline, Feature::PipelineOverlap, !now.pipeline && plan.setup.stages > 1);
  add(Parallelism::Expert, Feature::ExpertOverlap, !now.expert && plan.request.search.expert_parallel > 1);
}

void add_expert_ideas(std::vector<Idea>& ideas, const Solution& solution) {
  const Request& request = solution.plan.request;
  const int ranks = request.search.expert_parallel;
  if (ranks == 1) return;
  if (request.dispatcher != Dispatcher::DeepEp && contains(trainer_of(request).features, Feature::DeepEp))
    ideas.push_back({"Dispatch tokens with DeepEP", {{"dispatcher", "deepep"}}});
  if (const int in_node = solution.plan.setup.cluster.first().devices_per_node; ranks > in_node)
    ideas.push_back({"Keep each group of experts within a node", {{"expert-parallel", std::to_string(in_node)}}});
}

void add_pipeline_ideas(std::vector<Idea>& ideas, const Solution& solution) {
  const Plan& plan = solution.plan;
  const Setup& setup = plan.setup;
  if (setup.stages == 1) return;
  const bool is_best = plan.cut.origin == CutOrigin::Automatic && !plan.cut.is_stale && plan.cut.locked.empty() &&
                       plan.request.cut.kind.value_or(CutKind::Best) == CutKind::Best;
  if (!is_best) ideas.push_back(new_cut());
  const bool can_interleave =
      (setup.schedule_kind == ScheduleKind::OneFOneB || setup.schedule_kind == ScheduleKind::Interleaved) &&
      contains(trainer_of(plan.request).schedules, ScheduleKind::Interleaved);
  constexpr double kBubbleWorthHalving = 0.1;  // below it, twice the transfers take most of the gain
  const Graph& graph = *solution.graph;
  const int units = graph.layers.empty() ? graph.nodes.size() : length(graph.layers);
  if (can_interleave && solution.analysis->bubble_fraction >= kBubbleWorthHalving && 2 * setup.pieces() <= units) {
    ideas.push_back({fmt::format("Interleave {} chunks on each stage", 2 * setup.chunks),
                     {{"stages", std::to_string(setup.stages)},
                      {"chunks", std::to_string(2 * setup.chunks)},
                      {"schedule", "interleaved"},
                      {"cut", "best"}},
                     true});
  }
}

/// Replicas need no traffic within a pass, but more memory. Megatron's split is there to save memory, so it gives up
/// only half of its shards.
void add_replica_idea(std::vector<Idea>& ideas, const Solution& solution) {
  const Setup& setup = solution.plan.setup;
  const int factor = setup.search == SearchKind::Megatron ? 2 : setup.shards;
  const int tensor_shards = setup.shards / solution.plan.request.search.context_parallel;
  if (tensor_shards == 1 || tensor_shards % factor != 0 || setup.micro_batches % factor != 0) return;
  ideas.push_back({factor == setup.shards ? "Use the shards as replicas" : "Halve the shards, and double the replicas",
                   {{"devices", std::to_string(setup.devices())},
                    {"replicas", std::to_string(factor * setup.replicas)},
                    {"global-batch", std::to_string(samples_in_step(*solution.graph, setup))}}});
}

std::vector<Idea> speedup_ideas(const Solution& solution) {
  const Request& request = solution.plan.request;
  std::vector<Idea> ideas;
  add_pipeline_ideas(ideas, solution);
  if (!solution.plan.setup.training) return ideas;
  add_overlap_ideas(ideas, solution);
  add_replica_idea(ideas, solution);
  add_expert_ideas(ideas, solution);
  if (request.recompute != Recompute::None || !request.recompute_layers.empty() || request.recomputes_modules())
    ideas.push_back({"Recompute nothing", {{"recompute", "none"}}});
  if (request.recompute == Recompute::Full && contains(trainer_of(request).recompute, Recompute::Auto))
    ideas.push_back({"Recompute just enough layers", {{"recompute", "auto"}}});
  return ideas;
}

}  // namespace

std::vector<Proposal> propose_speedups(const Solution& solution, const Progress& progress) {
  constexpr double kLeastGain = 0.01;  // less is within the noise of any estimate
  constexpr int kMostSpeedups = 3;
  if (has_errors(solution.analysis->problems) || solution.graph->nodes.size() > kMostNodesForSpeedups) return {};
  const auto is_new_trouble = [&](const Problem& problem) {
    return problem.severity != Severity::Note && !has_problem(solution, problem.code);
  };
  const std::vector<Idea> ideas = speedup_ideas(solution);
  std::vector<std::optional<Proposal>> proposals(ideas.size());
  in_parallel(length(ideas), [&](int i) { proposals[i] = try_idea(solution, ideas[i], true, progress); });
  std::vector<Proposal> speedups;
  for (std::optional<Proposal>& proposal : proposals) {
    if (proposal && proposal->solution.analysis->step_s < (1 - kLeastGain) * solution.analysis->step_s &&
        std::ranges::none_of(proposal->solution.analysis->problems, is_new_trouble))
      speedups.push_back(*std::move(proposal));
  }
  std::ranges::stable_sort(speedups, {}, [](const Proposal& each) { return each.solution.analysis->step_s; });
  speedups.resize(std::min(length(speedups), kMostSpeedups));
  return speedups;
}

std::string gain_text(const Solution& before, const Solution& after) {
  return fmt::format("{} shorter step, peak {}", format_percent(1 - (after.analysis->step_s / before.analysis->step_s)),
                     format_bytes(after.analysis->peak_bytes));
}

}  // namespace stagecut
