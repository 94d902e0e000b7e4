#include "core/launch/settings_reader.h"

#include <cmath>
#include <utility>

#include "core/base/error.h"
#include "core/base/limits.h"
#include "core/base/lists.h"

namespace stagecut {
namespace {

constexpr int kLargestSetting = 1 << 30;

bool ends_in(std::string_view name, std::string_view ending) {
  return name.size() > ending.size() && name.ends_with(ending) && name[name.size() - ending.size() - 1] == '.';
}

auto depth_of(const std::string& name) {
  return std::ranges::count(name, '.');
}

}  // namespace

SettingsReader::SettingsReader(Settings settings, const std::map<std::string, std::string>& answers)
    : settings_(std::move(settings)),
      names_(mapped(settings_.all, [](const Setting& setting) { return setting.name; })),
      inverted_(names_.size()),
      answers_(answers) {}

void SettingsReader::respell(std::string_view from, std::string_view to, bool inverted) {
  for (const int at : matching(from)) {
    std::string& name = names_[at];
    name = name.substr(0, name.rfind('.') + 1).append(to);
    inverted_[at] = inverted;
  }
}

std::vector<int> SettingsReader::matching(std::string_view names) const {
  const std::vector<std::string_view> spellings = split(names, ' ');
  std::vector<int> found;
  for (int at = 0; at < length(names_); ++at) {
    const auto is_it = [&](std::string_view name) {
      return names_[at] == name || (ends_in(names_[at], name) && !settings_.all[at].is_outer());
    };
    if (std::ranges::any_of(spellings, is_it)) found.push_back(at);
  }
  return found;
}

int SettingsReader::best(std::string_view names) const {
  const std::vector<int> found = matching(names);
  const auto rank = [&](int at) { return std::tuple(settings_.all[at].value.is_null(), depth_of(names_[at]), -at); };
  return found.empty() ? -1 : std::ranges::min(found, {}, rank);
}

const Setting* SettingsReader::peek(std::string_view names) const {
  const int at = best(names);
  return at < 0 || settings_.all[at].value.is_null() ? nullptr : &settings_.all[at];
}

/// The same name twice is no contradiction: the last of a script's flags wins, and so does an override of a file.
void SettingsReader::note_contradiction(int used, int other) {
  const Setting& winner = settings_.all[used];
  const Setting& loser = settings_.all[other];
  if (loser.name == winner.name || loser.value.is_null() || !loser.unknowns.empty() || !winner.unknowns.empty()) return;
  const bool are_switches =
      winner.value.kind == SettingValue::Kind::Switch || loser.value.kind == SettingValue::Kind::Switch;
  const bool agree = are_switches
                         ? (winner.value.is_off() != inverted_[used]) == (loser.value.is_off() != inverted_[other])
                         : lower(winner.value.shown()) == lower(loser.value.shown());
  constexpr size_t kMostDoubts = 32;
  if (agree || settings_.doubts.size() >= kMostDoubts) return;
  const auto stated = [](const Setting& setting) {
    const std::string place = setting.line > 0 ? fmt::format(" on line {}", setting.line) : "";
    return printable(fmt::format("{} {}{}", setting.title(), setting.value.shown(), place));
  };
  intern(settings_.doubts, fmt::format("The launch's {} is used, and its {} is not.", stated(winner), stated(loser)));
}

std::string SettingsReader::meant_by(int setting) const {
  const std::string& whole = names_[setting];
  for (const std::string& name : missed_) {
    std::string_view ending = whole;  // with as many sections as that name
    for (auto extra = depth_of(whole) - depth_of(name); extra > 0; --extra) ending.remove_prefix(ending.find('.') + 1);
    if (is_misspelling(ending, name)) return name;
  }
  return "";
}

std::optional<SettingValue> SettingsReader::answer_for(std::string_view names, const Setting* setting) {
  for (const auto& [name, answer] : answers_) {
    const std::string asked = setting_name(name);
    const bool is_its_own = setting != nullptr && (setting->name == asked || ends_in(setting->name, asked));
    if (!is_its_own && !contains(split(names, ' '), asked)) continue;
    used_answers_.insert(name);
    return SettingValue::of(answer);
  }
  return std::nullopt;
}

std::optional<SettingValue> SettingsReader::value(std::string_view names) {
  const int at = best(names);
  for (const int other : matching(names)) {
    // The same key further down is another setting, unless it says the same.
    const SettingValue& said = settings_.all[other].value;
    if (depth_of(names_[other]) <= depth_of(names_[at]) || said == settings_.all[at].value) read_.insert(other);
    if (depth_of(names_[other]) == depth_of(names_[at])) note_contradiction(at, other);
  }
  if (at < 0) {
    for (const std::string_view name : split(names, ' ')) missed_.emplace(name);
  }
  const Setting* setting = peek(names);
  if (setting != nullptr && setting->unknowns.empty()) return setting->value;
  if (auto answer = answer_for(names, setting)) return answer;
  if (setting == nullptr) {
    const auto usual = defaults_.find(split(names, ' ')[0]);
    return usual == defaults_.end() ? std::nullopt : std::optional(SettingValue::of(usual->second));
  }
  for (const std::string& name : setting->unknowns) ask_for(name);
  return std::nullopt;
}

std::optional<std::string> SettingsReader::text(std::string_view names) {
  const auto found = value(names);
  if (!found) return std::nullopt;
  if (found->kind == SettingValue::Kind::List && found->items.size() != 1) reject(names, "must be one value");
  return found->as_words()[0];
}

std::string SettingsReader::word(std::string_view names, std::string_view otherwise) {
  const std::string whole = lower(text(names).value_or(std::string(otherwise)));
  return whole.substr(whole.rfind('.') + 1);
}

std::string SettingsReader::choice(std::string_view names, std::string_view patterns, std::string_view otherwise) {
  std::string given = word(names, otherwise);
  if (given == otherwise || matches_any(lower(patterns), given)) return given;
  if (given != "none" && given != "null") {
    const Strings known =
        mapped(split(patterns, ' '), [](std::string_view pattern) { return replace_all(pattern, "*", ""); });
    caution(names, fmt::format("that is none of {}, so it is left out of this plan, and the trainer may refuse it",
                               listed(known, length(known))));
  }
  return std::string(otherwise);
}

std::optional<int> SettingsReader::integer(std::string_view names, int least, int most) {
  const auto written = text(names);
  if (!written || lower(*written) == "none" || *written == "null") return std::nullopt;
  const auto number = parse_real(replace_all(*written, "_", ""));
  if (!number || *number < least || *number > most || *number != std::floor(*number))
    reject(names, fmt::format("must be a whole number from {} to {}", least, most));
  return static_cast<int>(*number);
}

std::optional<int> SettingsReader::size(std::string_view names) {
  return integer(names, 1, kLargestSetting);
}

std::optional<double> SettingsReader::real(std::string_view names) {
  const auto written = text(names);
  if (written && !parse_real(*written)) reject(names, "must be a number");
  return written ? parse_real(*written) : std::nullopt;
}

std::optional<bool> SettingsReader::flag(std::string_view names) {
  const int at = best(names);
  const bool is_inverted = peek(names) != nullptr && inverted_[at];
  if (at >= 0 && switches_are_bare_ && !settings_.all[at].may_be_absent && !settings_.all[at].unknowns.empty()) {
    const Setting& setting = settings_.all[at];
    read_.insert(at);
    assume(fmt::format("{} may hold more flags, and was taken to be empty.", setting.value.shown()));
    return !is_inverted;
  }
  const auto written = text(names);
  if (!written) return std::nullopt;
  if (at >= 0 && switches_are_bare_ && settings_.all[at].written.starts_with("--") &&
      settings_.all[at].value.kind == SettingValue::Kind::Text)
    switches_with_values_.insert(at);
  const bool is_true = matches_any("true 1 yes on", lower(*written));
  if (!is_true && !matches_any("false 0 no off", lower(*written))) reject(names, "must be true or false");
  return is_true != is_inverted;
}

void SettingsReader::reject(std::string_view names, std::string_view reason) const {
  const Setting* setting = peek(names);
  if (setting == nullptr) fail("{} {}", split(names, ' ')[0], reason);
  if (setting->value.text == " ")
    fail("line {}: a blank stands after the backslash that should continue the line", setting->line);
  const bool is_bare = setting->value.kind == SettingValue::Kind::Switch && setting->written.starts_with("--");
  fail("{}{} {}, but it {}", setting->line > 0 ? fmt::format("line {}: ", setting->line) : "",
       printable(setting->title()), reason,
       is_bare ? "has no value" : fmt::format("is '{}'", printable(setting->value.shown())));
}

void SettingsReader::caution(std::string_view names, std::string reason) {
  const int at = best(names);
  std::string name(split(names, ' ')[0]);
  read_.insert(at);
  if (std::ranges::find(cautions_, name, &Caution::name) == cautions_.end())
    cautions_.push_back({at, std::move(name), std::move(reason)});
}

void SettingsReader::assume(std::string sentence) {
  if (!contains(assumptions_, sentence)) assumptions_.push_back(std::move(sentence));
}

void SettingsReader::ask_for(const std::string& name) {
  intern(unknowns_, name);
}

Strings SettingsReader::take_unknowns() {
  return std::exchange(unknowns_, {});
}

std::vector<int> whole_numbers(const Strings& words, std::string_view setting) {
  if (length(words) > limits::kPieces + 1)
    fail("{} has more entries than the {} pieces that there can be", setting, limits::kPieces);
  return mapped(words, [&](const std::string& word) {
    const auto number = parse_integer(word);
    if (!number || *number < -limits::kNodes || *number > limits::kNodes)
      fail("{} must hold plain numbers of layers, not '{}'", setting, printable(word));
    return static_cast<int>(*number);
  });
}

}  // namespace stagecut
