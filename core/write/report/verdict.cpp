#include "core/accuracy/trust.h"
#include "core/base/error.h"
#include "core/base/lists.h"
#include "core/base/units.h"
#include "core/measured/run.h"
#include "core/picture/draw_stages.h"
#include "core/picture/summary.h"
#include "core/solve/speedups.h"
#include "core/write/report/sections.h"

namespace stagecut {
namespace {

struct Card {
  std::string label;
  std::string figure;
  std::string remark;
  Color color;
};

std::string step_remark(const Solution& solution, const Solution* baseline) {
  if (const MeasuredRun* run = solution.run(); run != nullptr && run->step_s > 0)
    return "the measured run took " + format_seconds(run->step_s);
  if (baseline != nullptr && baseline->analysis->timeline.wait_cycle.empty())
    return "the baseline takes " + format_seconds(baseline->analysis->step_s);
  return "for " + counted(solution.plan.setup.micro_batches, "micro-batch");
}

std::vector<Card> cards_of(const Solution& solution, const Solution* baseline, const Palette& palette) {
  const Analysis& analysis = *solution.analysis;
  const auto count = [&](Severity severity) {
    return std::ranges::count(analysis.problems, severity, &Problem::severity);
  };
  const auto errors = count(Severity::Error);
  const bool hangs = !analysis.timeline.wait_cycle.empty();
  std::vector<Card> cards{
      {"Step time", hangs ? "Hangs" : format_seconds(analysis.step_s), step_remark(solution, baseline),
       hangs ? palette.danger : palette.ink},
      {"Bubble", hangs ? "–" : format_percent(analysis.bubble_fraction), "idle time / total time", palette.ink},
      {"Memory", capitalised(std::string(analysis.verdict())),
       fmt::format("{} of {}, stage {}", format_bytes(analysis.peak_bytes), format_bytes(analysis.usable_bytes),
                   analysis.fullest_stage),
       verdict_color(analysis, palette)},
      {"Problems", errors > 0 ? counted(errors, "error") : "No errors",
       fmt::format("{}, {}", counted(count(Severity::Warning), "warning"), counted(count(Severity::Note), "note")),
       errors > 0 ? palette.danger : palette.good}};
  if (!analysis.caveat.empty() && errors == 0)
    cards[3] = {"Problems", "Not certain", std::string(analysis.caveat), palette.warning};
  if (hangs) cards[2] = {"Memory", "–", "the step does not finish", palette.ink};
  if (const Throughput& throughput = analysis.throughput; !hangs) {
    const std::string use =
        fmt::format("MFU {}, {}/s", format_percent(throughput.mfu), format_flops(throughput.flops_per_device));
    cards.insert(cards.begin() + 1, {throughput.tokens_per_s ? "Throughput, tokens/s" : "Throughput, samples/s",
                                     format_rate(throughput.tokens_per_s.value_or(throughput.samples_per_s)),
                                     throughput.flops_per_device > 0 ? use : "", palette.ink});
  }
  return cards;
}

Drawing draw_cards(const std::vector<Card>& cards, double page_width, const Palette& palette) {
  constexpr double kGap = 12;
  const double width = ((page_width + kGap) / length(cards)) - kGap;
  Drawing drawing{.size = {page_width, 82}};
  double x = 0;
  for (const Card& card : cards) {
    drawing.box({x, 0, width, 78}, palette.panel, {}, 6);
    drawing.text({x + 14, 17}, card.label, {palette.muted, {11.5}});
    drawing.text({x + 14, 40}, elided(card.figure, {21, true}, width - 20), {card.color, {21, true}});
    drawing.text({x + 14, 63}, elided(card.remark, {11}, width - 20), {palette.muted, {11}});
    x += width + kGap;
  }
  return drawing;
}

/// The first of each kind. Running out of memory is left to the card and to what limits the plan.
void add_warnings(Page& page, const Solution& solution) {
  const std::vector<Problem>& problems = solution.analysis->problems;
  for (const ProblemGroup& group : group_problems(problems)) {
    const Problem& first = problems[group.members.front()];
    if (first.severity == Severity::Note || first.code == Code::OutOfMemory) continue;
    const std::string others = group.members.size() > 1 ? " Problems has more of this kind." : "";
    page.item(std::string(name_of(first.severity)), severity_color(first.severity, page.palette()),
              first.message + others);
  }
}

std::string proposal_text(const Proposal& proposal, const std::string& outcome) {
  return fmt::format("{} ({}{}): {}.", proposal.title, join(proposal.options, " "), replaced_text(proposal), outcome);
}

std::string fix_text(const Fix& fix) {
  return proposal_text(fix, outcome_text(fix.solution));
}

}  // namespace

void add_verdict(Page& page, const Solution& solution, const Solution* baseline) {
  page.paragraph(solution.graph->name, {page.palette().ink, {24, true}});
  page.note(setup_text(solution));
  page.skip(8);
  page.add(draw_cards(cards_of(solution, baseline, page.palette()), page.width(), page.palette()));
  page.note(trust_in(solution).text);
  add_warnings(page, solution);
}

void add_limits(Page& page, const Solution& solution) {
  const Analysis& analysis = *solution.analysis;
  for (const std::string& sentence : limits_text(solution)) page.paragraph(sentence);
  page.skip(4);
  page.add(draw_step_parts(analysis, share_out_step(solution.plan.setup, analysis), page.width(), page.palette()));
}

void add_next_step(Page& page, const Solution& solution, std::span<const Fix> fixes, const Progress& progress) {
  const Palette& palette = page.palette();
  const std::vector<Problem>& problems = solution.analysis->problems;
  if (has_errors(problems)) {
    const auto fix = std::ranges::find(fixes, problems.front().code, &Fix::code);
    return page.item("Next step", palette.good,
                     fix != fixes.end() ? fix_text(*fix) : "Mend the first error. No change that was tried does.");
  }
  if (solution.graph->nodes.size() > kMostNodesForSpeedups)
    return page.item("Next step", palette.muted, "No change was tried, since the graph is so large.");
  const std::vector<Proposal> speedups = propose_speedups(solution, progress);
  if (speedups.empty()) {
    return page.item("Next step", palette.muted,
                     "No single change that was tried shortens the step by 1%. stagecut-cli sweep ranks other layouts "
                     "of the same devices.");
  }
  std::string label = "Next step";
  for (const Proposal& speedup : speedups) {
    page.item(std::exchange(label, "or"), palette.good, proposal_text(speedup, gain_text(solution, speedup.solution)));
  }
}

void add_problems(Page& page, const Solution& solution, std::span<const Fix> fixes) {
  const Palette& palette = page.palette();
  const std::vector<Problem>& problems = solution.analysis->problems;
  if (problems.empty()) return page.note("None.");
  for (const ProblemGroup& group : group_problems(problems)) {
    const Problem& first = problems[group.members.front()];
    for (const int index : group.leaders()) {
      page.item(std::string(name_of(problems[index].severity)), severity_color(problems[index].severity, palette),
                fmt::format("{} [{}]", problems[index].message, name_of(first.code)));
    }
    if (group.is_long()) page.item("", {}, group.rest_text(problems, solution.plan.setup) + ".");
    for (const Fix& fix : fixes) {
      if (fix.code != first.code) continue;
      page.item("fix", fix.solution.analysis->fits ? palette.good : palette.muted, fix_text(fix));
    }
  }
}

}  // namespace stagecut
