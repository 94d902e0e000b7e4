#include "core/solve/proposal.h"

#include "core/base/error.h"
#include "core/options/options.h"

namespace stagecut {
namespace {

/// Adds what else the command line of `before` must gain or lose to give the changed plan.
void complete_options(const Plan& before, Proposal& proposal) {
  for (const Option& option : plan_options()) {
    const Strings was = option.get(before.request);
    const Strings now = option.get(proposal.solution.plan.request);
    const std::string name = "--" + option.name;
    if (contains(proposal.options, name)) continue;
    if (!was.empty() && now.empty()) proposal.replaces.push_back(name);
    const bool was_implied =
        before.cut.origin != CutOrigin::Automatic && (option.name == "stages" || option.name == "chunks");
    if (was_implied && was.empty() && !now.empty()) append(proposal.options, Strings{name, now[0]});
  }
}

}  // namespace

std::optional<Proposal> try_idea(const Solution& solution, const Idea& idea, bool only_if_it_fits,
                                 const Progress& progress) {
  progress.check();
  Proposal proposal{idea.title};
  Request request = solution.plan.request;
  Solution start = solution;
  const bool automatic = solution.plan.cut.origin == CutOrigin::Automatic;
  OptionValues options = idea.options;
  const auto asks_for_a_cut = [&] { return std::ranges::count(options, "cut", &OptionValues::value_type::first) > 0; };
  // A saved plan keeps its cut unless the options ask for another.
  if (automatic && solution.is_from_a_plan_file && !asks_for_a_cut())
    options.emplace_back("cut", name_of(request.cut.kind.value_or(CutKind::Best)));
  if (asks_for_a_cut()) start.plan.cut.locked.clear();
  try {
    for (const auto& [name, value] : options) {
      if (name == "cut" && solution.plan.cut.origin == CutOrigin::Labels) request.cut.labels.clear();
      set_option(request, name, value);
      append(proposal.options, to_arguments(name, value));
    }
    proposal.solution = revise(
        start, request, {.cut = idea.cuts_again || automatic, .only_if_it_fits = only_if_it_fits}, progress.silent());
  } catch (const Error&) {
    return std::nullopt;
  }
  complete_options(solution.plan, proposal);
  return proposal;
}

std::string replaced_text(const Proposal& proposal) {
  return proposal.replaces.empty() ? "" : " in place of " + listed(proposal.replaces);
}

}  // namespace stagecut
