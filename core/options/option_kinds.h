#pragma once

#include <fmt/format.h>

#include "core/base/error.h"
#include "core/base/lists.h"
#include "core/options/options.h"

// Makers of options. Each takes `field`, which picks the option's member out of a Request, const or not.
namespace stagecut::option_kinds {

struct About {
  std::string name;
  std::string placeholder;
  std::string help;
};

template <class Value>
Value unwrapped(const Value& value) {
  return value;
}

template <class Value>
Value unwrapped(const std::optional<Value>& value) {
  return *value;
}

/// One value, which `parse` reads and `print` writes.
template <class Field, class Parse, class Print>
Option value(const About& about, Field field, const Parse& parse, const Print& print) {
  const auto initial = [field] {
    const Request request;
    return field(request);
  }();
  return {.name = about.name,
          .placeholder = about.placeholder,
          .help = about.help,
          .set = [=](Request& request, const std::string& text) { field(request) = parse(text); },
          .get =
              [=](const Request& request) {
                return field(request) == initial ? Strings() : Strings{print(unwrapped(field(request)))};
              },
          .reset = [=](Request& request) { field(request) = initial; }};
}

inline int64_t whole_number(std::string_view text, int64_t least, int64_t most) {
  const auto number = parse_integer(text.ends_with(".0") ? text.substr(0, text.size() - 2) : text);
  if (!number || *number < least || *number > most) fail("'{}' is not a whole number from {} to {}", text, least, most);
  return *number;
}

template <class Field>
Option integer(const About& about, Field field, int least, int most) {
  return value(
      about, field, [=](const std::string& text) { return static_cast<int>(whole_number(text, least, most)); },
      [](int64_t number) { return std::to_string(number); });
}

template <class Field>
Option real(const About& about, Field field) {
  const auto parse = [](const std::string& text) {
    const double number = parse_real(text).value_or(-1);
    if (number < 0 || number > 1e15) fail("'{}' is not a number from 0 to 1e15", text);
    return number;
  };
  return value(about, field, parse, [](double number) { return fmt::format("{}", number); });
}

template <class Field>
Option flag(std::string name, std::string help, Field field) {
  const auto parse = [](const std::string& text) {
    if (lower(text) != "true" && lower(text) != "false") fail("'{}' is not true or false", text);
    return lower(text) == "true";
  };
  Option option = value({std::move(name), "", std::move(help)}, field, parse,
                        [](bool on) { return std::string(on ? "true" : "false"); });
  option.kind = OptionKind::Flag;
  return option;
}

/// The position of `text` among `choices`. Throws an Error with a suggestion if it is none of them.
inline int chosen_index(const Strings& choices, const std::string& text) {
  const int index = index_of(choices, replace_all(lower(trim(text)), "_", "-"));
  if (index < 0)
    fail("'{}' is not one of {}{}", text, listed(choices, length(choices), "or"), did_you_mean(text, choices));
  return index;
}

/// `names` are in the order of the enum, separated by bars.
template <class Enum, class Field>
Option choice(std::string name, std::string_view names, std::string help, Field field) {
  const Strings choices = mapped(split(names, '|'), [](std::string_view each) { return std::string(each); });
  const auto parse = [choices](const std::string& text) { return static_cast<Enum>(chosen_index(choices, text)); };
  Option option = value({std::move(name), "NAME", std::move(help)}, field, parse,
                        [choices](Enum chosen) { return choices[static_cast<int>(chosen)]; });
  option.kind = OptionKind::Choice;
  option.choices = choices;
  return option;
}

/// A choice that the request keeps as its name.
template <class Field>
Option one_of(std::string name, const Strings& choices, std::string help, Field field) {
  const auto parse = [choices](const std::string& text) { return choices[chosen_index(choices, text)]; };
  Option option = value({std::move(name), "NAME", std::move(help)}, field, parse, std::identity());
  option.kind = OptionKind::Choice;
  option.choices = choices;
  return option;
}

/// Many values: `add` puts one into the container, and `print` writes one of its elements.
template <class Field, class Add, class Print>
Option list(const About& about, Field field, Add add, Print print) {
  return {.name = about.name,
          .kind = OptionKind::List,
          .placeholder = about.placeholder,
          .help = about.help,
          .set = [=](Request& request, const std::string& text) { add(field(request), text); },
          .get = [=](const Request& request) { return mapped(field(request), print); },
          .reset = [=](Request& request) { field(request).clear(); }};
}

/// `load` makes the Attachment from the option's value.
template <class Field, class Load>
Option file(const About& about, Field field, Load load) {
  Option option = value(about, field, load, [](const Attachment& attachment) { return attachment.name; });
  option.kind = OptionKind::File;
  option.attachment = [field](Request& request) -> Attachment& { return field(request); };
  return option;
}

}  // namespace stagecut::option_kinds
