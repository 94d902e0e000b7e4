#include "core/write/report.h"

#include <CLI/CLI.hpp>

#include "app/cli/command.h"
#include "core/solve/overwrite.h"
#include "core/write/results_json.h"
#include "core/write/results_text.h"

namespace stagecut {

Command report_command(CLI::App& program) {
  struct Choices {
    std::string output;
    std::string expand;
    std::string baseline;
    std::string only;
  };
  const auto command =
      std::make_shared<ModelCommand>(program, "report", "Writes the plan as one SVG.",
                                     "  stagecut-cli report model.onnx --stages 8 -o report.svg\n"
                                     "  stagecut-cli report my.plan.json --only timeline -o timeline.svg");
  const auto choices = std::make_shared<Choices>();
  CLI::App& app = command->app();
  app.add_option("-o,--output", choices->output, "The file to write, or - for standard output.")
      ->type_name("FILE.svg")
      ->required();
  app.add_option("--expand", choices->expand, "Opens every layer.")->check(CLI::IsMember({"all"}))->option_text("all");
  app.add_option("--baseline", choices->baseline, "A plan to compare with.")->type_name("FILE");
  app.add_option("--only", choices->only, "One view alone. [map, graph, stages, timeline, memory, slices]")
      ->type_name("VIEW");
  return {
      &app, [=] {
        ReportOptions options{.expand_all = !choices->expand.empty(), .destination = choices->output};
        const std::string suffix = lower(options.destination.extension().string());
        if (suffix == ".pdf" || suffix == ".png" || suffix == ".json")
          fail("-o: the report is an SVG, so it cannot be {}; the window exports PNG and PDF, and --save-plan the plan",
               choices->output);
        if (!choices->only.empty()) options.only = within("--only", [&] { return parse_report_view(choices->only); });
        if (!choices->baseline.empty()) options.baseline = open_solution({choices->baseline});
        check_output_beside_json(choices->output, command->wants_json());
        if (goes_to_standard_output(choices->output)) command->claim_standard_output("-o");
        const Solution solution = command->solve();
        protect_sources(solution, options.destination);
        const Opening opening = command->opening();
        try {
          if (!options.baseline) options.baseline = open_carried_baseline(opening.path);
        } catch (const ModelMissing& missing) {
          fmt::print(stderr, "note: the baseline is left out. {}\n", printable(missing.what()));
        }
        options.freshly_solved = opening.plan.empty() && opening.path == solution.model_path;
        if (report_has_graph(solution, options)) {
          options.scene = report_scene(solution, options.expand_all);
          if (options.scene->makeshift) fmt::print(stderr, "note: {}\n", kMakeshiftNote);
        }
        write_output(choices->output, report_svg(solution, options));
        if (choices->only.empty()) note_unnamed_model(solution, choices->output);
        if (goes_to_standard_output(choices->output)) {
          fmt::print(stderr, "{}", problems_text(solution.analysis->problems));
        } else if (command->wants_json()) {
          print(cut_json(solution, {}));
        } else {
          fmt::print(stderr, "Wrote {}\n{}", printable(choices->output), problems_text(solution.analysis->problems));
        }
        return status_of(solution);
      }};
}

}  // namespace stagecut
