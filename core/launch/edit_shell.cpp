#include <ranges>

#include "core/base/lists.h"
#include "core/launch/editors.h"
#include "core/shell/text.h"

namespace stagecut {
namespace {

bool ends_with_backslash(std::string_view text, Span line) {
  return line.end > line.begin && text[line.end - 1] == '\\';
}

/// Where a flag's value may end, the nearest first. It goes no further than the next flag.
std::vector<int> possible_ends(std::string_view text, const Setting& flag) {
  constexpr int kMostEnds = 24;
  if (flag.value.kind == SettingValue::Kind::Switch) return {flag.name_span.end};
  std::vector<int> ends;
  for (int at = flag.name_span.end + 2; at <= length(text) && length(ends) < kMostEnds; ++at) {
    const char next = at < length(text) ? text[at] : '\n';
    if (!shell::is_blank(text[at - 1]) && contains(std::string_view(" \t\n\"');\\"), next)) ends.push_back(at);
    if (shell::is_blank(text[at - 1]) && text.substr(at).starts_with("--")) break;
  }
  return ends;
}

/// The ways to write a value: in a command or an array, inside a string, and inside a string that is evaluated.
Strings spellings_of(const SettingValue& value) {
  const Strings words = value.as_words();
  const auto is_plain = [](char c) { return shell::is_name_letter(c) || contains(std::string_view(".,:/-"), c); };
  if (std::ranges::all_of(join(words, ""), is_plain)) return {join(words, " ")};
  return mapped(std::array{"\"", "", "\\\"", "'", R"(\\\")"}, [&](const std::string& quote) {
    return join(mapped(words, [&](const std::string& word) { return quote + word + quote; }), " ");
  });
}

/// First where the value is spelt out, which may be a variable's assignment, and then after the flag itself.
std::vector<Edit> replacements(std::string_view text, const Setting& old, const SettingValue& value) {
  std::vector<Edit> edits;
  const Strings spellings = spellings_of(value);
  if (old.value_span) {
    edits.push_back({old.value_span, join(value.as_words(), " ")});
    if (spellings.size() > 1) edits.push_back({old.value_span, spellings[0]});
  }
  if (!old.name_span) return edits;
  const char separator = text.substr(old.name_span.end).starts_with('=') && value.items.size() < 2 ? '=' : ' ';
  for (const int end : possible_ends(text, old)) {
    for (const std::string& spelling : spellings) edits.push_back({{old.name_span.end, end}, separator + spelling});
  }
  return edits;
}

/// A removal takes the flag's whole line if nothing else is on it. If that line ended the command, the backslash before
/// it goes too.
std::vector<Edit> removals(std::string_view text, const Setting& old) {
  std::vector<Edit> edits;
  if (!old.name_span) return edits;
  const int begin = old.name_span.begin;
  const Span line = line_around(text, begin);
  for (const int end : possible_ends(text, old)) {
    const Span last_line = line_around(text, end);
    const std::string_view after = trim(text_in(text, {end, last_line.end}));
    if (indent_before(text, begin) && (after.empty() || after == "\\")) {
      const bool ends_command = after.empty() && line.begin > 1 && text[line.begin - 2] == '\\';
      const int backslash = ends_command ? static_cast<int>(text.find_last_not_of(" \t\\\n", line.begin - 1)) + 1 : 0;
      edits.push_back({ends_command ? Span{backslash, last_line.end}
                                    : Span{line.begin, std::min(last_line.end + 1, length(text))}});
    } else if (text.substr(end).starts_with(' ')) {
      edits.push_back({{begin, end + 1}});
    } else {
      edits.push_back({{text[std::max(begin - 1, 0)] == ' ' ? begin - 1 : begin, end}});
    }
  }
  if (begin > 0 && contains(std::string_view("\"'"), text[begin - 1])) {  // an array's element in quotes
    const size_t plain = edits.size();
    for (const int end : possible_ends(text, old)) edits.push_back({{begin - 1, std::min(end + 1, length(text))}});
    std::rotate(edits.begin(), edits.begin() + static_cast<ptrdiff_t>(plain), edits.end());
  }
  return edits;
}

/// The ways to write a new setting in the style of the others: with dashes or underscores, or as an override.
Strings new_flags(const Settings& settings, const Change& change) {
  std::string others;
  bool are_overrides = true;
  for (const Setting& setting : settings.all) {
    if (setting.is_outer()) continue;
    are_overrides = are_overrides && !setting.written.starts_with("--");
    others += setting.written.substr(std::min<size_t>(2, setting.written.size()));
  }
  if (are_overrides && !others.empty())
    return mapped(spellings_of(change.value), [&](const std::string& value) { return change.name + '=' + value; });
  const bool has_dashes = std::ranges::count(others, '-') >= std::ranges::count(others, '_');
  const std::string flag = "--" + (has_dashes ? replace_all(change.name, "_", "-") : change.name);
  if (change.value.kind == SettingValue::Kind::Switch) return {flag};
  return mapped(spellings_of(change.value), [&](const std::string& value) { return flag + ' ' + value; });
}

/// On a line of its own if the anchor's line starts with a flag, and otherwise right after the anchor's value.
void add_insertions_after(std::string_view text, const Setting& anchor, const Strings& flags,
                          std::vector<Edit>& edits) {
  const Span line = line_around(text, anchor.name_span.begin);
  const auto indent = indent_before(text, static_cast<int>(text.find_first_not_of(" \t", line.begin)));
  const bool is_flag_line = text.substr(line.begin + indent->size()).starts_with("--");
  for (const std::string& flag : flags) {
    if (!is_flag_line) continue;
    const std::string own_line = '\n' + std::string(*indent) + flag;
    if (ends_with_backslash(text, line)) {
      edits.push_back({{line.end, line.end}, own_line + " \\"});
    } else {
      const bool continues = line.begin > 1 && text[line.begin - 2] == '\\';
      edits.push_back({{line.end, line.end}, (continues ? " \\" : "") + own_line});
    }
  }
  for (const int end : possible_ends(text, anchor)) {
    for (const std::string& flag : flags) edits.push_back({{end, end}, ' ' + flag});
  }
}

/// After the setting `near`, or else after the last flag, or else at the end of the command.
std::vector<Edit> insertions(std::string_view text, const Settings& settings, const Change& change,
                             const std::string& near) {
  if (!change.spelling.empty() && settings.end >= 0)
    return {{{settings.end, settings.end}, ' ' + change.spelling + change.value.text}};
  const Strings flags = new_flags(settings, change);
  std::vector<Edit> edits;
  if (const Setting* anchor = settings.find(near); anchor != nullptr && anchor->name_span)
    add_insertions_after(text, *anchor, flags, edits);
  for (const Setting& last : settings.all | std::views::reverse) {
    if (!last.name_span || last.is_outer() || text.substr(last.name_span.end).starts_with(':')) continue;
    add_insertions_after(text, last, flags, edits);
    break;
  }
  for (const std::string& flag : flags) {
    if (settings.end >= 0) edits.push_back({{settings.end, settings.end}, ' ' + flag});
  }
  return edits;
}

/// It goes after the comments at the top, because Slurm reads #SBATCH lines only up to the first command.
Edit new_export(std::string_view text, const Change& change) {
  int at = 0;
  for (int next = 0; next < length(text) && (text[next] == '#' || text[next] == '\n');) {
    const bool is_comment = text[next] == '#';
    next = std::min(line_around(text, next).end + 1, length(text));
    if (is_comment) at = next;
  }
  return {{at, at}, change.spelling + change.value.text + '\n'};
}

}  // namespace

std::vector<Edit> shell_edits(std::string_view text, const Settings& settings, const Setting* old, const Change& change,
                              const std::string& near) {
  if (removes(change, Language::Shell, old)) return removals(text, *old);
  std::vector<Edit> edits;
  if (old != nullptr) edits = replacements(text, *old, change.value);
  if (change.name.starts_with(kEnvironment)) {
    if (!change.spelling.empty()) edits.push_back(new_export(text, change));
  } else if (!change.name.starts_with(kLauncher) && !change.name.starts_with(kSlurm)) {
    append(edits, insertions(text, settings, change, near));  // of two, the later flag wins
  }
  return edits;
}

}  // namespace stagecut
