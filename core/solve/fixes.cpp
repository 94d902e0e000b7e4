#include "core/solve/fixes.h"

#include <fmt/format.h>

#include <numeric>

#include "core/analysis/trainers/trainer_rules.h"
#include "core/base/error.h"
#include "core/base/lists.h"
#include "core/base/units.h"
#include "core/pipeline/launch_settings.h"
#include "core/plan/options.h"
#include "core/plan/trainers.h"
#include "core/solve/explain.h"

namespace stagecut {
namespace {

/// A change worth trying.
struct Idea {
  std::string title;
  std::vector<std::pair<std::string, std::string>> options;
  bool cuts_again = false;

  Idea operator+(const Idea& other) const {
    Idea both{title + ", and " + lower(other.title.substr(0, 1)) + other.title.substr(1), options,
              cuts_again || other.cuts_again};
    append(both.options, other.options);
    return both;
  }
};

/// Ideas of one kind, mildest first. Only the first that works is offered.
using Ladder = std::vector<Idea>;

int count_errors(const Solution& solution) {
  return static_cast<int>(std::ranges::count(solution.analysis->problems, Severity::Error, &Problem::severity));
}

bool has_problem(const Solution& solution, const std::string& code) {
  return std::ranges::find(solution.analysis->problems, code, &Problem::code) != solution.analysis->problems.end();
}

bool recomputes_everything(const Fix& fix) {
  return fix.solution.plan.request.recompute == Recompute::Full;
}

Idea new_cut() {
  return {"Cut automatically", {{"cut", "best"}}, true};
}

/// Whether the weights alone, spread as well as they can be, leave any room.
bool could_fit(const Solution& solution, double spread) {
  double bytes = 0;
  for (const StageFigures& stage : solution.analysis->stages)
    bytes += stage.memory.weights + stage.memory.gradients + stage.memory.optimizer;
  return bytes / spread / solution.plan.setup.stages < solution.plan.setup.usable_bytes;
}

Ladder recompute_ladder(const Solution& solution) {
  const Request& request = solution.plan.request;
  Ladder ladder;
  if (!solution.plan.setup.training || solution.graph->layers.empty() || request.recompute == Recompute::Full ||
      request.recompute == Recompute::Auto)
    return ladder;
  for (const auto& [kind, title] : {std::pair{Recompute::Selective, "Recompute attention"},
                                    {Recompute::Auto, "Recompute just enough layers"},
                                    {Recompute::Full, "Recompute every layer"}}) {
    if (kind != request.recompute && contains(traits_of(request.trainer).recompute, kind))
      ladder.push_back({title, {{"recompute", std::string(name_of(kind))}}});
  }
  return ladder;
}

/// For a trainer that cannot choose layers to fit, but takes one count for all pieces.
Ladder recompute_count_ladder(const Solution& solution) {
  const Request& request = solution.plan.request;
  const TrainerTraits& traits = traits_of(request.trainer);
  Ladder ladder;
  if (!solution.plan.setup.training || !traits.recompute_count || contains(traits.recompute, Recompute::Auto) ||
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

/// Experts that every replica holds whole can be spread over all of them.
Ladder expert_ladder(const Solution& solution) {
  const Plan& plan = solution.plan;
  const int64_t experts = solution.graph->transformer ? solution.graph->transformer->experts.count : 0;
  const int64_t ranks = std::gcd(experts, int64_t{plan.setup.replicas});
  if (experts == 0 || ranks <= plan.request.search.expert_parallel || !traits_of(plan.request.trainer).expert_parallel)
    return {};
  return {{fmt::format("Spread the experts over {} ranks", ranks), {{"expert-parallel", std::to_string(ranks)}}}};
}

Ladder zero_ladder(const Solution& solution) {
  constexpr std::array kSharded = {"", "optimizer state", "optimizer state and gradients",
                                   "weights, gradients and optimizer state"};
  const Plan& plan = solution.plan;
  Ladder ladder;
  for (const int level : traits_of(plan.request.trainer).zero_levels) {
    if (level > plan.request.zero && plan.setup.replicas > 1 && plan.setup.training)
      ladder.push_back(
          {fmt::format("Shard the {} over the replicas", kSharded[level]), {{"zero", std::to_string(level)}}});
  }
  return ladder;
}

/// More shards on the same devices while there are replicas to give up, and then more devices.
Ladder shard_ladder(const Solution& solution) {
  const Plan& plan = solution.plan;
  const Setup& setup = plan.setup;
  Ladder ladder;
  if (plan.request.trainer != Trainer::None && traits_of(plan.request.trainer).searches.empty()) return ladder;
  for (int factor = 2; setup.shards * factor <= 2 * setup.hardware.devices_per_node && length(ladder) < 2;
       factor *= 2) {
    if (!could_fit(solution, factor) || solution.costs->measured_nodes > 0) continue;
    const int shards = setup.shards * factor;
    if (setup.replicas % factor == 0) {
      ladder.push_back(
          {fmt::format("Use {} shards and {}", shards, counted(setup.replicas / factor, "replica")),
           {{"replicas", std::to_string(setup.replicas / factor)}, {"devices", std::to_string(setup.devices())}}});
    } else {
      ladder.push_back({fmt::format("Use {} devices, as {} shards on each stage", setup.devices() * factor, shards),
                        {{"devices", std::to_string(setup.devices() * factor)}}});
    }
  }
  return ladder;
}

Ladder stage_ladder(const Solution& solution) {
  const Setup& setup = solution.plan.setup;
  Ladder ladder;
  for (int factor = 2; factor <= 8 && length(ladder) < 2 && setup.schedule_kind; factor *= 2) {
    if (!could_fit(solution, factor)) continue;
    ladder.push_back(Idea{fmt::format("Use {} devices, as {} stages", setup.devices() * factor, setup.stages * factor),
                          {{"stages", std::to_string(setup.stages * factor)},
                           {"devices", std::to_string(setup.devices() * factor)},
                           {"cut", "best"}}});
  }
  return ladder;
}

/// Changes that cost nothing but a setting.
std::vector<Ladder> setting_ladders(const Solution& solution) {
  const Plan& plan = solution.plan;
  const Request& request = plan.request;
  std::vector<Ladder> ladders = {zero_ladder(solution), expert_ladder(solution)};
  if (!could_fit(solution, 1)) return ladders;
  ladders.push_back(recompute_ladder(solution));
  if (plan.cut.origin != CutOrigin::Automatic || !plan.cut.locked.empty() ||
      request.cut.kind.value_or(CutKind::Best) != CutKind::Best || !has_problem(solution, "no-cut-fits"))
    ladders.push_back({new_cut()});
  if (plan.setup.search == SearchKind::Megatron && plan.setup.shards > 1 && !request.search.sequence_parallel) {
    ladders.push_back({{"Split norms and dropout along the sequence", {{"sequence-parallel", "true"}}}});
  }
  if (solution.graph->transformer && request.graph.attention == AttentionKind::Eager)
    ladders.push_back({{"Use flash attention", {{"attention", "flash"}}}});
  if (plan.setup.chunks == 1 && plan.setup.schedule_kind != ScheduleKind::OneFOneB)
    ladders.push_back({{"Use the 1F1B schedule", {{"schedule", "1f1b"}}}});
  if (const int64_t batch = solution.graph->micro_batch_size; solution.graph->dims.contains("batch") && batch > 1) {
    const int64_t samples = batch * plan.setup.micro_batches * plan.setup.replicas;
    ladders.push_back({{"Use micro-batches of 1", {{"dim", "batch=1"}, {"global-batch", std::to_string(samples)}}}});
  }
  return ladders;
}

class Fixer {
 public:
  Fixer(const Solution& solution, const Progress& progress) : solution_(solution), progress_(progress) {}

  std::vector<Fix> run() && {
    const Setup& setup = solution_.plan.setup;
    for (const std::string code : {"backward-edge", "empty-stage", "split-group"}) {
      if (!has_problem(solution_, code)) continue;
      climb(code, {new_cut()});
      break;
    }
    if (has_problem(solution_, "few-micro-batches")) {
      const int count =
          launchable_micro_batches(solution_.plan.request.trainer, setup.schedule_kind.value_or(ScheduleKind::OneFOneB),
                                   setup.stages, setup.stages);
      climb("few-micro-batches",
            {{"Use " + counted(count, "micro-batch"), {{"micro-batches", std::to_string(count)}}}});
    }
    if (has_problem(solution_, "deadlock"))
      climb("deadlock", {{"Use a built-in schedule", {{"schedule", setup.chunks > 1 ? "interleaved" : "1f1b"}}}});
    if (has_problem(solution_, "launch-differs"))
      climb("launch-differs",
            {{"Use the file's other settings too", unmet_launch_settings(*solution_.graph, solution_.plan)}});
    suit_trainer();
    if (has_problem(solution_, "out-of-memory")) fit_memory();
    std::ranges::stable_sort(fixes_, {}, [](const Fix& fix) {
      return std::tuple(fix.code, fix.solution.plan.setup.devices(), fix.solution.analysis->step_s);
    });
    return std::move(fixes_);
  }

 private:
  void suit_trainer() {
    const Request& request = solution_.plan.request;
    const SettingsReview review =
        review_settings(traits_on(*solution_.graph, traits_of(request.trainer)), solution_.plan);
    if (request.trainer != Trainer::None && !review.objections.empty()) {
      const Strings changes = mapped(review.objections, [](const Objection& objection) { return objection.change; });
      climb(review.objections[0].problem.code, {{"Use " + listed(changes, 8), options_for(review, request)}});
    }
    for (const std::string code : {"trainer-cut", "trainer-first-stage", "trainer-border-reshape", "trainer-unlabelled",
                                   "trainer-nested-labels"}) {
      if (has_problem(solution_, code) && climb(code, {new_cut()})) break;
    }
  }

  void fit_memory() {
    const std::string code = "out-of-memory";
    bool found = false;
    for (const Ladder& ladder : setting_ladders(solution_)) found = climb(code, ladder) || found;
    // Recomputing only some layers may be enough once the optimizer is sharded, which costs next to no time.
    if (could_fit(solution_, 1) && std::ranges::all_of(fixes_, recomputes_everything)) {
      Ladder some = recompute_count_ladder(solution_);
      if (const Ladder zero = zero_ladder(solution_); !zero.empty() && solution_.plan.request.zero == 0)
        some = mapped(some, [&](const Idea& idea) { return zero.front() + idea; });
      found = climb(code, some) || found;
    }
    const Ladder recompute = recompute_ladder(solution_);
    const auto with_recomputation = [&](const Ladder& ladder) {
      Ladder both;
      for (const Idea& idea : ladder) {
        both.push_back(idea);
        if (!recompute.empty()) both.push_back(idea + recompute[std::max(length(recompute) - 2, 0)]);
      }
      return both;
    };
    if (!found) found = climb(code, with_recomputation(expert_ladder(solution_)));
    if (!found) found = climb(code, with_recomputation(zero_ladder(solution_)));
    if (!found && could_fit(solution_, 1)) found = climb(code, with_recomputation({new_cut()}));
    if (found) return;
    climb(code, with_recomputation(shard_ladder(solution_)));
    climb(code, with_recomputation(stage_ladder(solution_)));
  }

  bool climb(const std::string& code, const Ladder& ladder) {
    return std::ranges::any_of(ladder, [&](const Idea& idea) { return attempt(code, idea); });
  }

  /// Adds what else the command line must gain or lose to give the fix's plan.
  void complete_options(Fix& fix) const {
    for (const Option& option : plan_options()) {
      const Strings before = option.get(solution_.plan.request);
      const Strings after = option.get(fix.solution.plan.request);
      const std::string name = "--" + option.name;
      if (!before.empty() && after.empty() && !contains(fix.options, name)) fix.replaces.push_back(name);
      const bool was_implied =
          solution_.plan.cut.origin != CutOrigin::Automatic && (option.name == "stages" || option.name == "chunks");
      if (was_implied && before.empty() && !after.empty() && !contains(fix.options, name))
        append(fix.options, Strings{name, after[0]});
    }
  }

  bool attempt(const std::string& code, const Idea& idea) {
    progress_.report("Looking for fixes", 0);
    Fix fix{code, idea.title};
    Request request = solution_.plan.request;
    Solution start = solution_;
    if (idea.cuts_again) start.plan.cut.locked.clear();
    try {
      for (const auto& [name, value] : idea.options) {
        if (name == "cut" && solution_.plan.cut.origin == CutOrigin::Labels) request.cut.labels.clear();
        set_option(request, name, value);
        append(fix.options,
               find_option(name).kind == OptionKind::Flag ? Strings{"--" + name} : Strings{"--" + name, value});
      }
      // On the command line an automatic cut is made afresh for the new options, and so it is here.
      const bool automatic = solution_.plan.cut.origin == CutOrigin::Automatic;
      fix.solution = revise(start, request, {.cut = idea.cuts_again || automatic}, progress_.silent());
    } catch (const Error&) {
      return false;  // the model or the other options rule it out
    }
    complete_options(fix);
    const auto is_new_error = [&](const Problem& problem) {
      return problem.severity == Severity::Error && !has_problem(solution_, problem.code);
    };
    if (has_problem(fix.solution, code) || std::ranges::any_of(fix.solution.analysis->problems, is_new_error) ||
        count_errors(fix.solution) > count_errors(solution_))
      return false;
    fixes_.push_back(std::move(fix));
    return true;
  }

  const Solution& solution_;
  const Progress& progress_;
  std::vector<Fix> fixes_;
};

}  // namespace

std::vector<Fix> propose_fixes(const Solution& solution, const Progress& progress) {
  return Fixer(solution, progress).run();
}

}  // namespace stagecut
