#pragma once

#include "core/launch/source.h"

// One reader for each language, each in the file of its name.
namespace stagecut {

ReadSettings read_shell(std::string_view text, const std::map<std::string, std::string>& answers, NamedFiles& files);

/// The tables of arguments in a log, one for each run that it holds.
std::vector<std::string_view> arguments_in_log(std::string_view text);
Settings read_log(std::string_view text);

/// References such as ${model.hidden_size} are followed.
Settings read_yaml(std::string_view text);
Settings read_toml(std::string_view text);
Settings read_json(std::string_view text);

/// Reads only what is spelt out: assignments, keyword arguments and the entries of dictionaries. A call of `Foo` gives
/// the setting "foo()", which is on.
Settings read_python(std::string_view text);

/// A number, a name or a list as Python prints it.
SettingValue python_value(std::string_view text);

/// "section.key", or the key alone at the top.
std::string name_in(const std::string& section, std::string_view key);

/// Throws an Error if values nest deeper than limits::kNesting.
void check_nesting(int depth);

}  // namespace stagecut
