#include "app/cli/command.h"

#include <CLI/CLI.hpp>
#include <unistd.h>

#include <chrono>
#include <mutex>

#include "core/solve/save.h"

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
    // It is cut short, since a line that wraps cannot be rubbed out.
    fmt::print(stderr, "\r\033[K{:.72}…{}", task, fraction > 0 ? fmt::format(" {:.0f}%", 100 * fraction) : "");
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
  if (json_) claim_standard_output("--json");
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
  if (goes_to_standard_output(save_plan_)) {
    print(plan_text(solution, "plan.json"));
  } else {
    save_plan(solution, save_plan_);
  }
  note_unnamed_model(solution, save_plan_);
}

void ModelCommand::print_result(std::string_view text) const {
  goes_to_standard_output(save_plan_) ? fmt::print(stderr, "{}", text) : print(text);
}

void ModelCommand::claim_standard_output(std::string_view what) const {
  if (goes_to_standard_output(save_plan_))
    fail("--save-plan and {} would both write to standard output; name a file for one of them", what);
}

void note_unnamed_model(const Solution& solution, const std::string& file) {
  std::error_code ignored;
  if (solution.model->text.empty() && !solution.model_path.empty() &&
      !std::filesystem::exists(std::filesystem::canonical(solution.model_path, ignored), ignored))
    fmt::print(stderr, "stagecut-cli: the model came from a pipe, so {0} cannot name it; open it as MODEL --plan {0}\n",
               printable(file));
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

bool goes_to_standard_output(const std::string& name) {
  return name == "-" || is_standard_output(name);
}

void check_output_beside_json(const std::string& name, bool json) {
  if (json && goes_to_standard_output(name))
    fail("-o and --json would both write to standard output; name a file for -o");
}

void write_output(const std::string& name, std::string_view text) {
  goes_to_standard_output(name) ? print(text) : write_file(name, text);
}

Status status_of(const Solution& solution) {
  return has_errors(solution.analysis->problems) ? Status::PlanHasErrors : Status::Fine;
}

}  // namespace stagecut
