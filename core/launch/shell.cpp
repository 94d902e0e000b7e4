#include <fmt/core.h>

#include "core/base/lists.h"
#include "core/launch/languages.h"
#include "core/shell/trace.h"

// Turns the commands that core/shell finds in a script into settings.

namespace stagecut {
namespace {

using shell::spelling;
using shell::Text;

/// Where a text stands in the script, or no span if it was put together from several places.
Span span_of(const Text& text) {
  for (int at = 0; at < length(text); ++at) {
    if (text[0].origin < 0 || text[at].origin != text[0].origin + at) return {};
  }
  return text.empty() ? Span{} : Span{text.front().origin, text.back().origin + 1};
}

bool is_flag(std::string_view word) {
  return word.size() > 2 && word.starts_with("--");
}

/// Hydra's: model.num_layers=4.
bool is_override(std::string_view word) {
  const std::string_view name = word.substr(0, word.find('='));
  const auto is_part = [](char c) { return shell::is_name_letter(c) || c == '.' || c == '+'; };
  return name.size() < word.size() && contains(name, '.') && std::ranges::all_of(name, is_part);
}

/// A choice among subcommands, as tyro spells it: activation-checkpoint:full.
bool is_subcommand(std::string_view word) {
  return word.find_first_of("-_") < word.find(':') && contains(word, ':') && !word.starts_with('-') &&
         word.find_first_not_of("abcdefghijklmnopqrstuvwxyz-_:") == std::string_view::npos;
}

bool starts_setting(std::string_view word) {
  return is_flag(word) || is_override(word) || is_subcommand(word);
}

bool ends_values(std::string_view word) {
  return starts_setting(word) || (word.starts_with('-') && !parse_real(word));
}

/// The position of the training program, before which flags are the launcher's. 0 if that cannot be told.
int position_of_program(const Strings& words) {
  const auto program = std::ranges::find_if(words, [](const std::string& word) {
    return (word.ends_with(".py") && !is_flag(word)) || word == "torchtitan.train";
  });
  // A file that is some flag's value has the model's flags before it.
  const bool follows_model = std::any_of(words.begin(), program, [](const std::string& word) {
    return is_flag(word) && (word.find("batch") != std::string::npos || word.find("parallel") != std::string::npos);
  });
  if (follows_model || std::none_of(program, words.end(), starts_setting)) return 0;
  return static_cast<int>(program - words.begin());
}

class FlagReader {
 public:
  FlagReader(std::string_view script, const shell::Trace& trace) : trace_(trace) {
    for (int at = 0; at < length(script); ++at) {
      if (script[at] == '\n') line_ends_.push_back(at);
    }
  }

  Settings read(const shell::Command& command) const {
    Settings settings{.line = line_of(command.end - 1), .end = command.end, .assumed_unset = trace_.assumed_unset};
    for (const auto& [name, value] : trace_.slurm) settings.add(outer(kSlurm, name, "#SBATCH --" + name, value));
    for (const auto& [name, value] : command.environment) settings.add(outer(kEnvironment, name, name, value));
    const Strings strays = read_words(command.words, settings);
    if (!strays.empty()) {
      settings.doubts.push_back(
          fmt::format("{} may hold more flags, and was taken to be empty.", listed(strays, 4, "or")));
    }
    if (!trace_.missing_files.empty()) {
      settings.doubts.push_back(fmt::format("It sources {}, which is not beside it, so whatever that sets is left out.",
                                            listed(trace_.missing_files)));
    }
    if (command.is_broken) {
      settings.doubts.emplace_back(
          "A line of flags follows a line that does not end in a backslash. A shell would not pass those flags on, "
          "but they are counted here.");
    }
    return settings;
  }

 private:
  int line_of(int origin) const {
    return origin < 0 ? 0 : 1 + static_cast<int>(std::ranges::lower_bound(line_ends_, origin) - line_ends_.begin());
  }

