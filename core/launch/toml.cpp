#include <toml++/toml.h>

#include "core/base/error.h"
#include "core/base/lists.h"
#include "core/launch/languages.h"

namespace stagecut {
namespace {

SettingValue toml_value(const toml::node& node) {
  if (const auto flag = node.value_exact<bool>()) return SettingValue::on(*flag);
  if (const auto number = node.value_exact<int64_t>()) return SettingValue::number(*number);
  if (const auto number = node.value_exact<double>()) return SettingValue::of(fmt::format("{}", *number));
  if (const toml::array* list = node.as_array()) return SettingValue::list(mapped(*list, toml_value));
  return SettingValue::of(node.value_or<std::string>("{...}"));
}

void add_table(const toml::table& table, const std::string& section, int depth, Settings& settings) {
  check_nesting(depth);
  for (const auto& [key, node] : table) {
    const std::string name = name_in(section, key.str());
    if (const toml::table* inner = node.as_table()) {
      add_table(*inner, name, depth + 1, settings);
    } else {
      settings.add({name, std::string(key.str()), toml_value(node), static_cast<int>(node.source().begin.line)});
    }
  }
}

}  // namespace

Settings read_toml(std::string_view text) {
  // The library goes down one level for each dot in a key, without a limit.
  constexpr int kMostDots = 1000;
  for (const std::string_view line : split(text, '\n')) {
    if (std::ranges::count(line, '.') > kMostDots) fail("a line has more than {} dots", kMostDots);
  }
  Settings settings{.language = Language::Toml};
  try {
    add_table(toml::parse(text), "", 0, settings);
  } catch (const toml::parse_error& error) {
    fail("line {}: it is not valid TOML ({})", error.source().begin.line, printable(error.description()));
  }
  std::ranges::stable_sort(settings.all, {}, &Setting::line);
  return settings;
}

}  // namespace stagecut
