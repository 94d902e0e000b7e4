#include "app/cli/generate.h"

#include <CLI/CLI.hpp>

#include <map>

#include "app/cli/command.h"
#include "core/base/embedded.h"
#include "core/base/lists.h"
#include "core/options/options.h"

namespace stagecut {
namespace {

std::vector<const CLI::Option*> named_options(const CLI::App& command) {
  return command.get_options([](const CLI::Option* option) { return option->nonpositional(); });
}

Strings spellings(const CLI::Option& option) {
  Strings names = mapped(option.get_snames(), [](const std::string& name) { return '-' + name; });
  append(names, mapped(option.get_lnames(), [](const std::string& name) { return "--" + name; }));
  return names;
}

bool takes_value(const CLI::Option& option) {
  return option.get_items_expected_max() > 0;
}

/// The help of an option with a fixed set of values ends with them: "[adam, sgd]".
std::string choices_of(const CLI::Option& option) {
  const std::string& help = option.get_description();
  if (!help.ends_with(']')) return "";
  const size_t start = help.rfind('[') + 1;
  return replace_all(help.substr(start, help.size() - 1 - start), ",", "");
}

std::string roff(std::string_view text) {
  return "\\&" + replace_all(replace_all(replace_all(text, "\\", "\\e"), "-", "\\-"), "\n", "\n\\&");
}

std::string manual_entry(const CLI::Option& option) {
  const std::string value = option.get_option_text().empty() ? option.get_type_name() : option.get_option_text();
  return fmt::format(".TP\n\\fB{}\\fR \\fI{}\\fR\n{}\n", roff(join(spellings(option), ", ")),
                     takes_value(option) ? roff(value) : "", roff(option.get_description()));
}

std::string man_page(const CLI::App& program) {
  std::string commands;
  std::map<std::string, std::string> groups;
  for (const CLI::App* command : program.get_subcommands({})) {
    const bool on_model = command->get_option_no_throw("MODEL") != nullptr;
    commands +=
        fmt::format(".SS {}{}\n{}\n", command->get_name(), on_model ? " MODEL" : "", roff(command->get_description()));
    for (const CLI::Option* option : named_options(*command)) {
      if (option == command->get_help_ptr()) continue;
      if (option->get_group() == "Options") commands += manual_entry(*option);
      if (option->get_group() != "Options" && command->get_name() == "cut")
        groups[option->get_group()] += manual_entry(*option);
    }
    commands += fmt::format(".PP\n.nf\n{}\n.fi\n", roff(command->get_footer()));
  }
  Strings titles;
  for (const Option& option : plan_options()) intern(titles, option.group);
  return fmt::format(
      R"(.TH STAGECUT 1 "" "Stagecut {}" "User Commands"
.SH NAME
stagecut, stagecut\-cli \- inspect pipeline\-parallel training plans
.SH SYNOPSIS
\fBstagecut\fR [\fIMODEL\fR] [\fIPLAN OPTION\fR]...
.br
\fBstagecut\-cli\fR \fICOMMAND\fR [\fIMODEL\fR] [\fIOPTION\fR]...
.SH DESCRIPTION
Stagecut shows which operator of a model runs on which pipeline stage, how each is sharded, and what that does to time,
memory and traffic. \fBstagecut\fR opens the window, and \fBstagecut\-cli\fR needs no display.
.PP
\fIMODEL\fR is {}
.SH COMMANDS
{}.SH PLAN OPTIONS
The window and every command on a model take these. Defaults are in parentheses.
{}.SH EXIT STATUS
0 if all is fine, warnings included; 1 if the plan has errors; 2 if the file or the options could not be used.
.SH FILES
Under the installation's prefix, \fIshare/doc/stagecut\fR has the manual, and \fIshare/stagecut\fR has samples, hardware
presets and JSON schemas.
)",
      version(), roff(program.get_subcommand("cut")->get_option("MODEL")->get_description()), commands,
      join(mapped(titles, [&](const std::string& title) { return fmt::format(".SS {}\n{}", title, groups[title]); }),
           ""));
}

std::string bash_completion(const CLI::App& program) {
  Strings commands;
  std::string options;
  std::map<std::string, std::string> values;
  for (const CLI::App* command : program.get_subcommands({})) {
    Strings names;
    for (const CLI::Option* option : named_options(*command)) {
      append(names, spellings(*option));
      if (const std::string choices = choices_of(*option); !choices.empty())
        values[option->get_name()] = fmt::format("    {}) words='{}' ;;\n", option->get_name(), choices);
    }
    commands.push_back(command->get_name());
    options += fmt::format("      {}) words='{}' ;;\n", command->get_name(), join(names, " "));
  }
  return fmt::format(R"(# Bash completion for stagecut and stagecut-cli. Where no word matches, file names are offered.
_stagecut() {{
  local word=$2 before=$3 command=${{COMP_WORDS[1]}} words=
  [[ $1 == *-cli ]] || command=window
  if [[ $command != window && $COMP_CWORD == 1 ]]; then
    words='{} --help --version'
  elif [[ $word == -* ]]; then
    case $command in
      window) words='--help --version --plan {}' ;;
{}    esac
  fi
  case $before in
{}  esac
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
}}
complete -o default -F _stagecut stagecut stagecut-cli
)",
                     join(commands, " "),
                     join(mapped(plan_options(), [](const Option& option) { return "--" + option.name; }), " "),
                     options, join(mapped(values, [](const auto& entry) { return entry.second; }), ""));
}

}  // namespace

void add_generate_option(CLI::App& program) {
  const auto generate = [&program](const std::string& kind) {
    print(kind == "man" ? man_page(program) : bash_completion(program));
    throw CLI::Success();
  };
  program.add_option_function<std::string>("--generate", generate, "Prints the man page or the bash completion.")
      ->check(CLI::IsMember({"man", "bash"}))
      ->option_text("man|bash");
}

}  // namespace stagecut
