#include <yaml-cpp/yaml.h>

#include <map>

#include "core/base/error.h"
#include "core/base/limits.h"
#include "core/base/lists.h"
#include "core/launch/languages.h"

namespace stagecut {
namespace {

class YamlReader {
 public:
  Settings read(const std::vector<YAML::Node>& documents) && {
    if (documents.empty() || !documents[0].IsMap()) fail("it is YAML, but has no settings");
    if (documents.size() > 1 && !documents[1].IsNull())
      settings_.doubts.push_back(
          fmt::format("Another YAML document starts on line {}, and is not read.", documents[1].Mark().line + 1));
    add_members(documents[0], "", 0);
    for (Setting& setting : settings_.all) follow_references(setting);
    return std::move(settings_);
  }

 private:
  using Member = std::pair<YAML::Node, YAML::Node>;

  /// Adds a node to the size that the file has with its aliases written out, and throws an Error past a limit. Aliases
  /// can make a small file stand for a vast one.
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
    std::map<std::string, Member> last_of;
    for (const auto& member : map) {
      last_of.erase(member.first.Scalar());  // assigning to a node would change the document
      last_of.emplace(member.first.Scalar(), member);
    }
    for (const auto& member : map) {
      count(member.first, depth);
      const std::string& key = member.first.Scalar();
      if (key == "<<") continue;
      if (const auto& last = last_of.at(key); !last.first.is(member.first)) {
        note_repeat(name_in(section, key), member, last);
        continue;
      }
      if (member.second.IsMap()) {
        add_members(member.second, name_in(section, key), depth + 1);
      } else {
        settings_.add({name_in(section, key), key, value_of(member.second, depth), member.first.Mark().line + 1});
      }
    }
  }

  /// PyYAML takes the later of two equal keys, with all that is under it, and OmegaConf refuses them.
  void note_repeat(const std::string& name, const Member& earlier, const Member& later) {
    constexpr size_t kMostDoubts = 16;
    const bool agree =
        earlier.second.IsScalar() && later.second.IsScalar() && earlier.second.Scalar() == later.second.Scalar();
    if (agree || settings_.doubts.size() >= kMostDoubts) return;
    intern(settings_.doubts,
           fmt::format("{} is written on line {} and again on line {}, and only the later one is read.",
                       printable(name), earlier.first.Mark().line + 1, later.first.Mark().line + 1));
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

  /// OmegaConf's `${path}`, and the `${multiply:a, b}` and `${divide_floor:a, b}` of NeMo. What cannot be worked out
  /// stays as it is.
  SettingValue resolved(const SettingValue& value, const std::string& from, int depth) const {
    constexpr int kDeepest = 4;
    constexpr size_t kLongest = 1024;
    const std::string& text = value.text;
    if (!text.starts_with("${") || !text.ends_with('}') || depth > kDeepest || text.size() > kLongest) return value;
    const std::string inner = text.substr(2, text.size() - 3);
    const size_t colon = inner.find(':');
    const size_t comma = inner.find(',');
    if (colon == std::string::npos) {
      const Setting* other = referred_to(setting_name(inner), from);
      const bool is_plain = other != nullptr && other->value.items.empty() && other->value.text.size() <= kLongest;
      return is_plain ? resolved(other->value, other->name, depth + 1) : value;
    }
    if (comma == std::string::npos || comma < colon) return value;
    const auto operand = [&](const std::string& part) {
      const int64_t number =
          parse_integer(resolved(SettingValue::of(std::string(trim(part))), from, depth + 1).text).value_or(0);
      return number < int64_t{1} << 31 ? number : 0;
    };
    const int64_t left = operand(inner.substr(colon + 1, comma - colon - 1));
    const int64_t right = operand(inner.substr(comma + 1));
    if (left <= 0 || right <= 0) return value;
    if (inner.starts_with("multiply:")) return SettingValue::number(left * right);
    return inner.starts_with("divide_floor:") ? SettingValue::number(left / right) : value;
  }

  void follow_references(Setting& setting) const {
    if (setting.value.text.starts_with("${")) setting.value = resolved(setting.value, setting.name, 0);
    if (setting.value.text.find("${") != std::string::npos || setting.value.text == "???")
      setting.unknowns = {setting.name};
  }

  Settings settings_{.language = Language::Yaml};
  int64_t bytes_ = 0;
};

}  // namespace

Settings read_yaml(std::string_view text) {
  try {
    return YamlReader().read(YAML::LoadAll(std::string(text)));
  } catch (const YAML::Exception& error) {
    fail("line {}: it is not valid YAML ({})", error.mark.line + 1, printable(error.msg));
  }
}

}  // namespace stagecut
