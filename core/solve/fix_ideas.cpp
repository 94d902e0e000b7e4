#include "core/solve/fix_ideas.h"

#include <fmt/format.h>

#include <numeric>

#include "core/analysis/ledger.h"
#include "core/analysis/throughput.h"
#include "core/options/options.h"
#include "core/step/modules.h"
#include "core/trainers/table.h"

namespace stagecut {
namespace {

bool has_tower(const Graph& graph) {
  return graph.transformer && graph.transformer->vision;
}

}  // namespace

bool has_problem(const Solution& solution, Code code) {
  return std::ranges::find(solution.analysis->problems, code, &Problem::code) != solution.analysis->problems.end();
}

Idea new_cut() {
  return {"Cut automatically", {{"cut", "best"}}, true};
}

bool could_fit(const Solution& solution, double spread) {
  double bytes = 0;
  for (const StageFigures& stage : solution.analysis->stages)
    bytes += stage.memory.weights + stage.memory.gradients + stage.memory.optimizer;
  return bytes / spread / solution.plan.setup.stages < solution.plan.setup.cluster.most_usable_bytes();
}

bool could_hold_activations(const Solution& solution, double spread) {
  // What crosses a boundary may be saved on both sides, so another cut can save a little less than this one.
  constexpr double kMargin = 1.25;
  const Plan& plan = solution.plan;
  // These follow the cut and the memory, so the present figures bound nothing.
  if (plan.request.recompute == Recompute::Auto || !plan.request.recompute_layers.empty() ||
      plan.setup.schedule_kind == ScheduleKind::Auto)
    return true;
  // A new search might split what the present strategies repeat on every shard.
  if (plan.setup.search != SearchKind::Megatron) spread *= plan.setup.shards;
  // A piece with n micro-batches in flight can save at most 1/n of its device's memory for each. The pieces together
  // must save what the whole model does.
  double room_bytes = 0;
  for (const InFlight& stage : in_flight_under(*plan.setup.schedule)) {
    for (int place = 0; place < length(stage.pieces); ++place)
      room_bytes += plan.setup.cluster.most_usable_bytes() / std::max(stage.most_of(place), 1);
  }
  double saved_bytes = 0;
  for (const PieceFigures& piece : solution.analysis->pieces) saved_bytes += piece.memory.saved_bytes;
  return saved_bytes <= kMargin * spread * room_bytes;
}

Ladder recompute_ladder(const Solution& solution) {
  const Request& request = solution.plan.request;
  Ladder ladder;
  if (!solution.plan.setup.training || solution.graph->layers.empty() || request.recompute == Recompute::Full)
    return ladder;
  if (request.recompute == Recompute::Auto) {
    // It chooses among the language model's layers, and so leaves only a tower's to gain.
    if (has_tower(*solution.graph)) ladder.push_back({"Recompute the vision tower too", {{"recompute", "full"}}});
    return ladder;
  }
  for (const auto& [kind, title] : {std::pair{Recompute::Selective, "Recompute attention"},
                                    {Recompute::Auto, "Recompute just enough layers"},
                                    {Recompute::Full, "Recompute every layer"}}) {
    if (kind != request.recompute && contains(trainer_of(request).recompute, kind))
      ladder.push_back({title, {{"recompute", std::string(name_of(kind))}}});
  }
  return ladder;
}

namespace {

/// The mildest idea of recompute_ladder that recomputes whole layers, a tower's too, to be added to another idea.
std::optional<Idea> layer_recomputation(const Solution& solution) {
  Ladder ladder = recompute_ladder(solution);
  std::erase_if(ladder, [](const Idea& idea) { return idea.options.front().second == name_of(Recompute::Selective); });
  if (ladder.empty()) return std::nullopt;
  return has_tower(*solution.graph) ? ladder.back() : ladder.front();
}

bool may_add(const Solution& solution, Feature feature) {
  return solution.plan.setup.training && !uses(solution.plan, feature) &&
         contains(trainer_of(solution.plan.request).features, feature);
}

Ladder module_ladder(const Solution& solution) {
  const auto& spec = solution.graph->transformer;
  const Request& request = solution.plan.request;
  if (!spec || !may_add(solution, Feature::RecomputeModules) || request.recompute != Recompute::None) return {};
  const Strings modules = cheap_modules(*spec);
  return {{"Recompute " + listed(modules), {{"recompute-modules", join(modules, ",")}}}};
}

Ladder gradient_ladder(const Solution& solution) {
  if (!may_add(solution, Feature::HalfGradients) || solution.plan.setup.habits.gradients == Width::Half) return {};
  return {{"Accumulate gradients in 16 bits", {{"gradients", "bf16"}}}};
}

std::optional<Idea> more_shards(const Solution& solution, int factor) {
  const Setup& setup = solution.plan.setup;
  const int shards = setup.shards * factor;
  if (setup.replicas % factor != 0) {
    return Idea{fmt::format("Use {} devices, as {} shards on each stage", setup.devices() * factor, shards),
                {{"devices", std::to_string(setup.devices() * factor)}}};
  }
  return Idea{fmt::format("Use {} shards and {}", shards, counted(setup.replicas / factor, "replica")),
              {{"replicas", std::to_string(setup.replicas / factor)}, {"devices", std::to_string(setup.devices())}}};
}

std::optional<Idea> more_stages(const Solution& solution, int factor) {
  const Setup& setup = solution.plan.setup;
  Idea idea{fmt::format("Use {} devices, as {} stages", setup.devices() * factor, setup.stages * factor),
            {{"stages", std::to_string(setup.stages * factor)},
             {"devices", std::to_string(setup.devices() * factor)},
             {"cut", "best"}}};
  // Fewer chunks keep the pieces from outnumbering the layers.
  const bool too_fine = setup.pieces() * factor > length(solution.graph->layers);
  if (too_fine && setup.chunks % factor == 0 && allows_chunks(*setup.schedule_kind, setup.chunks / factor)) {
    idea.title += fmt::format(" of {}", counted(setup.chunks / factor, "chunk"));
    idea.options.emplace_back("chunks", std::to_string(setup.chunks / factor));
  } else if (too_fine && setup.pieces() <= length(solution.graph->layers)) {
    return std::nullopt;  // it would have to cut inside layers, which no trainer of such models does
  }
  return idea;
}

/// Spreads the model over 2, 4, 8... times as many devices, and keeps the first two factors that its state allows.
template <class Spread>
Ladder by_doubling(const Solution& solution, int most_factor, const Spread& spread) {
  Ladder ladder;
  for (int factor = 2, kept = 0; factor <= most_factor && kept < 2; factor *= 2) {
    const std::optional<Idea> idea = spread(solution, factor);
    if (!idea || !could_fit(solution, factor)) continue;
    append(ladder, with_recomputation(solution, {*idea}, factor));
    ++kept;
  }
  return ladder;
}

}  // namespace

Ladder with_recomputation(const Solution& solution, const Ladder& ladder, double spread) {
  const bool may_do_alone = could_hold_activations(solution, spread);
  const std::optional<Idea> recompute = layer_recomputation(solution);
  Ladder both;
  for (const Idea& idea : ladder) {
    if (may_do_alone) both.push_back(idea);
    if (recompute) both.push_back(idea + *recompute);
  }
  return both;
}

Ladder recompute_count_ladder(const Solution& solution) {
  const Request& request = solution.plan.request;
  const TrainerDef& trainer = trainer_of(request);
  Ladder ladder;
  if (!solution.plan.setup.training || !trainer.recompute_count || contains(trainer.recompute, Recompute::Auto) ||
      request.recompute != Recompute::None || !request.recompute_layers.empty())
    return ladder;
  int most = 0;
  for (const PieceFigures& piece : solution.analysis->pieces) most = std::max(most, length(piece.layers));
  std::vector counts{most / 4, most / 2, most * 3 / 4};
  sort_unique(counts);
  for (const int count : counts) {
    if (count > 0)
      ladder.push_back({fmt::format("Recompute {} of each piece", counted(count, "layer")),
                        {{"recompute-layers", std::to_string(count)}}});
  }
  return ladder;
}

Ladder expert_ladder(const Solution& solution) {
  const Plan& plan = solution.plan;
  const int64_t experts = solution.graph->transformer ? solution.graph->transformer->experts.count : 0;
  const int64_t ranks = std::gcd(experts, int64_t{plan.setup.replicas});
  if (experts == 0 || ranks <= plan.request.search.expert_parallel || !trainer_of(plan.request).expert_parallel)
    return {};
  return {{fmt::format("Spread the experts over {} ranks", ranks), {{"expert-parallel", std::to_string(ranks)}}}};
}

double expert_spread(const Solution& solution) {
  return solution.plan.setup.shards;
}

Ladder zero_ladder(const Solution& solution) {
  constexpr std::array kSharded = {"", "optimizer state", "optimizer state and gradients",
                                   "weights, gradients and optimizer state"};
  const Plan& plan = solution.plan;
  Ladder ladder;
  for (const int level : trainer_of(plan.request).zero_levels) {
    if (level > plan.request.zero && plan.request.weight_copies() > 1 && plan.setup.training)
      ladder.push_back(
          {fmt::format("Shard the {} over the replicas", kSharded[level]), {{"zero", std::to_string(level)}}});
  }
  return ladder;
}

Ladder shard_ladder(const Solution& solution) {
  if (trainer_of(solution.plan.request).searches.empty() || solution.costs->measured_nodes > 0) return {};
  const Setup& setup = solution.plan.setup;
  const int most_factor = 2 * setup.cluster.first().devices_per_node / setup.shards;
  return by_doubling(solution, most_factor, more_shards);
}

Ladder stage_ladder(const Solution& solution) {
  constexpr int kMostFactor = 8;
  return solution.plan.setup.schedule_kind ? by_doubling(solution, kMostFactor, more_stages) : Ladder{};
}

Ladder last_resort_ladder(const Solution& solution) {
  Ladder ladder;
  if (may_add(solution, Feature::HalfOptimizerState))
    ladder.push_back({"Keep the optimizer's moments in bf16", {{"optimizer-state", "bf16"}}});
  if (may_add(solution, Feature::Offload)) ladder.push_back({"Offload the optimizer", {{"offload", "optimizer"}}});
  const Ladder zero = zero_ladder(solution);
  const std::optional<Idea> recompute = layer_recomputation(solution);
  double kept_bytes = 0;
  for (const StageFigures& stage : solution.analysis->stages)
    kept_bytes += stage.memory.weights + stage.memory.gradients;
  if (kept_bytes / solution.plan.setup.stages > solution.plan.setup.cluster.most_usable_bytes()) return {};
  for (Idea& idea : ladder) {
    if (!zero.empty() && solution.plan.request.zero == 0) idea = zero.front() + idea;
    if (recompute) idea = idea + *recompute;
  }
  return ladder;
}

std::vector<Ladder> setting_ladders(const Solution& solution) {
  const Plan& plan = solution.plan;
  const Request& request = plan.request;
  const bool holds_activations = could_hold_activations(solution, 1);
  std::vector<Ladder> ladders;
  if (holds_activations) ladders.push_back(zero_ladder(solution));
  if (could_hold_activations(solution, expert_spread(solution))) ladders.push_back(expert_ladder(solution));
  // Halving the gradients saves at most a third of the state: 2 of 2 + 4 bytes, if the optimizer is elsewhere.
  if (holds_activations && could_fit(solution, 1.5)) ladders.push_back(gradient_ladder(solution));
  if (!could_fit(solution, 1)) return ladders;
  ladders.push_back(recompute_ladder(solution));
  ladders.push_back(module_ladder(solution));
  if (plan.cut.origin != CutOrigin::Automatic || !plan.cut.locked.empty() ||
      request.cut.kind.value_or(CutKind::Best) != CutKind::Best || !has_problem(solution, Code::NoCutFits))
    ladders.push_back({new_cut()});
  if (plan.setup.search == SearchKind::Megatron && plan.setup.shards > 1 && !plan.setup.sequence_parallel) {
    ladders.push_back({{"Split norms and dropout along the sequence", {{"sequence-parallel", "true"}}}});
  }
  const auto is_softmax = [](const Node& node) { return node.op == "Softmax"; };
  if (solution.graph->transformer
          ? request.graph.attention == AttentionKind::Eager
          : request.graph.attention != AttentionKind::Flash && std::ranges::any_of(solution.graph->nodes, is_softmax))
    ladders.push_back({{"Use flash attention", {{"attention", "flash"}}}});
  if (plan.setup.chunks == 1 && plan.setup.schedule_kind != ScheduleKind::OneFOneB)
    ladders.push_back({{"Use the 1F1B schedule", {{"schedule", "1f1b"}}}});
  if (solution.graph->dims.contains("batch") && solution.graph->micro_batch_size > 1) {
    const int64_t samples = samples_in_step(*solution.graph, plan.setup);
    ladders.push_back({{"Use micro-batches of 1", {{"dim", "batch=1"}, {"global-batch", std::to_string(samples)}}}});
  }
  return ladders;
}

}  // namespace stagecut
