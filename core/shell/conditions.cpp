#include "core/shell/conditions.h"

#include "core/base/limits.h"
#include "core/base/lists.h"
#include "core/shell/arithmetic.h"

namespace stagecut::shell {
namespace {

class Tester {
 public:
  Tester(std::span<const Text> words, bool has_patterns, Variables& variables)
      : rest_(words), has_patterns_(has_patterns), variables_(variables), doubts_(variables.doubts) {}

  Truth result() {
    if (rest_.empty()) return {false};
    const Truth truth = alternatives(0);
    if (rest_.empty()) return truth;
    // A doubtful variable holds both of its values, and so may be several words.
    return {.doubt =
                doubts_.both(truth.doubt, doubts_.about(doubts_.names_in(joined({rest_.begin(), rest_.end()}, ""))))};
  }

 private:
  bool take(std::string_view mark) {
    if (rest_.empty() || spelling(rest_[0]) != mark) return false;
    rest_ = rest_.subspan(1);
    return true;
  }

  Text next() {
    if (rest_.empty()) return {};
    const Text& word = rest_[0];
    rest_ = rest_.subspan(1);
    return word;
  }

  Truth unknown() { return {.doubt = doubts_.about({})}; }

  Truth alternatives(int depth) {
    Truth truth = conjunction(depth);
    while (take("||") || take("-o")) truth = either_holds(truth, conjunction(depth), doubts_);
    return truth;
  }

  Truth conjunction(int depth) {
    Truth truth = primary(depth);
    while (take("&&") || take("-a")) truth = both_hold(truth, primary(depth), doubts_);
    return truth;
  }

  Truth primary(int depth) {
    if (depth > limits::kNesting) return unknown();
    if (take("!")) return primary(depth + 1).negated();
    if (take("(")) {
      const Truth inside = alternatives(depth + 1);
      return take(")") ? inside : unknown();
    }
    const Text first = next();
    const std::string mark = rest_.empty() ? "" : spelling(rest_[0]);
    if (contains(split("= == != =~ < > -eq -ne -lt -le -gt -ge", ' '), mark) && take(mark))
      return comparison(first, mark, next());
    const std::string word = spelling(first);
    if (word == "-z") return is_filled(next()).negated();
    if (word == "-n") return is_filled(next());
    if (word == "-v") {
      const auto variable = variables_.find(spelling(next()));
      return {variable && !variable->is_unset()};
    }
    if (word.size() != 2 || word[0] != '-') return is_filled(first);
    next();
    return unknown();
  }

  /// Whether a text is not empty. One certain letter settles that. A lone variable that was never set is taken as
  /// empty.
  Truth is_filled(const Text& text) {
    if (std::ranges::any_of(text, [](const Letter& letter) { return letter.doubt == kCertain; })) return {true};
    const Strings names = doubts_.names_in(text);
    if (text.size() == 1 && names.size() == 1 && !variables_.find(names[0])) {
      variables_.assumed_unset.insert(names[0]);
      return {false};
    }
    return {false, doubts_.in(text)};
  }

  Truth comparison(const Text& left, const std::string& mark, Text right) {
    if (mark[0] == '-') {
      const std::map<std::string, std::string> marks = {{"-eq", "=="}, {"-ne", "!="}, {"-lt", "<"},
                                                        {"-le", "<="}, {"-gt", ">"},  {"-ge", ">="}};
      const Number number = calculate(joined({left, right}, marks.at(mark)), variables_);
      return {number.value != 0, number.doubt};
    }
    if (mark == "=~" || mark == "<" || mark == ">") return {.doubt = doubts_.about(doubts_.names_in(left))};
    for (Letter& letter : right) letter.quoted = letter.quoted || !has_patterns_;
    variables_.spend(left.size() * right.size());
    const Truth equal = right.empty() ? is_filled(left).negated() : matches(left, right, doubts_);
    return mark == "!=" ? equal.negated() : equal;
  }

  std::span<const Text> rest_;
  bool has_patterns_;
  Variables& variables_;
  Doubts& doubts_;
};

}  // namespace

Truth both_hold(Truth first, Truth second, Doubts& doubts) {
  if (first.is_surely(false) || second.is_surely(false)) return {false};
  return {true, doubts.both(first.doubt, second.doubt)};
}

Truth either_holds(Truth first, Truth second, Doubts& doubts) {
  return both_hold(first.negated(), second.negated(), doubts).negated();
}

Truth matches(const Text& text, const Text& pattern, Doubts& doubts) {
  if (spelling(pattern) == "*" && !pattern[0].quoted) return {true};
  return {matches_pattern(pattern, spelling(text)), doubts.both(doubts.in(text), doubts.in(pattern))};
}

Truth test(const std::vector<Text>& words, bool has_patterns, Variables& variables) {
  return Tester(words, has_patterns, variables).result();
}

}  // namespace stagecut::shell
