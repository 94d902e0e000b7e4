#include "core/base/lists.h"
#include "core/launch/languages.h"
#include "core/shell/text.h"

namespace stagecut {
namespace {

constexpr std::string_view kFirstRule = "- arguments -";
constexpr std::string_view kSomeRow = "_parallel_size ....";
constexpr std::string_view kLastRule = "- end of arguments -";

size_t start_of_line(std::string_view text, size_t at) {
  return text.rfind('\n', at) + 1;
}

/// A row such as "num_layers ...... 32", after whatever a launcher puts before each line. A name so long that it leaves
/// no room for dots is followed by two blanks.
std::optional<Setting> row_of(std::string_view line) {
  const size_t dots = line.find(" .");
  size_t name_end = dots;
  size_t value_start = dots == std::string_view::npos ? dots : line.find_first_not_of('.', dots + 1);
  if (dots == std::string_view::npos || (value_start < line.size() && line[value_start] != ' ')) {
    line = trim(line);
    name_end = value_start = line.rfind("  ");
    if (name_end == std::string_view::npos) return std::nullopt;
  }
  std::string_view name = line.substr(0, name_end);
  name.remove_prefix(name.find_last_of(" :\t") + 1);
  if (name.empty() || !std::ranges::all_of(name, shell::is_name_letter)) return std::nullopt;
  return Setting{setting_name(name), std::string(name),
                 python_value(trim(line.substr(std::min(value_start, line.size()))))};
}

}  // namespace

std::vector<std::string_view> arguments_in_log(std::string_view text) {
  std::vector<std::string_view> tables;
  // People also paste the rows without the rules around them.
  for (size_t row = text.find(kSomeRow); row != std::string_view::npos; row = text.find(kSomeRow)) {
    const size_t first = text.substr(0, row).rfind(kFirstRule);
    const size_t start = first != std::string_view::npos ? start_of_line(text, first) : 0;
    const size_t end = std::min(text.find('\n', text.find(kLastRule, row)), text.size() - 1) + 1;
    // Rows that follow a table, but have no rule of their own, belong to some other listing.
    if (tables.empty() || first != std::string_view::npos) tables.push_back(text.substr(start, end - start));
    text.remove_prefix(end);
  }
  return tables;
}

Settings read_log(std::string_view text) {
  Settings settings{.language = Language::Log};
  const std::vector<std::string_view> tables = arguments_in_log(text);
  if (tables.size() > 1)
    settings.doubts.emplace_back("The log holds several runs, and the last one's arguments are read.");
  for (const std::string_view line : split(tables.empty() ? text : tables.back(), '\n')) {
    if (auto row = row_of(line)) settings.add(*std::move(row));
  }
  return settings;
}

}  // namespace stagecut
