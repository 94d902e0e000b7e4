#include "core/rewrite/times_table.h"

#include <map>
#include <utility>

#include "core/base/error.h"
#include "core/base/lists.h"
#include "core/base/table_text.h"

namespace stagecut {
namespace {

struct TimeColumn {
  int index = 0;
  std::optional<double> unit_s;  ///< if its title names one
  int rival = -1;                ///< a later column that may be meant instead
};

struct TimeColumns {
  int target = 0;
  TimeColumn forward{.index = 1};
  TimeColumn backward{.index = 2};
  int unit = -1;  ///< a column that names each row's unit
};

std::optional<double> seconds_in(std::string_view unit) {
  if (unit.size() > 3 && unit.ends_with('s')) unit.remove_suffix(1);
  if (unit == "minute") return 60;
  if (unit == "s" || unit == "sec" || unit == "second") return 1;
  if (unit == "ms" || unit == "msec" || unit == "milli" || unit == "millisecond") return 1e-3;
  if (contains(std::array{"us", "µs", "μs", "usec", "µsec", "μsec", "micro", "microsecond"}, unit)) return 1e-6;
  if (unit == "ns" || unit == "nsec" || unit == "nano" || unit == "nanosecond") return 1e-9;
  return std::nullopt;
}

Strings title_words(const std::string& cell) {
  std::string title = lower(cell);
  std::ranges::replace_if(title, [](char c) { return contains(std::string_view("_-/()[],"), c); }, ' ');
  return mapped(split(title, ' '), [](std::string_view word) { return std::string(word); });
}

TimeColumn column_at(const Strings& titles, int index) {
  TimeColumn column{.index = index};
  const Strings words = title_words(titles[index]);
  for (const std::string& word : words) {
    const bool is_a_micro_batch = word == "micro" && contains(words, "batch");
    if (const auto unit_s = seconds_in(word); unit_s && !is_a_micro_batch) column.unit_s = unit_s;
  }
  return column;
}

/// The unit that lines such as "Times in seconds", "times (s)" or "# unit: us" name.
std::optional<double> unit_in_titles(std::span<const Strings> titles) {
  for (const Strings& cells : titles) {
    std::string line = join(cells, " ");
    std::ranges::replace_if(line, [](char c) { return contains(std::string_view("#:=.;"), c); }, ' ');
    Strings words = title_words(line);
    std::erase_if(words, [](const std::string& word) { return word.empty() || word == "are" || word == "in"; });
    for (int at = 1; at < length(words); ++at) {
      if (matches_any("time times timings values unit units", words[at - 1]) && words[at] != "micro" &&
          seconds_in(words[at]))
        return seconds_in(words[at]);
    }
  }
  return std::nullopt;
}

/// A column without a unit takes the other's, or else the one that the lines above name.
void share_units(TimeColumns& columns, std::span<const Strings> above) {
  std::optional<double>& forward = columns.forward.unit_s;
  std::optional<double>& backward = columns.backward.unit_s;
  if (!forward) forward = backward ? backward : unit_in_titles(above);
  if (!backward) backward = forward;
}

std::optional<double> unit_of_row(const TimeColumns& columns, const Strings& cells) {
  return columns.unit >= 0 && columns.unit < length(cells) ? seconds_in(lower(cells[columns.unit])) : std::nullopt;
}

/// The columns as they hold for one row, whose own unit wins.
TimeColumns with_unit_of_row(TimeColumns columns, const Strings& cells) {
  if (columns.unit < 0 || columns.unit >= length(cells) || cells[columns.unit].empty() || cells[columns.unit] == "-")
    return columns;
  columns.forward.unit_s = columns.backward.unit_s = unit_of_row(columns, cells);
  if (!columns.forward.unit_s) fail("'{}' is no unit of time", printable(cells[columns.unit]));
  return columns;
}

/// Whether a title speaks of something else than a pass's typical time: "forward_mem_mb" or "backward std".
bool is_no_typical_time(const std::string& cell) {
  constexpr std::string_view kOthers =
      "mem memory size *byte *bytes kb mb gb kib mib gib *flop* param* calls count share percent pct % std stdev "
      "stddev sd var variance dev deviation err error min max minimum maximum p9* sum cumulative";
  return std::ranges::any_of(title_words(cell),
                             [&](const std::string& word) { return !word.empty() && matches_any(kOthers, word); });
}

/// Under titles in other words, the columns keep their usual order and take any unit that is named.
TimeColumns columns_under(const Strings& titles) {
  if (titles.size() < 3 || titles[0].starts_with('#')) return {};
  const Strings passes{"forward", "backward"};
  for (const int index : {1, 2}) {
    if (is_no_typical_time(titles[index]))
      fail("the column '{}' is no {} time; title the right one '{} ms'", printable(titles[index]), passes[index - 1],
           passes[index - 1]);
    for (const std::string& word : title_words(titles[index])) {
      if (word == passes[2 - index])
        fail("the title '{}' needs another column's to say {}", printable(titles[index]), passes[index - 1]);
      if (const std::string hint = did_you_mean(word, passes); !hint.empty() && word != passes[index - 1])
        fail("the title '{}' is not understood{}", printable(titles[index]), hint);
    }
  }
  return {0, column_at(titles, 1), column_at(titles, 2)};
}

std::optional<TimeColumn> column_titled(const Strings& cells, std::initializer_list<std::string_view> starts) {
  for (int i = 0; i < length(cells); ++i) {
    if (std::ranges::any_of(title_words(cells[i]), [&](std::string_view word) { return contains(starts, word); }))
      return column_at(cells, i);
  }
  return std::nullopt;
}

/// Of several columns for one pass, it takes the one that says it is the mean or the median.
std::optional<TimeColumn> pass_column(const Strings& cells, std::initializer_list<std::string_view> names) {
  const auto has_word = [&](int index, std::initializer_list<std::string_view> words) {
    return std::ranges::any_of(title_words(cells[index]), [&](std::string_view word) { return contains(words, word); });
  };
  std::vector<int> found = indices(length(cells));
  std::erase_if(found, [&](int index) { return !has_word(index, names) || is_no_typical_time(cells[index]); });
  const auto typical =
      std::ranges::find_if(found, [&](int index) { return has_word(index, {"mean", "avg", "average", "median"}); });
  if (typical != found.end()) return column_at(cells, *typical);
  if (found.empty()) return std::nullopt;
  TimeColumn column = column_at(cells, found[0]);
  column.rival = found.size() > 1 ? found[1] : -1;
  return column;
}

std::optional<TimeColumns> header_of(const Strings& cells) {
  const auto forward = pass_column(cells, {"forward", "fwd", "fw"});
  const auto backward = pass_column(cells, {"backward", "bwd", "bw"});
  if (!forward || !backward || forward->index == backward->index) return std::nullopt;
  const auto is_unit = [](const std::string& cell) { return matches_any("unit units time*unit", lower(cell)); };
  const auto units = std::ranges::find_if(cells, is_unit);
  const int unit = units == cells.end() ? -1 : static_cast<int>(units - cells.begin());
  auto target = column_titled(cells, {"scope", "node", "module", "name"});
  for (int i = 0; !target && i < length(cells); ++i) {
    if (i != forward->index && i != backward->index && i != unit &&
        (!cells[i].empty() || i + 1 == std::min(forward->index, backward->index)))
      target = TimeColumn{i};
  }
  return target ? std::optional(TimeColumns{target->index, *forward, *backward, unit}) : std::nullopt;
}

/// The decimal mark that a number must have been written with. A mark that occurs twice separates thousands, so the
/// other is the decimal one. A single one could separate thousands only with three digits after it, and one to three
/// before it that do not start with 0. So "1,234" and "1.234" do not tell.
std::optional<char> decimal_mark_in(std::string_view cell) {
  const size_t last = cell.find_last_of(".,");
  if (last == std::string_view::npos || !is_digit(cell[0])) return std::nullopt;
  const char mark = cell[last];
  const char other = mark == '.' ? ',' : '.';
  if (std::ranges::count(cell, mark) > 1) return other;
  const size_t decimals = std::min(cell.find_first_not_of("0123456789", last + 1), cell.size()) - last - 1;
  return decimals != 3 || last > 3 || cell[0] == '0' ? std::optional(mark) : std::nullopt;
}

/// "1.5", "1,5", "1.234,5", "1 234,5" or "1,234.5 ms". Where the cell does not tell, the file's `usual_mark` is the
/// decimal one; where nothing does, any mark is.
std::optional<double> seconds_of(const std::string& cell, double unit_s, std::optional<char> usual_mark = {}) {
  std::string text = lower(cell);
  for (const std::string_view gap : {" ", "'", "\u2019", "\u00A0", "\u202F"}) text = replace_all(text, gap, "");
  const size_t end = text.find_last_of("0123456789") + 1;
  const auto unit = end == text.size() ? unit_s : seconds_in(std::string_view(text).substr(end));
  text.resize(end);
  if (const auto own_mark = decimal_mark_in(text); own_mark || (usual_mark && is_digit(text[0]))) {
    std::erase(text, (own_mark ? own_mark : usual_mark) == '.' ? ',' : '.');
  }
  std::ranges::replace(text, ',', '.');
  const auto number = parse_real(text);
  return number && unit ? std::optional(*number * *unit) : std::nullopt;
}

double time_in(const Strings& cells, const TimeColumn& column, std::optional<char> usual_mark, std::string_view pass) {
  constexpr double kLongestS = 1e9;
  if (column.index >= length(cells) || cells[column.index].empty())
    fail("it has no {} time; a row is a scope or node, forward ms and backward ms, with 0 for none", pass);
  const std::string& cell = cells[column.index];
  const auto seconds = cell == "-" ? 0.0 : seconds_of(cell, column.unit_s.value_or(1e-3), usual_mark);
  if (!seconds || *seconds < 0 || *seconds > kLongestS)
    fail("'{}' is not a {} time in milliseconds", printable(cell), pass);
  return *seconds;
}

bool has_a_time(const Strings& cells) {
  return std::any_of(cells.begin() + 1, cells.end(),
                     [](const std::string& cell) { return seconds_of(cell, 1).has_value(); });
}

/// Without a header, what lies above the first times is taken for a title, though it may be a row without numbers.
Strings doubts_about_titles(std::span<const Strings> titles) {
  const auto is_gap = [](const std::string& cell) {
    return matches_any("n/a na nan null none ? tbd #n/a", lower(cell));
  };
  Strings doubts;
  for (const Strings& cells : titles) {
    if (cells.size() < 3 || cells[0].empty() || cells[0].starts_with('#')) continue;
    const bool names_a_scope = contains(cells[0], '.') && !contains(cells[0], ' ');
    if (names_a_scope || is_gap(cells[1]) || is_gap(cells[2]) || (cells[1] == cells[2] && !cells[1].empty())) {
      doubts.push_back(fmt::format("'{}' has '{}' for a time, and so keeps its estimate.", printable(cells[0]),
                                   printable(cells[1])));
    } else if (&cells == &titles.back() && !cells[1].empty()) {
      doubts.push_back(fmt::format("'{}' is taken for the forward time, and '{}' for the backward time.",
                                   printable(cells[1]), printable(cells[2])));
    }
  }
  return doubts;
}

Strings doubts_about_columns(const Strings& titles, const TimeColumns& columns) {
  Strings doubts;
  for (const TimeColumn& column : {columns.forward, columns.backward}) {
    const auto is_understood = [](const std::string& word) {
      return word.empty() || seconds_in(word) ||
             matches_any(
                 "forward fwd fw backward bwd bw pass time duration latency elapsed compute mean avg average median in "
                 "per micro batch microbatch gpu cuda",
                 word);
    };
    if (!std::ranges::all_of(title_words(titles[column.index]), is_understood))
      doubts.push_back(fmt::format("The column '{}' is taken for a time.", printable(titles[column.index])));
    if (column.rival >= 0)
      doubts.push_back(fmt::format("The column '{}' is used, and not '{}'.", printable(titles[column.index]),
                                   printable(titles[column.rival])));
  }
  const auto is_another_pass = [](const std::string& word) { return matches_any("wgrad dgrad recompute*", word); };
  for (int index = 0; index < length(titles); ++index) {
    if (index != columns.forward.index && index != columns.backward.index &&
        std::ranges::any_of(title_words(titles[index]), is_another_pass))
      doubts.push_back(fmt::format(
          "The column '{}' is not used. The backward time must include both gradients, and no recomputation.",
          printable(titles[index])));
  }
  return doubts;
}

Strings doubts_about_repeats(const std::vector<TimedRow>& rows) {
  Strings doubts;
  std::map<std::string_view, const TimedRow*> seen;
  for (const TimedRow& row : rows) {
    const auto entry = seen.try_emplace(row.target, &row).first;
    const TimedRow& earlier = *entry->second;
    entry->second = &row;
    if (earlier.forward_s != row.forward_s || earlier.backward_s != row.backward_s)
      doubts.push_back(fmt::format("Rows {} and {} give different times for '{}', and the later one is used.",
                                   earlier.row, row.row, printable(row.target)));
  }
  return doubts;
}

/// Takes the units from a row such as ";(ms);(ms)", if this is one.
bool read_units(const Strings& cells, TimeColumns& columns) {
  const auto unit_of = [&](const TimeColumn& column) {
    std::string text = column.index < length(cells) ? lower(cells[column.index]) : "";
    std::erase_if(text, [](char c) { return contains(std::string_view("()[]"), c); });
    return seconds_in(text);
  };
  const auto forward = unit_of(columns.forward);
  const auto backward = unit_of(columns.backward);
  if (!forward || !backward) return false;
  columns.forward.unit_s = forward;
  columns.backward.unit_s = backward;
  return true;
}

std::optional<char> usual_decimal_mark(std::span<const Strings> rows, const TimeColumns& columns) {
  for (const Strings& cells : rows) {
    for (const int index : {columns.forward.index, columns.backward.index}) {
      if (const auto mark = index < length(cells) ? decimal_mark_in(cells[index]) : std::nullopt) return mark;
    }
  }
  return std::nullopt;
}

}  // namespace

TimesTable parse_times(std::string_view text) {
  const std::vector<Strings> rows = parse_csv(text);
  const auto header =
      std::ranges::find_if(rows, [](const Strings& cells) { return !has_a_time(cells) && header_of(cells); });
  TimeColumns columns = header == rows.end() ? TimeColumns() : *header_of(*header);
  const auto first = header == rows.end() ? std::ranges::find_if(rows, has_a_time) : header + 1;
  if (header == rows.end() && first != rows.begin()) columns = columns_under(*std::prev(first));
  // A column of that name may also count a layer's units.
  if (std::none_of(first, rows.end(), [&](const Strings& cells) { return unit_of_row(columns, cells); }))
    columns.unit = -1;
  share_units(columns, {rows.begin(), header == rows.end() ? first : header});
  const std::optional<char> mark = usual_decimal_mark({first, rows.end()}, columns);
  std::vector<TimedRow> timed;
  for (int i = static_cast<int>(first - rows.begin()); i < length(rows); ++i) {
    const Strings& cells = rows[i];
    if (join(cells, "").empty() || cells[0].starts_with('#') || read_units(cells, columns)) continue;
    within(fmt::format("row {}", i + 1), [&] {
      if (columns.target >= length(cells) || cells[columns.target].empty()) fail("it names no scope or node");
      // Unquoted decimal commas between commas would otherwise be read as other numbers.
      const size_t width = header == rows.end() ? 3 : header->size();
      if (cells.size() > width && is_number(cells[width]))
        fail("it has more than {} columns; with decimal commas, separate the columns by semicolons", width);
      const TimeColumns own = with_unit_of_row(columns, cells);
      timed.push_back({i + 1, cells[own.target], time_in(cells, own.forward, mark, "forward"),
                       time_in(cells, own.backward, mark, "backward")});
    });
  }
  if (timed.empty()) fail("it has no times; a row is a scope or node, forward ms and backward ms");
  Strings doubts =
      header == rows.end() ? doubts_about_titles({rows.begin(), first}) : doubts_about_columns(*header, columns);
  append(doubts, doubts_about_repeats(timed));
  return {std::move(timed), std::move(doubts)};
}

}  // namespace stagecut
