#include <CLI/CLI.hpp>

#include <csignal>

#include "app/cli/command.h"
#include "app/cli/generate.h"

int main(int argc, char** argv) {
  using namespace stagecut;
  CLI::App program("Inspects pipeline-parallel training plans.", "stagecut-cli");
  program.require_subcommand(1);
  program.footer(
      "Examples:\n"
      "  stagecut-cli cut model.onnx --stages 8\n"
      "  stagecut-cli report config.json --layers 7,9,9,7 -o report.svg\n"
      "  stagecut-cli cut --help\n\n"
      "Exit status: 0 fine; 1 the plan has errors; 2 the file or the options could not be used.");
  const std::vector commands = {
      info_command(program),     cut_command(program),      explain_command(program),  program_command(program),
      report_command(program),   export_command(program),   schedule_command(program), sweep_command(program),
      measured_command(program), accuracy_command(program), mark_command(program),
  };
  add_generate_option(program);
  if (argc == 1) {
    fmt::print(stderr, "{}", program.help());
    return static_cast<int>(Status::Unusable);
  }
  std::signal(SIGXFSZ, SIG_IGN);  // past a limit on file size, writing then fails as on a full disk
  try {
    if (const auto status = parse_arguments(program, argc, argv)) return *status;
    return static_cast<int>(
        std::ranges::find_if(commands, [](const Command& command) { return command.app->parsed(); })->run());
  } catch (const Error& error) {
    fmt::print(stderr, "stagecut-cli: {}\n", printable(error.what()));
  } catch (const std::bad_alloc&) {
    fmt::print(stderr, "stagecut-cli: this machine has too little memory for the model\n");
  }
  return static_cast<int>(Status::Unusable);
}
