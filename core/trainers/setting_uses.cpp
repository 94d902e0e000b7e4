#include "core/trainers/setting_uses.h"

#include "core/base/lists.h"
#include "core/shell/text.h"
#include "core/trainers/find_launch.h"

namespace stagecut {
namespace {

bool names_a_secret(std::string_view name) {
  return matches_any("*api_key *wandb_key *access_key* *hf_token *hub_token *auth_token *secret* *password*", name);
}

SettingUse use_of(const Setting& setting, SettingUse::Kind kind, std::string_view reason = "") {
  constexpr size_t kLongestValue = 200;
  const bool is_bare = setting.value == SettingValue::on(true) && setting.written.starts_with("--");
  std::string value = is_bare ? "" : setting.value.shown();
  if (value.size() > kLongestValue) value = value.substr(0, kLongestValue) + "…";
  if (names_a_secret(setting.name)) value = "(not shown)";
  return {kind, printable(setting.title()), printable(value), setting.line, std::string(reason)};
}

SettingUse use_of_unread(const Setting& setting, const std::string& meant, const LaunchForm& form) {
  using enum SettingUse::Kind;
  const SettingValue& value = setting.value;
  for (const auto& [names, reason, usual] : form.unmodelled) {
    if (!is_among(setting, names)) continue;
    const bool does_no_harm =
        usual.empty() ? value.is_off() : value.is_null() || matches_any(usual, lower(value.shown()));
    return does_no_harm ? use_of(setting, Harmless) : use_of(setting, NotModelled, reason);
  }
  if (!meant.empty()) return use_of(setting, Unknown, fmt::format("is it meant for {}?", meant));
  return use_of(setting, value.is_off() || is_harmless(setting, form) ? Harmless : Unknown);
}

}  // namespace

std::string_view name_of(SettingUse::Kind kind) {
  return std::array{"not modelled", "unknown", "understood", "harmless"}[static_cast<int>(kind)];
}

std::vector<SettingUse> setting_uses(const SettingsReader& in, const LaunchForm& form) {
  using enum SettingUse::Kind;
  const std::vector<Setting>& all = in.settings().all;
  std::vector<SettingUse> uses;
  std::set<int> cautioned;
  for (const auto& [at, name, reason] : in.cautions()) {
    cautioned.insert(at);
    uses.push_back(at < 0 ? SettingUse{NotModelled, name, "(left out)", 0, reason}
                          : use_of(all[at], NotModelled, reason));
  }
  for (int at = 0; at < length(all); ++at) {
    if (cautioned.contains(at)) continue;
    if (in.was_read(at)) {
      uses.push_back(use_of(all[at], Understood));
    } else if (!all[at].is_outer()) {
      uses.push_back(use_of_unread(all[at], in.meant_by(at), form));
    }
  }
  std::ranges::stable_sort(uses, {}, &SettingUse::kind);
  return uses;
}

std::vector<Strings> setting_rows(const std::vector<SettingUse>& uses) {
  constexpr size_t kLongestValue = 24;
  std::vector<Strings> rows = {{"use", "line", "setting", "value", "effect"}};
  for (const SettingUse& use : uses) {
    const std::string value =
        use.value.size() > kLongestValue ? printable(use.value.substr(0, kLongestValue)) + "…" : use.value;
    rows.push_back(
        {std::string(name_of(use.kind)), use.line > 0 ? std::to_string(use.line) : "", use.name, value, use.reason});
  }
  return rows;
}

Strings secrets_in(std::string_view text) {
  constexpr size_t kShortestSecret = 16;
  constexpr size_t kMostNames = 16;
  const auto is_part = [](char c) { return shell::is_name_letter(c) || c == '-'; };
  Strings names;
  for (const std::string_view line : split(text, '\n')) {
    std::string_view name;
    for (std::string_view rest = line; !rest.empty();) {
      const std::string_view word = rest.substr(0, std::ranges::find_if_not(rest, is_part) - rest.begin());
      rest.remove_prefix(std::max<size_t>(word.size(), 1));
      if (word.empty()) continue;
      const bool is_random = word.size() >= kShortestSecret && std::ranges::any_of(word, is_digit);
      if (is_random && names_a_secret(setting_name(name)) && names.size() < kMostNames)
        intern(names, std::string(name));
      name = word;
    }
  }
  return names;
}

}  // namespace stagecut