  /// With each hole as the variable that would fill it.
  std::string shown(const Text& text) const {
    std::string plain;
    for (const shell::Letter& letter : text) {
      const Strings& names = trace_.doubts.names(letter.doubt);
      if (letter.c != shell::kHole) {
        plain += letter.c;
      } else {
        plain += names.size() == 1 ? '$' + names[0] : "$(...)";
      }
    }
    return plain;
  }

  void note_unknowns(const Text& text, Setting& setting) const {
    if (shell::is_certain(text)) return;
    setting.unknowns = trace_.doubts.names_in(text);
    if (setting.unknowns.empty()) setting.unknowns = {setting.name.substr(setting.name.rfind('.') + 1)};
  }

  Setting outer(std::string_view section, const std::string& name, std::string written, const Text& value) const {
    Setting setting{.name = std::string(section) + setting_name(name),
                    .written = std::move(written),
                    .value = SettingValue::of(shown(value)),
                    .line = line_of(span_of(value).begin),
                    .value_span = span_of(value)};
    note_unknowns(value, setting);
    return setting;
  }

  Setting flag(std::string_view section, const Text& name, const std::vector<Text>& values) const {
    const std::string written = shown(name);
    Setting setting{.name = std::string(section) +
                            setting_name(written.substr(std::min(written.find_first_not_of("-+"), written.size()))),
                    .written = written,
                    .value = SettingValue::on(true),
                    .line = line_of(name[0].origin),
                    .name_span = span_of(name)};
    const Strings words = mapped(values, [&](const Text& value) { return shown(value); });
    if (values.size() > 1) setting.value = SettingValue::words(words);
    if (values.size() == 1) {
      setting.value = SettingValue::of(words[0]);
      setting.value_span = span_of(values[0]);
    }
    note_unknowns(shell::joined({name, shell::joined(values, "")}, ""), setting);
    setting.may_be_absent = !shell::is_certain(name);
    return setting;
  }

  /// Adds a command's flags to `settings`, and its other words to their `program`. Returns the unknown words that stand
  /// where a flag could.
  Strings read_words(const std::vector<Text>& words, Settings& settings) const {
    const Strings plain = mapped(words, spelling);
    const int program = position_of_program(plain);
    const auto is_hole = [&](int at) { return plain[at] == std::string{shell::kHole}; };
    Strings strays;
    bool follows_flags = false;
    for (int at = 0; at < length(words); ++at) {
      const bool counts_ranks = at < program && plain[at] == "-np";  // mpirun's
      if (!starts_setting(plain[at]) && !counts_ranks) {
        intern(is_hole(at) && follows_flags ? strays : settings.program, shown(words[at]));
        continue;
      }
      const bool is_launchers = at < program;
      follows_flags = !is_launchers;
      const size_t equals = plain[at].find(is_subcommand(plain[at]) ? ':' : '=');
      const Text name = shell::slice(words[at], 0, equals);
      std::vector<Text> values;
      if (equals != std::string::npos) values.push_back(shell::slice(words[at], equals + 1));
      // Without `=`, a flag takes the words up to the next flag or the program. A launcher's flag takes at most one,
      // and an unknown word after the first value is not taken, since it may hold more flags.
      while (equals == std::string::npos && at + 1 < length(words) && at + 1 != program &&
             !ends_values(plain[at + 1]) && (values.empty() || (!is_launchers && !is_hole(at + 1))))
        values.push_back(words[++at]);
      settings.add(flag(is_launchers ? kLauncher : "", name, values));
    }
    return strays;
  }

  const shell::Trace& trace_;
  std::vector<int> line_ends_;
};

}  // namespace

ReadSettings read_shell(std::string_view text, const std::map<std::string, std::string>& answers, NamedFiles& files) {
  const shell::Trace trace =
      shell::trace_script(text, answers, [&](const std::string& path) { return files.find(path); });
  const FlagReader reader(text, trace);
  return {mapped(trace.commands, [&](const shell::Command& command) { return reader.read(command); }),
          reader.read(trace.unused), trace.used_answers};
}

}  // namespace stagecut
