#include "core/read/config/keys.h"

#include <fmt/core.h>

#include "core/base/lists.h"

namespace stagecut {

Config Config::section(std::string_view key) const {
  return {find(key).value_or(Field::parse("{}")), fmt::format("{}{}.", section_, key), notes_};
}

std::optional<Field> Config::find_any(std::string_view keys) const {
  for (const std::string_view key : split(keys, ' ')) {
    notes_.known_keys.emplace(key);
    if (auto field = find(key)) return field;
  }
  return std::nullopt;
}

void Config::note_contradictions(const std::vector<std::string_view>& names) const {
  std::vector<std::string_view> given = names;
  std::erase_if(given, [&](std::string_view key) { return !find(key) || !at(key).is_integer(); });
  for (const std::string_view other : given) {
    if (at(other).integer() == at(given[0]).integer()) continue;
    intern(notes_.problems, Problem{Severity::Warning, Code::DefaultSize,
                                    fmt::format("The config's {}{}={} is used, and its {}={} is not.", section_,
                                                given[0], at(given[0]).integer(), other, at(other).integer())});
  }
}

int64_t Config::size(std::string_view keys, int64_t otherwise, int64_t least) const {
  const std::vector<std::string_view> names = split(keys, ' ');
  note_contradictions(names);
  // An image's size may be given for both of its sides.
  if (const auto field = find_any(keys))
    return (field->is_list() && !field->items().empty() ? field->items()[0] : *field).integer(least, kLargestSize);
  if (least == 0 && std::ranges::any_of(names, [&](std::string_view key) { return is_null(key); })) return 0;
  if (otherwise == 0) return 0;
  DefaultSize& noted = notes_.defaults.emplace_back(DefaultSize{section_ + std::string(names[0]), otherwise});
  const Strings usual = {std::string(names[0])};
  for (const auto& [key, value] : members()) {
    if (value.is_integer() && !did_you_mean(key, usual).empty()) noted.lookalikes.push_back(key);
  }
  return otherwise;
}

int64_t Config::detail(std::string_view keys, int64_t otherwise) const {
  const size_t noted = notes_.defaults.size();
  const int64_t value = size(keys, otherwise, 0);
  notes_.defaults.resize(noted);
  return value;
}

Ints Config::numbers(std::string_view key, const Ints& otherwise) const {
  return find(key) ? mapped(items_of(key), [](const Field& item) { return item.integer(); }) : otherwise;
}

std::optional<Problem> default_sizes_problem(const ConfigNotes& notes) {
  const std::vector<DefaultSize>& defaults = notes.defaults;
  if (defaults.empty()) return std::nullopt;
  const Strings sizes =
      mapped(defaults, [](const DefaultSize& size) { return fmt::format("{}={}", size.key, size.value); });
  Problem problem{
      Severity::Note, Code::DefaultSize,
      fmt::format("The config leaves some sizes to its family's defaults: {}.", listed(sizes, length(sizes)))};
  for (const DefaultSize& size : defaults) {
    for (const std::string& key : size.lookalikes) {
      if (notes.known_keys.contains(key)) continue;
      problem.severity = Severity::Warning;
      problem.message += fmt::format(" Is its {} meant for {}?", printable(key), size.key);
    }
  }
  return problem;
}

}  // namespace stagecut
