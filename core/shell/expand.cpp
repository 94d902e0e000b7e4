#include "core/shell/expand.h"

#include <cctype>

#include "core/base/lists.h"
#include "core/shell/arithmetic.h"

namespace stagecut::shell {
namespace {

/// '@' or '*' for a subscript that asks for every element, and otherwise 0.
char whole_array_mark(const std::string& name, const Word& subscript) {
  const std::string mark = subscript.size() == 1 ? spelling(subscript[0].literal) : name;
  return mark == "@" || mark == "*" ? mark[0] : '\0';
}

/// ${value#pattern} and ${value%pattern} drop the shortest matching start or end, and ## and %% the longest.
Text without_an_end(const Text& value, const Text& pattern, const std::string& operation) {
  const std::string plain = spelling(value);
  const bool at_front = operation[0] == '#';
  for (size_t step = 0; step <= plain.size(); ++step) {
    const size_t size = operation.size() == 2 ? plain.size() - step : step;
    if (matches_pattern(pattern, plain.substr(at_front ? 0 : plain.size() - size, size)))
      return slice(value, at_front ? size : 0, plain.size() - size);
  }
  return value;
}

Text with_replacement(const Text& value, const std::string& from, const Text& to, bool everywhere) {
  const std::string plain = spelling(value);
  Text result;
  size_t done = 0;
  for (size_t at = plain.find(from); !from.empty() && at != std::string::npos; at = plain.find(from, done)) {
    append(result, slice(value, done, at - done));
    append(result, to);
    done = at + from.size();
    if (!everywhere) break;
  }
  append(result, slice(value, done));
  return result;
}

/// Gathers the arguments that one word gives.
class Splitter {
 public:
  explicit Splitter(std::vector<Text>& arguments) : arguments_(arguments) {}

  void keep(const Text& text) {
    if (!is_open_) arguments_.emplace_back();
    is_open_ = true;
    append(arguments_.back(), text);
  }

  void split(const Text& text) {
    for (const Letter& letter : text) {
      if (is_blank(letter.c)) {
        end_argument();
      } else {
        keep({letter});
      }
    }
  }

  void end_argument() { is_open_ = false; }

