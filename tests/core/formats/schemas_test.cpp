// The schemas list exactly the keys and options that the readers take. tests/cli/test_schemas.py validates files.
#include <nlohmann/json.hpp>

#include "core/base/lists.h"
#include "core/learn/answers.h"
#include "core/learn/board_file.h"
#include "core/options/options.h"
#include "core/read/read.h"
#include "core/solve/plan_file.h"
#include "tests/support/helpers.h"

namespace stagecut::test {
namespace {

using nlohmann::json;

json source_json(const std::string& path) {
  return json::parse(read_text(Path(STAGECUT_SOURCE_DIR) / path));
}

json schema_of(std::string_view kind) {
  return source_json(fmt::format("resources/schemas/{}.schema.json", kind));
}

Strings property_names(const json& schema) {
  Strings names;
  for (const auto& property : schema.at("properties").items()) {
    if (property.key() != "$schema") names.push_back(property.key());
  }
  return names;
}

/// Puts an unknown key into each closed object in turn, which makes the reader list the keys that it takes there.
/// Returns the number of objects that it tried.
int compare_keys(const json& schema, const json& document, const json::json_pointer& place,
                 const std::function<void(const std::string&)>& read) {
  const json& value = document[place];
  int tried = 0;
  if (value.is_array() && schema.contains("items")) {
    for (size_t i = 0; i < value.size(); ++i) tried += compare_keys(schema["items"], document, place / i, read);
  }
  if (!value.is_object() || schema.value("additionalProperties", json()) != false || place.to_string() == "/options")
    return tried;
  json changed = document;
  changed[place]["zzzzzzzzzzzz"] = 1;
  const std::string refusal = error_of([&] { read(changed.dump()); });
  constexpr std::string_view kLead = "the keys are ";
  const std::string list = replace_all(refusal.substr(std::min(refusal.find(kLead), refusal.size())), kLead, "");
  EXPECT_THAT(split(replace_all(replace_all(list, " and ", ","), " ", ""), ','),
              testing::UnorderedElementsAreArray(property_names(schema)))
      << place.to_string() << ": " << refusal;
  for (const auto& member : value.items())
    tried += compare_keys(schema["properties"].at(member.key()), document, place / member.key(), read);
  return tried + 1;
}

int compare_keys(std::string_view kind, std::string_view name, const std::function<void(const std::string&)>& read) {
  return compare_keys(schema_of(kind), source_json(fmt::format("tests/core/formats/version1/{}.{}.json", name, kind)),
                      json::json_pointer(), read);
}

TEST(Schemas, HaveTheKeysOfTheReaders) {
  EXPECT_EQ(compare_keys("graph", "pair", [](const std::string& text) { parse_model(text, ""); }), 11);
  EXPECT_EQ(compare_keys("plan", "pair", [](const std::string& text) { parse_plan_file(text, ""); }), 3);
  EXPECT_EQ(compare_keys("hardware", "lab", [](const std::string& text) { parse_hardware(text); }), 1);
  EXPECT_EQ(compare_keys("lesson", "bubbles", [](const std::string& text) { parse_lesson(text); }), 4);
  EXPECT_EQ(compare_keys("board", "split", [](const std::string& text) { parse_board(text); }), 1);
  EXPECT_EQ(compare_keys("answers", "bubbles", [](const std::string& text) { parse_answers(text); }), 2);
  EXPECT_EQ(schema_of("board")["properties"]["options"]["propertyNames"]["enum"], board_option_names());
}

TEST(Schemas, HaveThePlanOptionsWithTheirChoicesAndRanges) {
  const json options = schema_of("plan")["properties"]["options"];
  ASSERT_THAT(property_names(options), testing::UnorderedElementsAreArray(
                                           mapped(plan_options(), [](const Option& option) { return option.name; })));
  for (const Option& option : plan_options()) {
    SCOPED_TRACE(option.name);
    const json& schema = options["properties"][option.name];
    EXPECT_EQ(schema.value("enum", Strings()), option.kind == OptionKind::Choice ? option.choices : Strings());
    EXPECT_EQ(schema.value("type", json()) == "boolean", option.kind == OptionKind::Flag);
    if (schema.value("type", json()) != "integer") continue;
    const auto takes = [&](int64_t number) {
      Request request;
      return error_of([&] { option.set(request, std::to_string(number)); }) == "no error";
    };
    const int64_t least = schema["minimum"];
    const int64_t most = schema["maximum"];
    EXPECT_TRUE(!takes(least - 1) && takes(least) && takes(most) && !takes(most + 1));
  }
}

}  // namespace
}  // namespace stagecut::test
