#include "core/write/accuracy.h"

#include <CLI/CLI.hpp>

#include "app/cli/command.h"
#include "core/picture/draw_accuracy.h"
#include "core/write/svg.h"

namespace stagecut {

Command accuracy_command(CLI::App& program) {
  CLI::App& app =
      *program.add_subcommand("accuracy", "Plans published training runs, and compares with what they measured.");
  const CLI::Option* json = app.add_flag("--json")->description("Prints one JSON object.");
  const CLI::Option* runs = app.add_flag("--runs")->description("Lists every run.");
  const auto output = std::make_shared<std::string>();
  app.add_option("-o,--output", *output, "Draws predicted against measured, as *.svg.")->type_name("FILE");
  app.footer("Examples:\n  stagecut-cli accuracy --runs -o accuracy.svg");
  return {&app, [=] {
            check_output_beside_json(*output, json->count() > 0);
            const std::vector<Replay> replays = replay_all(terminal_progress());
            if (!output->empty())
              write_output(*output, to_svg(draw_accuracy(replays, kLightPalette), "Predicted against measured",
                                           kLightPalette.paper));
            if (!goes_to_standard_output(*output))
              print((json->count() > 0 ? accuracy_json : accuracy_text)(replays, runs->count() > 0));
            return Status::Fine;
          }};
}

}  // namespace stagecut
