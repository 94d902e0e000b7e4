#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "app/plan_arguments.h"

namespace stagecut {

enum class Status : uint8_t { Fine = 0, PlanHasErrors = 1, Unusable = 2 };

/// A subcommand, and what to do if it is the one that was given. That may throw an Error.
struct Command {
  CLI::App* app = nullptr;
  std::function<Status()> run;
};

/// The arguments that every command on a model takes.
class ModelCommand {
 public:
  ModelCommand(CLI::App& program, const std::string& name, const std::string& purpose, const std::string& examples);

  CLI::App& app() const { return app_; }
  bool wants_json() const { return json_; }
  bool wants_plan_saved() const { return !save_plan_.empty(); }

  Opening opening() const;

  /// Opens and solves, with progress on a terminal, and saves the plan if that was asked for.
  Solution solve() const;
  void save_if_asked(const Solution& solution) const;

  /// Prints to standard output, or to standard error if the saved plan has taken that.
  void print_result(std::string_view text) const;
  /// Throws an Error if the saved plan would go to standard output, which `what` is about to use.
  void claim_standard_output(std::string_view what) const;

 private:
  CLI::App& app_;
  PlanArguments arguments_;
  bool json_ = false;
  std::string save_plan_;
};

/// Shows a line of progress on standard error, if that is a terminal and the work takes over a second.
/// The line goes away with the last copy.
Progress terminal_progress();

/// Writes to standard output. Throws an Error if that fails.
void print(std::string_view text);

/// Whether a name that was given for a file to write is `-`, or leads to standard output in another way.
bool goes_to_standard_output(const std::string& name);

/// Throws an Error if `-o` and `--json` would both write to standard output.
void check_output_beside_json(const std::string& name, bool json);

/// Writes what `-o` asks for.
void write_output(const std::string& name, std::string_view text);

/// Says so if `file`, which holds the plan, cannot name its model because that came through a pipe.
void note_unnamed_model(const Solution& solution, const std::string& file);

Status status_of(const Solution& solution);

Command info_command(CLI::App& program);
Command cut_command(CLI::App& program);
Command explain_command(CLI::App& program);
Command program_command(CLI::App& program);
Command report_command(CLI::App& program);
Command export_command(CLI::App& program);
Command schedule_command(CLI::App& program);
Command sweep_command(CLI::App& program);
Command measured_command(CLI::App& program);
Command accuracy_command(CLI::App& program);
Command mark_command(CLI::App& program);

}  // namespace stagecut
