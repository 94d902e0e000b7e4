#include <CLI/CLI.hpp>

#include "app/cli/command.h"
#include "core/base/lists.h"
#include "core/measured/read/read_run.h"
#include "core/measured/run_file.h"
#include "core/picture/draw_run.h"
#include "core/write/results_text.h"
#include "core/write/svg.h"

namespace stagecut {

Command measured_command(CLI::App& program) {
  constexpr double kPictureWidth = 1100;
  CLI::App& app =
      *program.add_subcommand("measured", "Says what a measured run did and what held it back, without a model.");
  const auto names = std::make_shared<Strings>();
  const auto output = std::make_shared<std::string>();
  app.add_option("PATH", *names, "Traces of torch.profiler, timelines or logs, or a folder of them.")
      ->type_name("")
      ->required();
  const CLI::Option* json = app.add_flag("--json")->description("Prints one JSON object, which --measured also takes.");
  app.add_option("-o,--output", *output, "Draws the timeline with its findings, as *.svg.")->type_name("FILE");
  app.footer("Examples:\n  stagecut-cli measured torch_profile/ -o run.svg\n  stagecut-cli measured train.log --json");
  return {&app, [=] {
            check_output_beside_json(*output, json->count() > 0);
            const std::vector<Path> paths = mapped(*names, input_path);
            for (const Path& path : paths) {
              std::error_code ignored;
              if (std::filesystem::equivalent(path, *output, ignored)) fail("-o: {} is a file of the run", *output);
            }
            const MeasuredRun run = read_run(paths, terminal_progress());
            if (!output->empty())
              write_output(*output,
                           to_svg(draw_run(run, kPictureWidth, kLightPalette), "Measured run", kLightPalette.paper));
            if (!goes_to_standard_output(*output)) print(json->count() > 0 ? run_file_text(run) : run_text(run));
            return Status::Fine;
          }};
}

}  // namespace stagecut
