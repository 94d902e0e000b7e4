#include <fmt/core.h>

#include <ranges>

#include "core/base/lists.h"
#include "core/launch/editors.h"
#include "core/launch/literals.h"
#include "core/shell/text.h"

namespace stagecut {
namespace {

struct KeyPlace {
  int begin = 0;  ///< with its quote
  int after = 0;  ///< past its colon or equals sign
};

/// Everywhere that `key` stands before a colon or an equals sign, outside comments, in whatever section.
std::vector<KeyPlace> places_of(std::string_view text, std::string_view key) {
  std::vector<KeyPlace> places;
  for (size_t at = text.find(key); at != std::string_view::npos; at = text.find(key, at + 1)) {
    const size_t mark = text.find_first_not_of("\"' \t", at + key.size());
    if (mark == std::string_view::npos || (text[mark] != ':' && text[mark] != '=')) continue;
    if (at > 0 && shell::is_name_letter(text[at - 1])) continue;
    const bool is_quoted = at > 0 && (text[at - 1] == '"' || text[at - 1] == '\'');
    const int begin = static_cast<int>(is_quoted ? at - 1 : at);
    if (!contains(text_in(text, {line_around(text, begin).begin, begin}), '#'))
      places.push_back({begin, static_cast<int>(mark + 1)});
  }
  return places;
}

/// Where a value that starts at `begin` may end: on its own line before a comment, a comma or a brace, and then at the
/// end of each later line.
std::vector<int> value_ends(std::string_view text, int begin) {
  constexpr int kMostEnds = 300;
  const int first_line_end = line_around(text, begin).end;
  std::vector<int> ends;
  for (int at = begin; at <= length(text) && length(ends) < kMostEnds; ++at) {
    if (at > begin && shell::is_blank(text[at - 1])) continue;
    const size_t next = text.find_first_not_of(" \t", at);
    const char c = next == std::string_view::npos ? '\n' : text[next];
    const bool is_inside_list = c == ',' && text[std::min(begin, length(text) - 1)] == '[' && text[at - 1] != ']';
    if (c == '\n' || c == '#' || (at <= first_line_end && !is_inside_list && (c == ',' || c == '}')))
      ends.push_back(at);
  }
  return ends;
}

/// Every pairing of a place of the key with an end of its value, those on the setting's own line first.
std::vector<Edit> key_replacements(std::string_view text, const Setting& old, const std::string& literal,
                                   bool is_removal) {
  std::vector<KeyPlace> places = places_of(text, old.written);
  std::ranges::stable_partition(places, [&](const KeyPlace& place) {
    return std::ranges::count(text.substr(0, place.begin), '\n') + 1 == old.line;
  });
  std::vector<Edit> edits;
  for (const KeyPlace& place : places) {
    const auto skip = [&](size_t from, std::string_view over) {
      return static_cast<int>(std::min(text.find_first_not_of(over, from), text.size()));
    };
    int begin = skip(place.after, " \t");
    if (text.substr(begin).starts_with('&'))
      begin = skip(text.find_first_of(" \n", begin), " \t");  // it keeps its anchor
    const std::string gap = shell::is_blank(text[begin - 1]) ? "" : " ";
    for (const int end : value_ends(text, begin)) {
      const Span lines{line_around(text, place.begin).begin, std::min(line_around(text, end).end + 1, length(text))};
      edits.push_back(is_removal ? Edit{lines} : Edit{{begin, end}, gap + literal});
    }
  }
  return edits;
}

/// An entry for `path`, which may go through sections that are not there yet.
std::string entry_text(const std::vector<std::string_view>& path, std::string literal, Language language,
                       std::string indent) {
  if (language == Language::Json) {
    for (size_t at = path.size(); at-- > 1;) literal = fmt::format("{{\"{}\": {}}}", path[at], literal);
    return fmt::format("\"{}\": {},", path[0], literal);
  }
  std::string text(path[0]);
  for (const std::string_view key : std::span(path).subspan(1)) {
    indent += "  ";
    text += fmt::format(":\n{}{}", indent, key);
  }
  return text + (language == Language::Toml ? " = " : ": ") + literal;
}

/// A new key goes into the deepest of its sections that exists, beside one of that section's keys, the last first.
/// Failing that, TOML gets a new table. A new top-level key of YAML goes at the end.
std::vector<Edit> key_insertions(std::string_view text, const Settings& settings, const std::string& name,
                                 const std::string& literal) {
  const Language language = settings.language;
  const auto is_in = [](const std::string& section) {
    return [section](const Setting& setting) { return setting.name.starts_with(section); };
  };
  std::string section = name.substr(0, name.rfind('.') + 1);
  while (!section.empty() && std::ranges::none_of(settings.all, is_in(section)))
    section.erase(section.rfind('.', section.size() - 2) + 1);
  const std::vector<std::string_view> path = split(std::string_view(name).substr(section.size()), '.');

  std::vector<Edit> edits;
  for (const Setting& sibling : settings.all | std::views::reverse | std::views::filter(is_in(section))) {
    const std::string key(split(std::string_view(sibling.name).substr(section.size()), '.')[0]);
    for (const KeyPlace& place : places_of(text, key)) {
      if (language == Language::Toml && path.size() > 1) break;
      const auto indent = indent_before(text, place.begin);
      const std::string entry = entry_text(path, literal, language, std::string(indent.value_or("")));
      const int line_end = line_around(text, place.begin).end;
      if (indent && language != Language::Json)
        edits.push_back({{line_end, line_end}, '\n' + std::string(*indent) + entry});
      const std::string_view comma = language == Language::Json ? "" : ",";
      edits.push_back(
          {{place.begin, place.begin}, entry + (indent ? '\n' + std::string(*indent) : std::string(comma) + ' ')});
    }
    constexpr size_t kEnoughProposals = 40;
    if (edits.size() > kEnoughProposals) break;
  }
  const Span end{length(text), length(text)};
  const std::string gap = text.ends_with('\n') ? "\n" : "\n\n";
  const size_t dot = name.rfind('.');
  if (language == Language::Toml) {
    const std::string header = fmt::format("[{}]", name.substr(0, dot));
    const std::string entry = fmt::format("\n{} = {}", name.substr(dot + 1), literal);
    if (const size_t at = text.find(header); at != std::string_view::npos) {  // of a table that is empty
      const int line_end = line_around(text, static_cast<int>(at)).end;
      edits.push_back({{line_end, line_end}, entry});
    }
    edits.push_back({end, gap + header + entry + '\n'});
  }
  if (language == Language::Yaml && section.empty())
    edits.insert(edits.begin(), {end, gap + entry_text(path, literal, language, "") + '\n'});
  return edits;
}

}  // namespace

std::vector<Edit> key_edits(std::string_view text, const Settings& settings, const Setting* old, const Change& change) {
  const bool capital_switches = settings.language == Language::Yaml && text.find(": true") == std::string_view::npos &&
                                text.find(": false") == std::string_view::npos;
  const std::string literal = value_literal(change.value, settings.language, capital_switches);
  if (old == nullptr) return key_insertions(text, settings, change.name, literal);
  return key_replacements(text, *old, literal, removes(change, settings.language, old));
}

}  // namespace stagecut
