#include "core/base/json.h"

#include <nlohmann/json.hpp>

#include <cmath>

#include "core/base/error.h"
#include "core/base/limits.h"
#include "core/base/lists.h"
#include "core/base/text.h"

namespace stagecut {
namespace {

/// The position of the last character of the string or comment that starts at `at`, or `at` if none does.
size_t end_of_literal(std::string_view text, size_t at) {
  const std::string_view rest = text.substr(at);
  if (rest.starts_with("//")) return std::min(text.find('\n', at), text.size());
  if (rest.starts_with("/*")) return std::min(text.find("*/", at + 2), text.size()) + 1;
  if (!rest.starts_with('"')) return at;
  for (++at; at < text.size() && text[at] != '"'; ++at) {
    if (text[at] == '\\') ++at;
  }
  return at;
}

/// Python writes these without quotes.
std::string_view non_finite_at_start(std::string_view text) {
  for (const std::string_view word : {"NaN", "Infinity", "-Infinity"}) {
    if (text.starts_with(word)) return word;
  }
  return "";
}

/// Blanks out trailing commas and puts NaN and Infinity in quotes, without moving anything to another line, so that the
/// parser's errors name the right one. Throws an Error if it nests too deep.
std::string relaxed(std::string text) {
  std::vector<size_t> quotes;  // to be put in before these positions
  int depth = 0;
  size_t comma = std::string::npos;
  for (size_t at = 0; at < text.size(); at = end_of_literal(text, at) + 1) {
    const char c = text[at];
    if (c == ' ' || c == '\n' || c == '\t' || c == '\r' || c == '/') continue;
    if ((c == '[' || c == '{') && ++depth > limits::kNesting) {
      fail("it nests deeper than the limit of {} levels", limits::kNesting);
    }
    if (c == ']' || c == '}') {
      --depth;
      if (comma != std::string::npos) text[comma] = ' ';
    }
    comma = c == ',' ? at : std::string::npos;
    if (c != 'N' && c != 'I' && c != '-') continue;
    if (const std::string_view word = non_finite_at_start(std::string_view(text).substr(at)); !word.empty()) {
      quotes.insert(quotes.end(), {at, at + word.size()});
      at += word.size() - 1;
    }
  }
  if (quotes.empty()) return text;
  std::string quoted;
  size_t done = 0;
  for (const size_t at : quotes) {
    quoted.append(text, done, at - done) += '"';
    done = at;
  }
  return quoted.append(text, done);
}

/// Throws an Error if one object has a key twice with different values. Keys that stand for comments, such as "_note",
/// may repeat.
void check_members(std::vector<std::pair<std::string_view, std::string_view>> members, std::string_view text) {
  std::ranges::stable_sort(members, {}, [](const auto& member) { return member.first; });
  for (size_t i = 1; i < members.size(); ++i) {
    const auto& [key, value] = members[i];
    if (key != members[i - 1].first || value == members[i - 1].second || matches_any("_* /* #* comment*", key))
      continue;
    fail("line {}: the key '{}' is written twice, with different values",
         1 + std::ranges::count(text.substr(0, key.begin() - text.begin()), '\n'), printable(key));
  }
}

/// The parser would keep the last value of a repeated key without a word. `text` is valid JSON.
void check_keys(std::string_view text) {
  std::vector<std::vector<std::pair<std::string_view, std::string_view>>> open;  // the members of each level so far
  std::string_view literal;
  for (size_t at = 0; at < text.size(); at = end_of_literal(text, at) + 1) {
    const char c = text[at];
    if (c == '"') literal = text.substr(at + 1, end_of_literal(text, at) - at - 1);
    if (c == '{' || c == '[') open.emplace_back();
    if (c == ':') open.back().emplace_back(literal, text.substr(at + 1));
    if ((c == ',' || c == '}') && !open.back().empty()) {
      std::string_view& value = open.back().back().second;
      value = trim(value.substr(0, text.data() + at - value.data()));
    }
    if (c != '}' && c != ']') continue;
    check_members(std::move(open.back()), text);
    open.pop_back();
  }
}

}  // namespace

Field::Field(std::shared_ptr<const nlohmann::json> value, std::string place)
    : value_(std::move(value)), place_(std::move(place)) {}

Field Field::parse(std::string text) {
  if (trim(text).empty()) fail("the file is empty");
  text = relaxed(std::move(text));
  try {
    auto value = std::make_shared<const nlohmann::json>(nlohmann::json::parse(text, nullptr, true, true));
    check_keys(text);
    return {std::move(value), ""};
  } catch (const nlohmann::json::exception& error) {
    const std::string_view what = error.what();
    fail("it is not valid JSON: {}", printable(what.substr(what.find("] ") + 2, 200)));
  }
}

Field Field::child(const nlohmann::json& value, std::string place) const {
  return {std::shared_ptr<const nlohmann::json>(value_, &value), std::move(place)};
}

Field Field::member(const nlohmann::json& value, std::string_view key) const {
  return child(value, place_.empty() ? std::string(key) : (place_ + '.').append(key));
}

bool Field::is_object() const {
  return value_->is_object();
}
bool Field::is_list() const {
  return value_->is_array();
}
bool Field::is_text() const {
  return value_->is_string();
}
bool Field::is_integer() const {
  return value_->is_number_integer();
}
bool Field::is_flag() const {
  return value_->is_boolean();
}

std::optional<Field> Field::find(std::string_view key) const {
  if (!is_object()) reject_as_not("an object");
  const auto found = value_->find(key);
  if (found == value_->end() || found->is_null()) return std::nullopt;
  return member(*found, key);
}

bool Field::is_null(std::string_view key) const {
  return !find(key) && value_->contains(key);
}

Field Field::at(std::string_view key) const {
  if (auto found = find(key)) return *std::move(found);
  reject(fmt::format("'{}' is missing", key));
}

std::vector<Field> Field::items() const {
  if (!is_list()) reject_as_not("a list");
  std::vector<Field> result;
  result.reserve(value_->size());
  for (const auto& item : *value_) result.push_back(child(item, fmt::format("{}[{}]", place_, result.size())));
  return result;
}

std::vector<std::pair<std::string, Field>> Field::members() const {
  if (!is_object()) reject_as_not("an object");
  std::vector<std::pair<std::string, Field>> result;
  for (const auto& item : value_->items()) {
    if (!item.value().is_null()) result.emplace_back(item.key(), member(item.value(), item.key()));
  }
  return result;
}

std::string Field::text() const {
  if (value_->is_number()) return dump();
  if (!is_text()) reject_as_not("text");
  return value_->get<std::string>();
}

int64_t Field::integer() const {
  if (is_integer() && (!value_->is_number_unsigned() || value_->get<int64_t>() >= 0)) return value_->get<int64_t>();
  const double value = real();
  if (value != std::floor(value) || std::abs(value) > 0x1p63) reject_as_not("a whole number");
  return saturated(value);
}

int64_t Field::integer(int64_t least, int64_t most) const {
  const int64_t value = integer();
  if (value < least || value > most) reject_as_not(fmt::format("from {} to {}", least, most));
  return value;
}

Ints Field::integers() const {
  return mapped(items(), [](const Field& item) { return item.integer(); });
}

double Field::real() const {
  if (value_->is_number()) return value_->get<double>();
  if (const auto value = is_text() ? parse_real(text()) : std::nullopt) return *value;
  reject_as_not("a number");
}

double Field::amount() const {
  const double value = real();
  if (value < 0 || value > 1e30) reject_as_not("from 0 to 1e30");
  return value;
}

bool Field::flag() const {
  if (is_flag()) return value_->get<bool>();
  const std::string spelt = value_->is_primitive() && !value_->is_null() ? lower(trim(text())) : "";
  const bool on = spelt == "true" || parse_real(spelt) == 1.0;
  if (!on && spelt != "false" && parse_real(spelt) != 0.0) reject_as_not("true or false");
  return on;
}

std::string Field::dump() const {
  return value_->dump();
}

std::string Field::text_or(std::string_view key, std::string_view otherwise) const {
  const auto found = find(key);
  return found ? found->text() : std::string(otherwise);
}

double Field::amount_or(std::string_view key, double otherwise) const {
  const auto found = find(key);
  return found ? found->amount() : otherwise;
}

bool Field::flag_or(std::string_view key, bool otherwise) const {
  const auto found = find(key);
  return found ? found->flag() : otherwise;
}

std::vector<Field> Field::items_of(std::string_view key) const {
  const auto found = find(key);
  return found ? found->items() : std::vector<Field>();
}

void Field::allow_only(const std::vector<std::string_view>& keys) const {
  if (!is_object()) reject_as_not("an object");
  for (const auto& item : value_->items()) {
    if (contains(keys, item.key()) || item.key() == "$schema") continue;
    const Strings known(keys.begin(), keys.end());
    const std::string hint = did_you_mean(item.key(), known);
    reject(fmt::format("'{}' is not a key here{}", item.key(),
                       hint.empty() ? "; the keys are " + listed(known, 30) : hint));
  }
}

void Field::check_format(std::string_view format, int newest) const {
  if (const std::string stated = text_or("format", format); lower(stated) != format) {
    reject(fmt::format("its format is '{}', not '{}'", stated, format));
  }
  const auto version = find("version");
  if (version && version->integer() < 1) version->reject("versions start at 1");
  if (version && version->integer() > newest) {
    reject(fmt::format("it is version {} of {}, and this release reads up to version {}", version->integer(), format,
                       newest));
  }
}

void Field::reject(std::string_view reason) const {
  fail("{}{}{}", place_, place_.empty() ? "" : ": ", reason);
}

void Field::reject_as_not(std::string_view kind) const {
  constexpr int kLongestQuoted = 40;
  const std::string spelt = dump();
  reject(fmt::format("{}{} is not {}", printable(spelt.substr(0, kLongestQuoted)),
                     length(spelt) > kLongestQuoted ? "…" : "", kind));
}

}  // namespace stagecut
