#include "app/cli/command.h"

#include <CLI/CLI.hpp>
#include <unistd.h>

#include <chrono>
#include <mutex>

namespace stagecut {
namespace {

class ProgressLine {
 public:
  ProgressLine() = default;
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;

  ~ProgressLine() {
    if (shown_) std::fputs("\r\033[K", stderr);
  }

  void show(std::string_view task, double fraction) {
    const std::scoped_lock lock(mutex_);
    if (Clock::now() < next_) return;
    fmt::print(stderr, "\r\033[K{}… {:.0f}%", task, 100 * fraction);
    shown_ = true;
    next_ = Clock::now() + std::chrono::milliseconds(100);
  }

 private:
  using Clock = std::chrono::steady_clock;

  std::mutex mutex_;
  Clock::time_point next_ = Clock::now() + std::chrono::seconds(1);
  bool shown_ = false;
};

}  // namespace

ModelCommand::ModelCommand(CLI::App& program, const std::string& name, const std::string& purpose,
                           const std::string& examples)
    : app_(*program.add_subcommand(name, purpose)), arguments_(app_) {
  app_.add_flag("--json", json_, "Prints one JSON object.");
  app_.add_option("--save-plan", save_plan_, "Saves the plan, as *.plan.json.")->type_name("FILE");
  app_.footer("Examples:\n" + examples);
}

Opening ModelCommand::opening() const {
  Opening opening = arguments_.opening();
  if (opening.path.empty()) opening.path = std::exchange(opening.plan, {});
  if (opening.is_empty()) fail("{} needs a MODEL; see 'stagecut-cli {} --help'", app_.get_name(), app_.get_name());
  return opening;
}

Solution ModelCommand::solve() const {
  Solution solution = open_solution(opening(), terminal_progress());
  save_if_asked(solution);
  return solution;
}

void ModelCommand::save_if_asked(const Solution& solution) const {
  if (save_plan_.empty()) return;
  save_plan_ == kStandardOutput ? print(plan_text(solution, "plan.json")) : save_plan(solution, save_plan_);
  std::error_code ignored;
  if (solution.model->text.empty() && !solution.model_path.empty() &&
      !std::filesystem::exists(std::filesystem::canonical(solution.model_path, ignored), ignored))
    fmt::print(stderr, "stagecut-cli: the model came from a pipe, so {} cannot name it; open it as MODEL --plan {}\n",
               save_plan_, save_plan_);
}

Progress terminal_progress() {
  if (isatty(STDERR_FILENO) == 0) return {};
  return {.listener = [line = std::make_shared<ProgressLine>()](std::string_view task, double fraction) {
    line->show(task, fraction);
  }};
}

void print(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0)
    fail("standard output cannot be written");
}

void write_output(const std::string& name, std::string_view text) {
  name == kStandardOutput ? print(text) : write_file(name, text);
}

Status status_of(const Solution& solution) {
  return has_errors(solution.analysis->problems) ? Status::PlanHasErrors : Status::Fine;
}

}  // namespace stagecut
