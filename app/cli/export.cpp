#include "core/write/export.h"

#include <CLI/CLI.hpp>

#include "app/cli/command.h"
#include "core/base/lists.h"
#include "core/solve/overwrite.h"
#include "core/write/formats/export_result.h"
#include "core/write/results_text.h"

namespace stagecut {

Command export_command(CLI::App& program) {
  struct Choices {
    std::string kind;
    std::string output;
  };
  const auto command = std::make_shared<ModelCommand>(
      program, "export", "Writes the plan in a trainer's own words, or for another tool.",
      "  stagecut-cli export config.json --layers 7,9,9,7 --to megatron\n"
      "  stagecut-cli export pretrain.sh --cut best --to launch -o balanced.sh\n"
      "  stagecut-cli export my.plan.json --to trace -o step.trace.json");
  const auto choices = std::make_shared<Choices>();
  const Strings kinds = mapped(export_formats(), [](const ExportFormat& format) { return std::string(format.name); });
  CLI::App& app = command->app();
  app.add_option("--to", choices->kind, fmt::format("What to write. [{}]", join(kinds, ", ")))
      ->type_name("KIND")
      ->required();
  app.add_option("-o,--output", choices->output, "The file to write, in place of standard output.")->type_name("FILE");
  return {&app, [=] {
            const ExportFormat format = within("--to", [&] { return find_export_format(choices->kind); });
            if (goes_to_standard_output(choices->output)) choices->output.clear();
            if (choices->output.empty()) command->claim_standard_output("the export");
            const Solution solution = command->solve();
            protect_sources(solution, choices->output);
            for (const Path& opened : {command->opening().path, command->opening().plan}) {
              std::error_code ignored;
              if (std::filesystem::equivalent(choices->output, opened, ignored))
                fail("-o: {} is the plan itself", choices->output);
            }
            const Export exported = export_plan(solution, format, terminal_progress());
            if (!choices->output.empty() && !exported.text.empty()) write_file(choices->output, exported.text);
            const std::vector<Problem> problems = export_problems(solution, exported);
            if (command->wants_json()) {
              print(export_json(format, exported, problems));
            } else {
              if (choices->output.empty()) print(exported.text);
              fmt::print(stderr, "{}{}{}", problems_text(problems), printable(exported.difference),
                         exported.difference.empty() ? "" : "\n");
            }
            return has_errors(problems) ? Status::PlanHasErrors : Status::Fine;
          }};
}

}  // namespace stagecut