 private:
  std::vector<Text>& arguments_;
  bool is_open_ = false;
};

}  // namespace

std::vector<Text> Expander::arguments(const std::vector<Word>& words) {
  std::vector<Text> result;
  for (const Word& word : words) {
    Splitter splitter(result);
    for (const Part& part : word) {
      const std::vector<Text> texts = expanded(part);
      for (const Text& text : texts) {
        if (&text != texts.data()) splitter.end_argument();
        if (part.quoted || part.kind == Part::Kind::Literal) {
          splitter.keep(text);
        } else {
          splitter.split(text);
        }
      }
    }
  }
  return result;
}

Text Expander::whole(const Word& word) {
  Text result;
  for (const Part& part : word) append(result, joined(expanded(part), " "));
  return result;
}

void Expander::assign(const Assignment& assignment) {
  const auto old = variables_.find(assignment.name);
  Variable variable = old ? *old : Variable();
  if (!assignment.is_array) {
    const std::string where = assignment.subscript.empty() ? "0" : spelling(key(variable, assignment.subscript));
    const Text* before = assignment.appends ? variable.at(where) : nullptr;
    Text value = before != nullptr ? *before : Text();
    append(value, whole(assignment.values[0]));
    variable.put(where, std::move(value));
    variable.is_array = variable.is_array || !assignment.subscript.empty();
  } else if (variable.has_named_keys) {
    for (const Text& entry : arguments(assignment.values)) {  // [key]=value
      variables_.spend(variable.keys.size());
      const std::string plain = spelling(entry);
      if (const size_t end = plain.find("]="); plain.starts_with('[') && end != std::string::npos)
        variable.put(plain.substr(1, end - 1), slice(entry, end + 2));
    }
  } else {
    if (!assignment.appends) variable.values.clear();
    append(variable.values, arguments(assignment.values));
    variable = Variable::array(std::move(variable.values));
  }
  variables_.set(assignment.name, std::move(variable));
}

std::vector<Text> Expander::expanded(const Part& part) {
  std::vector<Text> texts;
  switch (part.kind) {
    case Part::Kind::Literal: texts = {part.literal}; break;
    case Part::Kind::Variable: texts = variable(part); break;
    case Part::Kind::Arithmetic: texts = {calculate(whole(part.operands[0]), variables_).text()}; break;
    case Part::Kind::Output: texts = {output_of_(part.commands)}; break;
  }
  for (Text& text : texts) {
    variables_.spend(text.size() + 1);
    for (Letter& letter : text) letter.quoted = part.quoted;
  }
  return texts;
}

std::vector<Text> Expander::variable(const Part& part) {
  const char mark = whole_array_mark(part.name, part.subscript);
  std::string name = part.name;
  if (part.prefix == '!' && mark != 0) {
    const auto array = variables_.find(name);
    return array ? mapped(array->keys, text_of) : std::vector<Text>{variables_.value(name)};
  }
  if (part.prefix == '!') {
    const Text target = variables_.value(name);
    if (!is_certain(target)) return {target};
    name = spelling(target);
  }

  auto found = look_up(name, part.subscript);
  if (part.operation.find_first_of("-=+") != std::string::npos) return with_default(part, std::move(found));
  std::vector<Text> values = found ? *std::move(found) : std::vector<Text>{hole(variables_.doubts.about({name}))};
  const Text all = joined(values, "");
  if (part.prefix == '#') {
    return {Number{mark != 0 ? length(values) : length(all), variables_.doubts.in(all)}.text()};
  }
  if (part.operation == ":" && mark != 0) return {hole(variables_.doubts.about({}))};
  if (!part.operation.empty() && !part.operation.ends_with('?')) {
    for (Text& value : values) value = edited(part, value);
  }
  if (mark != '*' || !part.quoted) return values;
  const std::string separators = variables_.find("IFS") ? spelling(variables_.value("IFS")) : " ";
  return {joined(values, separators.substr(0, 1))};
}

std::optional<std::vector<Text>> Expander::look_up(const std::string& name, const Word& subscript) {
  // A function's arguments are in "@". The script itself is taken to have none but those that the user gives.
  const auto arguments = variables_.find(name == "*" || name == "#" || is_number(name) ? "@" : name);
  if (name == "@" || name == "*") return arguments ? arguments->values : std::vector<Text>();
  if (name == "#") return std::vector<Text>{Number{arguments ? length(arguments->values) : 0}.text()};
  if (is_number(name) && name != "0" && arguments) {
    const Text* argument = arguments->at(std::to_string(parse_integer(name).value_or(0) - 1));
    return std::vector<Text>{argument != nullptr ? *argument : Text()};
  }
  if (name.empty() || !is_name_letter(name[0])) return std::vector<Text>{hole(variables_.doubts.about({}))};

  const auto variable = is_number(name) ? variables_.find(name) : arguments;
  if (!variable) return std::nullopt;
  if (whole_array_mark(name, subscript) != 0) return variable->values;
  const Text where = subscript.empty() ? text_of("0") : key(*variable, subscript);
  if (!is_certain(where)) return std::vector<Text>{hole(variables_.doubts.in(where))};
  const Text* element = variable->at(spelling(where));
  if (element == nullptr) {  // the array may be longer than it seems
    const Doubt doubt = variables_.doubts.in(joined(variable->values, ""));
    return std::vector<Text>{doubt == kCertain ? Text() : hole(doubt)};
  }
  return std::vector<Text>{*element};
}

/// ${name:-default}, ${name:=default} and ${name:+other}, with or without the colon.
std::vector<Text> Expander::with_default(const Part& part, std::optional<std::vector<Text>> found) {
  if (!found) variables_.assumed_unset.insert(part.name);
  const auto variable = variables_.find(part.name);
  const bool is_unset = !found || (variable && variable->is_unset());
  const bool is_missing = is_unset || (part.operation[0] == ':' && joined(*found, "").empty());
  if (part.operation.back() == '+') {
    if (is_missing) return {Text()};
    Text other = whole(part.operands[0]);
    const Doubt doubt = variables_.doubts.in(joined(*found, ""));
    for (Letter& letter : other) letter.doubt = variables_.doubts.both(letter.doubt, doubt);
    return {other};
  }
  if (!is_missing) return *std::move(found);
  const Text usual = whole(part.operands[0]);
  if (part.operation.back() == '=') variables_.set(part.name, Variable::plain(usual));
  return {usual};
}

Text Expander::edited(const Part& part, const Text& value) {
  const std::string& operation = part.operation;
  const std::vector<Text> operands = mapped(part.operands, [&](const Word& operand) { return whole(operand); });
  Doubts& doubts = variables_.doubts;
  if (const Doubt doubt = doubts.both(doubts.in(value), doubts.in(joined(operands, ""))); doubt != kCertain)
    return hole(doubt);
  // Matching is tried at every length, so its work is quadratic. The divisor is tuned.
  variables_.spend(value.size() * (value.size() + joined(operands, "").size()) / 16);

  if (operation[0] == '#' || operation[0] == '%') return without_an_end(value, operands[0], operation);
  const std::string first = spelling(operands[0]);
  if (operation[0] == '/' && first.find_first_of("*?[#%") == std::string::npos)
    return with_replacement(value, first, operands.size() > 1 ? operands[1] : Text(), operation == "//");
  if (operation == ",,") return text_of(lower(spelling(value)));
  if (operation == "^^") return text_of(upper(spelling(value)));
  if (operation == ":") {
    const Number start = calculate(operands[0], variables_);
    const Number count = operands.size() > 1 ? calculate(operands[1], variables_) : Number{length(value)};
    if (start.doubt == kCertain && count.doubt == kCertain && start.value >= 0 && count.value >= 0)
      return slice(value, start.value, count.value);
  }
  return hole(doubts.about({}));
}

Text Expander::key(const Variable& array, const Word& subscript) {
  Text written = whole(subscript);
  if (array.has_named_keys) return written;
  Number index = calculate(written, variables_);
  if (index.value < 0) index.value += length(array.values);
  return index.text();
}

}  // namespace stagecut::shell
