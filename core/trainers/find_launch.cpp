#include "core/trainers/find_launch.h"

#include "core/base/error.h"
#include "core/base/lists.h"
#include "core/trainers/table.h"

namespace stagecut {
namespace {

std::optional<FoundLaunch> recognised(const Settings& settings, int position) {
  for (const TrainerDef& trainer : trainers()) {
    for (const LaunchForm& form : trainer.launch_forms) {
      if (form.recognises(settings)) return FoundLaunch{&trainer, &form, settings, position};
    }
  }
  return std::nullopt;
}

/// Puts the settings of the file that a launch starts from before its own, without line numbers.
void add_base_file(FoundLaunch& launch, NamedFiles& files) {
  const auto path = launch.form->base_file != nullptr ? launch.form->base_file(launch.settings) : std::nullopt;
  if (!path) return;
  const std::optional<std::string> text = files.find(*path);
  if (!text) {
    launch.settings.doubts.push_back(fmt::format(
        "It starts from {}, which is not beside it, so whatever it does not set itself is taken to be the default.",
        printable(*path)));
    return;
  }
  const ReadSettings base = within(*path, [&] { return read_settings(*text, language_of(*text), {}, files); });
  if (base.commands.size() != 1) fail("{}: it is no file of settings", printable(*path));
  std::vector<Setting>& all = launch.settings.all;
  all.insert(all.begin(), base.commands[0].all.begin(), base.commands[0].all.end());
  for (Setting& setting : std::span(all).first(base.commands[0].all.size())) setting.line = 0;
}

/// Each setting that may matter, as it would be typed.
std::set<std::string> statements_of(const FoundLaunch& launch) {
  std::set<std::string> statements;
  for (const Setting& setting : launch.settings.all) {
    const bool is_size = setting.name.starts_with(kLauncher) && is_among(setting, "n*node* ntasks* num_*");
    if (!is_size && (setting.is_outer() || is_harmless(setting, *launch.form))) continue;
    const bool is_bare = setting.value == SettingValue::on(true);
    statements.insert(is_bare ? setting.title() : setting.title() + ' ' + setting.value.shown());
  }
  return statements;
}

}  // namespace

SettingsReader FoundLaunch::reader(const std::map<std::string, std::string>& answers) const {
  SettingsReader in(settings, answers);
  if (form->prepare != nullptr) form->prepare(in);
  return in;
}

std::vector<FoundLaunch> find_launches(const ReadSettings& read, NamedFiles& files) {
  std::vector<FoundLaunch> launches;
  std::set<std::set<std::string>> seen;
  for (int position = 0; position < length(read.commands); ++position) {
    auto launch = recognised(read.commands[position], position);
    if (!launch) continue;
    add_base_file(*launch, files);
    if (seen.insert(statements_of(*launch)).second) launches.push_back(*std::move(launch));
  }
  if (auto fragment = recognised(read.unused, -1); fragment && launches.empty())
    launches.push_back(*std::move(fragment));
  return launches;
}

Strings launch_titles(const std::vector<FoundLaunch>& launches) {
  constexpr size_t kMostShown = 5;
  const auto statements = mapped(launches, statements_of);
  return mapped(indices(length(launches)), [&](int at) {
    const Settings& settings = launches[at].settings;
    const auto script =
        std::ranges::find_if(settings.program, [](const std::string& word) { return word.ends_with(".py"); });
    Strings words;
    if (script != settings.program.end()) words.push_back(Path(*script).filename().string());
    for (const std::string& statement : statements[at]) {
      const auto has_it = [&](const std::set<std::string>& other) { return other.contains(statement); };
      if (words.size() <= kMostShown && !std::ranges::all_of(statements, has_it)) words.push_back(statement);
    }
    if (settings.line > 0) words.insert(words.begin(), fmt::format("line {}:", settings.line));
    return printable(join(words, " "));
  });
}

bool is_among(const Setting& setting, std::string_view patterns) {
  const size_t dot = setting.name.rfind('.');
  return matches_any(patterns, setting.name) ||
         (dot != std::string::npos && matches_any(patterns, std::string_view(setting.name).substr(dot + 1)));
}

bool mentions(const Settings& settings, std::string_view patterns) {
  return std::ranges::any_of(
      settings.all, [&](const Setting& setting) { return !setting.is_outer() && is_among(setting, patterns); });
}

bool is_harmless(const Setting& setting, const LaunchForm& form) {
  const auto is_it = [&](const Unmodelled& entry) { return is_among(setting, entry.names); };
  return std::ranges::none_of(form.unmodelled, is_it) &&
         std::ranges::any_of(form.harmless, [&](std::string_view patterns) { return is_among(setting, patterns); });
}

}  // namespace stagecut
