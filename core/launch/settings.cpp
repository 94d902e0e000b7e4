#include "core/launch/settings.h"

#include <map>
#include <ranges>

#include "core/base/error.h"
#include "core/base/limits.h"
#include "core/base/lists.h"

namespace stagecut {

SettingValue SettingValue::words(const Strings& words) {
  return list(mapped(words, of));
}

SettingValue SettingValue::numbers(const std::vector<int>& numbers) {
  return list(mapped(numbers, number));
}

bool SettingValue::is_off() const {
  if (kind == Kind::List) return items.empty();
  return text.empty() || lower(text) == "false" || lower(text) == "none" || parse_real(text) == 0.0;
}

std::string SettingValue::shown() const {
  if (kind != Kind::List) return is_null() ? "none" : text;
  return '[' + join(as_words(), ", ") + ']';
}

Strings SettingValue::as_words() const {
  if (kind != Kind::List) return is_null() ? Strings() : Strings{text};
  return mapped(items, [](const SettingValue& item) { return item.shown(); });
}

std::vector<Strings> SettingValue::as_rows() const {
  if (is_null()) return {};
  if (items.empty() || items[0].kind != Kind::List) return {as_words()};
  return mapped(items, [](const SettingValue& item) { return item.as_words(); });
}

bool Setting::is_outer() const {
  return name.starts_with(kEnvironment) || name.starts_with(kLauncher) || name.starts_with(kSlurm);
}

std::string Setting::title() const {
  return written.starts_with("--") || is_outer() ? written : name;
}

const Setting* Settings::find(std::string_view name) const {
  for (const Setting& setting : all | std::views::reverse) {
    if (setting.name == name) return &setting;
  }
  return nullptr;
}

bool Settings::runs(std::string_view pattern) const {
  return std::ranges::any_of(program, [&](const std::string& word) { return matches_any(pattern, word); });
}

void Settings::add(Setting setting) {
  if (length(all) >= limits::kSettings) fail("it has more than {} settings", limits::kSettings);
  all.push_back(std::move(setting));
}

void check_stated_once(const std::vector<Setting>& settings) {
  std::map<std::string_view, const Setting*> first_of;
  for (const Setting& setting : settings) {
    const Setting& first = *first_of.try_emplace(setting.written, &setting).first->second;
    if (first.value != setting.value)
      fail("line {}: '{}' has another value on line {}; keep one of them", setting.line, printable(setting.written),
           first.line);
  }
}

std::string setting_name(std::string_view written) {
  return replace_all(lower(written), "-", "_");
}

}  // namespace stagecut
