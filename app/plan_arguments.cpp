#include "app/plan_arguments.h"

#include <CLI/CLI.hpp>

#include "core/base/embedded.h"
#include "core/base/lists.h"
#include "core/options/options.h"

namespace stagecut {
namespace {

/// Names the first word that nothing took, and what it may have been meant as.
std::string unexpected_word(const CLI::App& app) {
  const CLI::App& command = app.get_subcommands().empty() ? app : *app.get_subcommands().front();
  const std::string word = app.remaining(true).front();
  const std::string name = word.substr(0, word.find('='));
  Strings known = mapped(command.get_options(), [](const CLI::Option* option) { return option->get_name(); });
  append(known, mapped(command.get_subcommands({}), [](const CLI::App* each) { return each->get_name(); }));
  const bool wants_command = !command.get_subcommands({}).empty();
  return fmt::format("'{}' is not {}{}", name,
                     name.starts_with('-') ? "an option here" : (wants_command ? "a command" : "expected here"),
                     did_you_mean(name, known));
}

}  // namespace

PlanArguments::PlanArguments(CLI::App& app) {
  app.add_option("MODEL", model_,
                 "config.json, .pt2, ONNX, MindIR, a graph file, a profile, a launch, a plan or a report.")
      ->type_name("");
  app.add_option("--plan", plan_, "A saved plan to start from. Options override it.")->type_name("FILE");
  app.add_option("--launch", launch_, "A trainer's script, log or configuration to start from. Options override it.")
      ->type_name("FILE");
  app.add_option("--set", answers_, "A value that the launch takes from outside, such as a variable or $1.")
      ->allow_extra_args(false)
      ->option_text("NAME=VALUE");
  app.add_option("--launch-command", command_, "Which of the launch's training commands to open, from 1.")
      ->check(CLI::PositiveNumber)
      ->option_text("N");
  for (const Option& option : plan_options()) {
    const std::string name = option.name;
    if (option.kind == OptionKind::Flag) {
      app.add_flag_function(
             "--" + name, [this, name](int64_t count) { values_[name] = {count > 0 ? "true" : "false"}; }, option.help)
          ->group(option.group);
      continue;
    }
    const std::string choices = option.choices.empty() ? "" : fmt::format(" [{}]", join(option.choices, ", "));
    app.add_option_function<Strings>(
           "--" + name, [this, name](const Strings& values) { values_[name] = values; }, option.help + choices)
        ->allow_extra_args(false)
        ->type_name(option.placeholder)
        ->option_text(option.placeholder)
        ->group(option.group);
  }
}

std::set<std::string> PlanArguments::given() const {
  std::set<std::string> names;
  for (const auto& [name, values] : values_) names.insert(name);
  return names;
}

Opening PlanArguments::opening() const {
  const auto set_all = [values = values_](Request& request) {
    // A saved plan's labels that were its cut give way to a new cut. Those that were locks stay.
    const bool labels_were_the_cut = !request.cut.kind && request.cut.layers.empty();
    if (labels_were_the_cut && (values.contains("cut") || values.contains("layers"))) request.cut.labels.clear();
    for (const auto& [name, list] : values) {
      if (name == "measured") continue;
      const bool names_a_file = find_option(name).kind == OptionKind::File;
      for (const std::string& value : list)
        set_option(request, name, names_a_file ? input_path(value).string() : value);
    }
  };
  check_rivals(given());
  LaunchChoice launch{.path = input_path(launch_), .command = command_};
  for (const std::string& answer : answers_) {
    const size_t equals = answer.find('=');
    if (equals == 0 || equals == std::string::npos) fail("--set: '{}' is not of the form NAME=VALUE", answer);
    const size_t start = answer.starts_with('$') ? 1 : 0;
    launch.answers[answer.substr(start, equals - start)] = answer.substr(equals + 1);
  }
  const Strings measured = values_.contains("measured") ? values_.at("measured") : Strings();
  return {.path = input_path(model_),
          .plan = input_path(plan_),
          .options = set_all,
          .given = given(),
          .launch = std::move(launch),
          .measured = mapped(measured, input_path)};
}

Path input_path(const std::string& name) {
  return name == "-" ? "/dev/stdin" : name;
}

std::optional<int> parse_arguments(CLI::App& app, int argc, const char* const* argv) {
  constexpr int kUnusable = 2;
  app.set_version_flag("--version", fmt::format("Stagecut {}", version()));
  try {
    app.parse(argc, argv);
    return std::nullopt;
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    fmt::print(stderr, "{}: {}\n", app.get_name(),
               printable(app.remaining(true).empty() ? error.what() : unexpected_word(app)));
    return kUnusable;
  }
}

}  // namespace stagecut
