#include "core/solve/fixes.h"

#include <fmt/format.h>

#include "core/base/first_of_each.h"
#include "core/base/lists.h"
#include "core/options/options.h"
#include "core/solve/fix_ideas.h"
#include "core/solve/label_settings.h"
#include "core/trainers/settings_review.h"
#include "core/trainers/table.h"

namespace stagecut {
namespace {

int count_errors(const Solution& solution) {
  return static_cast<int>(std::ranges::count(solution.analysis->problems, Severity::Error, &Problem::severity));
}

bool recomputes_everything(const Fix& fix) {
  return fix.solution.plan.request.recompute == Recompute::Full;
}

bool changes_the_optimizer(const Fix& fix) {
  return contains(fix.options, "--offload") || contains(fix.options, "--optimizer-state");
}

/// The options, as names and values, that take `request` to the review's nearest one, as far as options can.
OptionValues options_for(const SettingsReview& review, const Request& request) {
  const std::map<std::string, std::string> defaults = {{"zero", "0"},
                                                       {"recompute", "none"},
                                                       {"expert-parallel", "1"},
                                                       {"context-parallel", "1"},
                                                       {"optimizer-state", "fp32"},
                                                       {"offload", "none"},
                                                       {"dispatcher", "alltoall"},
                                                       {"recompute-modules", "none"}};
  OptionValues options;
  for (const Option& option : plan_options()) {
    const Strings values = option.get(review.nearest);
    if (values == option.get(request)) continue;
    for (const std::string& value : values) options.emplace_back(option.name, value);
    if (values.empty() && defaults.contains(option.name)) options.emplace_back(option.name, defaults.at(option.name));
  }
  return options;
}

class Fixer {
 public:
  Fixer(const Solution& solution, const Progress& progress) : solution_(solution), progress_(progress) {}

  std::vector<Fix> run() && {
    const Setup& setup = solution_.plan.setup;
    for (const Code code : {Code::BackwardEdge, Code::EmptyStage, Code::SplitGroup}) {
      if (!has_problem(solution_, code)) continue;
      climb(code, {new_cut()});
      break;
    }
    if (has_problem(solution_, Code::FewMicroBatches)) {
      const int count =
          launchable_micro_batches(trainer_of(solution_.plan.request),
                                   setup.schedule_kind.value_or(ScheduleKind::OneFOneB), setup.stages, setup.stages);
      climb(Code::FewMicroBatches,
            {{"Use " + counted(count, "micro-batch"), {{"micro-batches", std::to_string(count)}}}});
    }
    if (has_problem(solution_, Code::Deadlock))
      climb(Code::Deadlock, {{"Use a built-in schedule", {{"schedule", setup.chunks > 1 ? "interleaved" : "1f1b"}}}});
    if (has_problem(solution_, Code::LaunchDiffers))
      climb(Code::LaunchDiffers, {{"Use the file's other settings too", unmet_label_settings(solution_)}});
    if (has_problem(solution_, Code::StaleCut))
      climb(Code::StaleCut, {{"Re-run cut",
                              {{"cut", std::string(name_of(solution_.plan.request.cut.kind.value_or(CutKind::Best)))}},
                              true}});
    suit_trainer();
    if (has_problem(solution_, Code::NoFp8))
      climb(Code::NoFp8, {{"Run the products in bf16", {{"precision", "bf16"}}}});
    if (has_problem(solution_, Code::OutOfMemory)) fit_memory();
    if (has_problem(solution_, Code::TightMemory)) climb_each(Code::TightMemory, setting_ladders(solution_));
    std::ranges::stable_sort(fixes_, {}, [](const Fix& fix) {
      return std::tuple(name_of(fix.code), fix.solution.plan.setup.devices(), fix.solution.analysis->step_s);
    });
    return std::move(fixes_);
  }

 private:
  void suit_trainer() {
    const Request& request = solution_.plan.request;
    const SettingsReview review = review_settings(trainer_of(request), *solution_.graph, solution_.plan);
    if (!review.objections.empty()) {
      const Strings changes = mapped(review.objections, [](const Objection& objection) { return objection.change; });
      climb(review.objections[0].problem.code, {{"Use " + listed(changes, 8), options_for(review, request)}});
    }
    for (const Code code : {Code::TrainerCut, Code::TrainerFirstStage, Code::TrainerBorderReshape,
                            Code::TrainerUnlabelled, Code::TrainerNestedLabels}) {
      if (has_problem(solution_, code) && climb(code, {new_cut()})) break;
    }
  }

  /// Tries single settings first, then pairs of them, and then changes to the optimizer. It offers more shards or
  /// stages only if nothing else works, or if all that works changes the optimizer.
  void fit_memory() {
    const Code code = Code::OutOfMemory;
    bool found = climb_each(code, setting_ladders(solution_));
    // Recomputing only some layers may be enough once the optimizer is sharded, which costs next to no time.
    if (could_fit(solution_, 1) && std::ranges::all_of(fixes_, recomputes_everything)) {
      Ladder some = recompute_count_ladder(solution_);
      if (const Ladder zero = zero_ladder(solution_); !zero.empty() && solution_.plan.request.zero == 0)
        some = mapped(some, [&](const Idea& idea) { return zero.front() + idea; });
      found = climb(code, some) || found;
    }
    if (!found) found = climb(code, with_recomputation(solution_, expert_ladder(solution_), expert_spread(solution_)));
    if (!found) found = climb(code, with_recomputation(solution_, zero_ladder(solution_)));
    if (!found && could_fit(solution_, 1)) found = climb(code, with_recomputation(solution_, {new_cut()}));
    if (!found) found = climb(code, last_resort_ladder(solution_));
    if (found && !std::ranges::all_of(fixes_, changes_the_optimizer)) return;
    climb_each(code, {shard_ladder(solution_), stage_ladder(solution_)});
  }

  /// Offers the first idea of each ladder that works, and returns whether any did.
  bool climb_each(Code code, const std::vector<Ladder>& ladders) {
    const auto attempt_one = [&](int ladder, int rung, std::stop_token stop) {
      const Idea& idea = ladders[ladder][rung];
      progress_.report("Trying a fix: " + idea.title, 0);
      return attempt(code, idea, Progress{.stop = std::move(stop)});
    };
    const std::vector<int> heights = mapped(ladders, [](const Ladder& ladder) { return length(ladder); });
    const std::vector<Fix> found = first_of_each<Fix>(heights, progress_.stop, attempt_one);
    append(fixes_, found);
    return !found.empty();
  }

  bool climb(Code code, const Ladder& ladder) { return climb_each(code, {ladder}); }

  /// The idea is a fix if the problem is gone, with no new kind of error and no more errors.
  std::optional<Fix> attempt(Code code, const Idea& idea, const Progress& progress) const {
    std::optional<Proposal> proposal = try_idea(solution_, idea, code == Code::OutOfMemory, progress);
    if (!proposal) return std::nullopt;
    const Solution& after = proposal->solution;
    const auto is_new_error = [&](const Problem& problem) {
      return problem.severity == Severity::Error && !has_problem(solution_, problem.code);
    };
    if (has_problem(after, code) || std::ranges::any_of(after.analysis->problems, is_new_error) ||
        count_errors(after) > count_errors(solution_))
      return std::nullopt;
    return Fix{*std::move(proposal), code};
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
