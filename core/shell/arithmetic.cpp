#include "core/shell/arithmetic.h"

#include <charconv>
#include <cmath>

#include "core/base/limits.h"
#include "core/base/lists.h"

namespace stagecut::shell {
namespace {

struct Operator {
  std::string_view mark;
  int precedence = 0;
};

/// Bash's binary operators, of which a higher precedence binds tighter. Longer marks come before those that they start
/// with.
constexpr auto kOperators = std::to_array<Operator>({{"**", 11},
                                                     {"||", 1},
                                                     {"&&", 2},
                                                     {"==", 6},
                                                     {"!=", 6},
                                                     {"<=", 7},
                                                     {">=", 7},
                                                     {"<<", 8},
                                                     {">>", 8},
                                                     {"|", 3},
                                                     {"^", 4},
                                                     {"&", 5},
                                                     {"<", 7},
                                                     {">", 7},
                                                     {"+", 9},
                                                     {"-", 9},
                                                     {"*", 10},
                                                     {"/", 10},
                                                     {"%", 10}});

std::optional<bool> compared(std::string_view mark, int64_t a, int64_t b) {
  if (mark == "||") return a != 0 || b != 0;
  if (mark == "&&") return a != 0 && b != 0;
  if (mark == "==") return a == b;
  if (mark == "!=") return a != b;
  if (mark == "<=") return a <= b;
  if (mark == ">=") return a >= b;
  if (mark == "<") return a < b;
  if (mark == ">") return a > b;
  return std::nullopt;
}

/// Nothing on a division by zero, or if an operand or a product reaches 2^53. Below that a double holds every integer,
/// so working in doubles is exact and cannot overflow.
std::optional<int64_t> applied(std::string_view mark, int64_t a, int64_t b) {
  if (const auto holds = compared(mark, a, b)) return *holds ? 1 : 0;
  const auto x = static_cast<double>(a);
  const auto y = static_cast<double>(b);
  const auto exact = [](double result) {
    return std::abs(result) < 0x1p53 ? std::optional(static_cast<int64_t>(result)) : std::nullopt;
  };
  if (!exact(x) || !exact(y)) return std::nullopt;
  if (mark == "+") return a + b;
  if (mark == "-") return a - b;
  if (mark == "*") return exact(x * y);
  if (mark == "**") return exact(std::pow(x, y));
  if (mark == "<<") return exact(x * std::exp2(y));
  if (mark == ">>") return exact(std::floor(x / std::exp2(y)));
  if (mark == "/" || mark == "%") return b == 0 ? std::nullopt : std::optional(mark == "/" ? a / b : a % b);
  const auto left = static_cast<uint64_t>(a);
  const auto right = static_cast<uint64_t>(b);
  if (mark == "|") return left | right;
  return mark == "&" ? left & right : left ^ right;
}

/// Evaluates as it parses, by recursive descent.
class Calculator {
 public:
  Calculator(const Text& expression, Variables& variables, int depth)
      : plain_(spelling(expression)),
        rest_(plain_),
        doubt_(variables.doubts.in(expression)),
        variables_(variables),
        depth_(depth) {}

  Number result() {
    variables_.spend(plain_.size());
    if (doubt_ != kCertain) return {.doubt = doubt_};
    if (trim(rest_).empty()) return {};
    Number last = choice();
    while (take(",")) last = choice();
    return trim(rest_).empty() ? last : give_up();
  }

 private:
  bool take(std::string_view mark) {
    rest_ = trim(rest_);
    if (!rest_.starts_with(mark)) return false;
    rest_.remove_prefix(mark.size());
    return true;
  }

  std::string take_word() {
    rest_ = trim(rest_);
    const std::string_view word = rest_.substr(0, std::ranges::find_if_not(rest_, is_name_letter) - rest_.begin());
    rest_.remove_prefix(word.size());
    return std::string(word);
  }

  /// Drops the rest of the expression, whose value is then unknown.
  Number give_up() {
    rest_ = {};
    return {.doubt = variables_.doubts.about({})};
  }

  Number combined(std::string_view mark, Number a, Number b) {
    if (const Doubt doubt = variables_.doubts.both(a.doubt, b.doubt); doubt != kCertain) return {.doubt = doubt};
    const auto value = applied(mark, a.value, b.value);
    return value ? Number{*value} : Number{.doubt = variables_.doubts.about({})};
  }

  /// `work`, one level further down.
  template <class Work>
  Number nested(const Work& work) {
    if (depth_ >= limits::kNesting) return give_up();
    ++depth_;
    const Number number = work();
    --depth_;
    return number;
  }

