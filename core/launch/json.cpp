#include "core/base/json.h"

#include "core/base/error.h"
#include "core/base/lists.h"
#include "core/launch/languages.h"

namespace stagecut {
namespace {

SettingValue json_value(const Field& field) {
  if (field.is_flag()) return SettingValue::on(field.flag());
  if (field.is_list()) return SettingValue::list(mapped(field.items(), json_value));
  return SettingValue::of(field.is_text() ? field.text() : field.dump());
}

void add_object(const Field& object, const std::string& section, Settings& settings) {
  for (const auto& [key, field] : object.members()) {
    if (field.is_object()) {
      add_object(field, name_in(section, key), settings);
    } else {
      settings.add({name_in(section, key), key, json_value(field)});
    }
  }
}

}  // namespace

Settings read_json(std::string_view text) {
  const Field root = Field::parse(std::string(text));
  if (!root.is_object()) fail("it is JSON, but has no settings");
  Settings settings{.language = Language::Json};
  add_object(root, "", settings);
  return settings;
}

}  // namespace stagecut
