#include <yaml-cpp/yaml.h>

#include "core/base/error.h"
#include "core/base/limits.h"
#include "core/launch/languages.h"

namespace stagecut {
namespace {

class YamlReader {
 public:
  Settings read(const YAML::Node& root) && {
    if (!root.IsMap()) fail("it is YAML, but has no settings");
    add_members(root, "", 0);
    for (Setting& setting : settings_.all) follow_references(setting);
    return std::move(settings_);
  }

 private:
  /// Aliases can make a small file stand for a vast one.
  void count(const YAML::Node& node, int depth) {
    check_nesting(depth);
    constexpr int64_t kBytesOfAValue = 16;
    bytes_ += kBytesOfAValue + static_cast<int64_t>(node.IsScalar() ? node.Scalar().size() : 0);
    if (bytes_ > 4 * limits::kLaunchBytes) fail("its aliases stand for more values than the limit allows");
  }

  void add_members(const YAML::Node& map, const std::string& section, int depth) {
    count(map, depth);
    // What is merged in comes first, so that the map's own keys win.
    if (const YAML::Node merged = map["<<"]; merged && merged.IsMap()) {
      add_members(merged, section, depth + 1);
    } else if (merged && merged.IsSequence()) {
      for (size_t at = merged.size(); at-- > 0;) {
        if (merged[at].IsMap()) add_members(merged[at], section, depth + 1);
      }
    }
    for (const auto& member : map) {
      count(member.first, depth);
      const std::string& key = member.first.Scalar();
      if (key == "<<") continue;
      if (member.second.IsMap()) {
        add_members(member.second, name_in(section, key), depth + 1);
      } else {
        settings_.add({name_in(section, key), key, value_of(member.second, depth), member.first.Mark().line + 1});
      }
    }
  }

  SettingValue value_of(const YAML::Node& node, int depth) {
    count(node, depth);
    if (node.IsMap()) return SettingValue::of("{...}");
    if (node.IsNull()) return {};
    if (bool flag = false; node.IsScalar()) {
      const bool is_switch = node.Tag() == "?" && node.Scalar().size() > 1 && YAML::convert<bool>::decode(node, flag);
      return is_switch ? SettingValue::on(flag) : SettingValue::of(node.Scalar());
    }
    std::vector<SettingValue> items;
    for (const YAML::Node& item : node) items.push_back(value_of(item, depth + 1));
    return SettingValue::list(std::move(items));
  }

  /// A file is often part of a larger configuration, so a path may start with sections that are not here.
  const Setting* referred_to(std::string path, const std::string& from) const {
    if (path.starts_with('.')) return settings_.find(from.substr(0, from.rfind('.') + 1) + path.substr(1));
    for (int dropped = 0; dropped < 2; ++dropped, path.erase(0, path.find('.') + 1)) {
      if (const Setting* found = settings_.find(path)) return found;
    }
    return nullptr;
  }

  void follow_references(Setting& setting) const {
    constexpr int kLongestChain = 4;
    const auto is_reference = [](const std::string& text) { return text.starts_with("${") && text.ends_with('}'); };
    const Setting* last = &setting;
    for (int step = 0; step < kLongestChain && last != nullptr && is_reference(last->value.text); ++step)
      last = referred_to(setting_name(last->value.text.substr(2, last->value.text.size() - 3)), last->name);
    if (last != nullptr && last->value.kind != SettingValue::Kind::List && last->value.text.size() < 1024)
      setting.value = SettingValue(last->value);
    if (setting.value.text.find("${") != std::string::npos || setting.value.text == "???")
      setting.unknowns = {setting.name};
  }

  Settings settings_{.language = Language::Yaml};
  int64_t bytes_ = 0;
};

}  // namespace

Settings read_yaml(std::string_view text) {
  try {
    return YamlReader().read(YAML::Load(std::string(text)));
  } catch (const YAML::Exception& error) {
    fail("line {}: it is not valid YAML ({})", error.mark.line + 1, printable(error.msg));
  }
}

}  // namespace stagecut