  static bool is_false(Number number) { return number.doubt == kCertain && number.value == 0; }
  Number negated(Number number) { return combined("==", {0}, number); }

  /// Parses an operand that Bash evaluates only if `condition` holds, so that its assignments depend on that too.
  template <class Work>
  Number only_if(Number condition, const Work& work) {
    const Number outer = reached_;
    if (!is_false(outer)) reached_ = is_false(condition) ? condition : combined("&&", outer, condition);
    const Number number = work();
    reached_ = outer;
    return number;
  }

  Number choice() {
    return nested([&] {
      const Number condition = binary(1);
      if (!take("?")) return condition;
      const Number yes = only_if(condition, [&] { return choice(); });
      const Number no = take(":") ? only_if(negated(condition), [&] { return choice(); }) : give_up();
      if (condition.doubt != kCertain) return condition;
      return condition.value != 0 ? yes : no;
    });
  }

  /// Precedence climbing: takes operators that bind at least this tightly. The right operand takes only tighter ones,
  /// which makes them group from the left, except for `**`, which groups from the right.
  Number binary(int least_precedence) {
    Number left = operand();
    while (true) {
      rest_ = trim(rest_);
      const auto* const found =
          std::ranges::find_if(kOperators, [&](const Operator& each) { return rest_.starts_with(each.mark); });
      if (found == kOperators.end() || found->precedence < least_precedence) return left;
      take(found->mark);
      const int tighter = found->mark == "**" ? found->precedence : found->precedence + 1;
      const auto right = [&] { return nested([&] { return binary(tighter); }); };
      if (found->mark != "&&" && found->mark != "||") {
        left = combined(found->mark, left, right());
        continue;
      }
      const Number goes_on = found->mark == "&&" ? left : negated(left);
      const Number second = only_if(goes_on, right);
      left = combined(found->mark, left, is_false(goes_on) ? left : second);
    }
  }

  Number operand() {
    if (take("(")) {
      const Number inside = choice();
      return take(")") ? inside : give_up();
    }
    for (const std::string_view step : {"++", "--"}) {
      if (!take(step)) continue;
      const std::string name = take_word();
      return store(name, combined(step.substr(1), value_of(name), {1}));
    }
    const auto next = [&] { return nested([&] { return operand(); }); };
    if (take("-")) return combined("-", {0}, next());
    if (take("+")) return next();
    if (take("!")) return negated(next());
    const std::string word = take_word();
    if (word.empty()) return give_up();
    return is_digit(word[0]) ? literal(word) : variable(word);
  }

  Number literal(std::string_view word) {
    int base = word.starts_with('0') ? 8 : 10;
    if (word.starts_with("0x")) {
      base = 16;
      word.remove_prefix(2);
    }
    Number number;
    const auto [end, error] = std::from_chars(word.begin(), word.end(), number.value, base);
    return error == std::errc() && end == word.end() ? number : give_up();
  }

  Number variable(const std::string& name) {
    if (take("[")) {
      const Number index = choice();
      const auto array = variables_.find(name);
      const Text* element = array ? array->at(std::to_string(index.value)) : nullptr;
      return take("]") && index.doubt == kCertain && element != nullptr ? evaluated(*element) : give_up();
    }
    for (const std::string_view step : {"++", "--"}) {
      if (!take(step)) continue;
      const Number before = value_of(name);
      store(name, combined(step.substr(1), before, {1}));
      return before;
    }
    for (const std::string_view update : {"+=", "-=", "*=", "/=", "%="}) {
      if (take(update)) return store(name, combined(update.substr(0, 1), value_of(name), choice()));
    }
    if (!rest_.starts_with("==") && take("=")) return store(name, choice());
    return value_of(name);
  }

  Number value_of(const std::string& name) { return evaluated(variables_.value(name)); }

  /// A variable may hold an expression.
  Number evaluated(const Text& text) {
    return nested([&] { return Calculator(text, variables_, depth_).result(); });
  }

  Number store(const std::string& name, Number number) {
    if (is_false(reached_)) return number;
    number.doubt = variables_.doubts.both(number.doubt, reached_.doubt);
    variables_.set(name, Variable::plain(number.text()));
    return number;
  }

  std::string plain_;
  std::string_view rest_;
  Doubt doubt_;
  Variables& variables_;
  int depth_;
  Number reached_{1};  ///< whether Bash evaluates the part that is being parsed
};

}  // namespace

Number calculate(const Text& expression, Variables& variables) {
  return Calculator(expression, variables, 0).result();
}

}  // namespace stagecut::shell
