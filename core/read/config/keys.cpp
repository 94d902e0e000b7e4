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

void Config::warn(const std::string& sentence) const {
  intern(notes_.problems, Problem{Severity::Warning, Code::DefaultSize, sentence});
}

void Config::note_contradictions(const std::vector<std::string_view>& names) const {
  std::vector<std::pair<std::string_view, int64_t>> given;
  for (const std::string_view key : names) {
    const auto field = find(key);
    if (!field || !(field->is_integer() || field->is_text())) continue;
    if (const auto number = parse_integer(field->text())) given.emplace_back(key, *number);
  }
  for (const auto& [key, number] : given) {
    if (number != given[0].second)
      warn(fmt::format("The config's {}{}={} is used, and its {}={} is not.", section_, given[0].first, given[0].second,
                       key, number));
  }
}

/// A size may be given for each layer, or for both sides of an image.
int64_t Config::first_of_sizes(const Field& field, std::string_view name, int64_t least) const {
  const std::vector<Field> items = field.is_list() ? field.items() : std::vector<Field>();
  if (items.empty()) return field.integer(least, kLargestSize);
  const int64_t first = items[0].integer(least, kLargestSize);
  if (std::ranges::any_of(items, [&](const Field& item) { return item.dump() != items[0].dump(); }))
    warn(fmt::format("The config's {}{} has different sizes, and the first, {}, is used for all.", section_, name,
                     first));
  return first;
}

int64_t Config::size(std::string_view keys, int64_t otherwise, int64_t least) const {
  const std::vector<std::string_view> names = split(keys, ' ');
  note_contradictions(names);
  if (const auto field = find_any(keys)) return first_of_sizes(*field, names[0], least);
  if (least == 0 && std::ranges::any_of(names, [&](std::string_view key) { return is_null(key); })) return 0;
  // Where a default is reported, a slight likeness is worth a word. Where none is, only a plain slip is.
  const Strings usual = {std::string(names[0])};
  for (const auto& [key, value] : members()) {
    if (value.is_integer() && (otherwise != 0 ? !did_you_mean(key, usual).empty() : is_misspelling(key, usual[0])))
      notes_.lookalikes.emplace(key, section_ + usual[0]);
  }
  if (otherwise != 0) notes_.defaults.push_back({section_ + usual[0], otherwise});
  return otherwise;
}

int64_t Config::detail(std::string_view keys, int64_t otherwise) const {
  const int64_t value = size(keys, 0, 0);
  const auto is_given = [&](std::string_view key) { return find(key) || is_null(key); };
  return std::ranges::any_of(split(keys, ' '), is_given) ? value : otherwise;
}

Ints Config::numbers(std::string_view key, const Ints& otherwise) const {
  return find(key) ? mapped(items_of(key), [](const Field& item) { return item.integer(); }) : otherwise;
}

std::optional<Problem> default_sizes_problem(const ConfigNotes& notes) {
  Strings sentences;
  const Strings sizes =
      mapped(notes.defaults, [](const DefaultSize& size) { return fmt::format("{}={}", size.key, size.value); });
  if (!sizes.empty())
    sentences.push_back(
        fmt::format("The config leaves some sizes to its family's defaults: {}.", listed(sizes, length(sizes))));
  Severity severity = Severity::Note;
  for (const auto& [key, meant] : notes.lookalikes) {
    if (notes.known_keys.contains(key)) continue;
    severity = Severity::Warning;
    sentences.push_back(
        fmt::format("Is {} {} meant for {}?", sentences.empty() ? "the config's" : "its", printable(key), meant));
  }
  if (sentences.empty()) return std::nullopt;
  return Problem{severity, Code::DefaultSize, join(sentences, " ")};
}

}  // namespace stagecut
