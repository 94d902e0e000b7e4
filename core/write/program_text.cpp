#include "core/base/lists.h"
#include "core/base/table_text.h"
#include "core/base/units.h"
#include "core/write/results_text.h"

namespace stagecut {
namespace {

/// A heading for each layer, and an arrow before each step that communicates.
std::string phase_text(const Solution& solution, std::string_view title, std::span<const ListedStep> steps) {
  if (steps.empty()) return "";
  std::vector<Strings> rows;
  for (const ListedStep& step : steps) {
    const std::string partners = step.parallelism ? fmt::format("{}, {}: {}", name_of(*step.parallelism),
                                                                format_bytes(step.bytes), step.partners_text())
                                                  : "";
    rows.push_back({step.parallelism ? "⇄" : "", step.op, step.name, shape_text(step.result),
                    step.seconds > 0 ? format_seconds(step.seconds) : "", partners, step.remark()});
  }
  const std::string table = format_table(rows, "llllrll");
  const std::vector<std::string_view> lines = split(table, '\n');
  std::string text = fmt::format("\n{}\n", title);
  for (const StepGroup& group : group_by_layer(*solution.graph, solution.plan.setup, steps)) {
    text += fmt::format("  {}\n", printable(group.title));
    for (const std::string_view line : std::span(lines).subspan(group.steps.data() - steps.data(), group.steps.size()))
      text += fmt::format("  {}\n", line);
  }
  return text;
}

}  // namespace

std::string program_text(const Solution& solution, const Listing& listing) {
  return fmt::format("Rank {} is on stage {} and holds {} parameters. Times are those of each step by itself.\n",
                     listing.rank, listing.stage, format_count(listing.parameter_count())) +
         phase_text(solution, "Forward, for each micro-batch", listing.forward) +
         phase_text(solution, "Backward, for each micro-batch", listing.backward) +
         phase_text(solution, "Update, once a step", listing.update);
}

}  // namespace stagecut
