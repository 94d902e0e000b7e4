#include "core/write/formats/export_result.h"

#include <nlohmann/json.hpp>

#include "core/base/json.h"
#include "core/base/lists.h"
#include "core/options/options.h"

namespace stagecut {

std::vector<Problem> export_problems(const Solution& solution, const Export& exported) {
  std::vector<Problem> problems = exported.obstacles;
  append(problems, exported.warnings);
  for (const Problem& problem : solution.analysis->problems) {
    // What was wrong with the launch that was opened is said anew for the one that is written.
    if (problem.severity != Severity::Note && problem.code != Code::LaunchRefused) intern(problems, problem);
  }
  std::ranges::stable_sort(problems, {}, &Problem::severity);
  return problems;
}

std::string export_json(const ExportFormat& format, const Export& exported, const std::vector<Problem>& problems) {
  nlohmann::ordered_json result = {{"format", "stagecut-export"},
                                   {"version", 1},
                                   {"kind", format.name},
                                   {"text", exported.text},
                                   {"exact", exported.obstacles.empty()}};
  if (const auto& nearest = exported.nearest) {
    result["nearest"] = {{"difference", exported.difference},
                         {"step_s", nearest->analysis->step_s},
                         {"peak_bytes", nearest->analysis->peak_bytes},
                         {"fits", nearest->analysis->fits},
                         {"options", to_arguments(nearest->plan.request)}};
  }
  result["problems"] = mapped(problems, [](const Problem& problem) {
    return nlohmann::ordered_json{{"severity", name_of(problem.severity)},
                                  {"code", name_of(problem.code)},
                                  {"message", problem.message},
                                  {"nodes", problem.nodes}};
  });
  return to_text(result);
}

}  // namespace stagecut
