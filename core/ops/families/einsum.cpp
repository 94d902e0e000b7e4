#include <map>

#include "core/base/text.h"
#include "core/ops/families/families.h"
#include "core/ops/shapes.h"

namespace stagecut {
namespace {

/// An equation with a letter for every dimension. Those of an ellipsis get digits, aligned at the right.
struct Equation {
  Strings operands;
  std::string result;
  std::map<char, int64_t> extents;
};

Equation parse_equation(const Call& call) {
  constexpr std::string_view kEllipsisLetters = "0123456789";
  const std::string text = replace_all(call.attrs.text("equation"), " ", "");
  const size_t arrow = text.find("->");
  const auto terms = split(std::string_view(text).substr(0, arrow), ',');
  if (terms.size() != call.inputs.size()) fail("the equation '{}' does not have {} operands", text, call.inputs.size());

  Equation equation;
  size_t ellipsis = 0;
  for (int i = 0; i < length(terms); ++i) {
    // The dimensions that "..." stands for: the rank less the term's other letters, of which the dots are 3.
    const size_t spanned = std::clamp(call.inputs[i].rank() - length(terms[i]) + 3, 0, length(kEllipsisLetters));
    if (terms[i].find("...") != std::string_view::npos) ellipsis = std::max(ellipsis, spanned);
    const std::string letters =
        replace_all(terms[i], "...", kEllipsisLetters.substr(kEllipsisLetters.size() - spanned));
    if (length(letters) != call.inputs[i].rank())
      fail("'{}' does not fit shape {}", terms[i], format_list(call.shape(i)));
    for (int d = 0; d < length(letters); ++d) {
      int64_t& extent = equation.extents.try_emplace(letters[d], 1).first->second;
      extent = broadcast_shapes({extent}, {call.shape(i)[d]})[0];
    }
    equation.operands.push_back(letters);
  }

  const std::string_view batch = kEllipsisLetters.substr(kEllipsisLetters.size() - ellipsis);
  equation.result = arrow == std::string::npos ? std::string(batch) : replace_all(text.substr(arrow + 2), "...", batch);
  for (const auto& [letter, extent] : equation.extents) {
    if (arrow == std::string::npos && std::ranges::count(text, letter) == 1) equation.result += letter;
  }
  for (const char letter : equation.result) {
    if (!equation.extents.contains(letter) || std::ranges::count(equation.result, letter) > 1) {
      fail("the result of '{}' does not follow from its operands", text);
    }
  }
  return equation;
}

Types infer_einsum(const Call& call) {
  const Equation equation = parse_equation(call);
  return shaped(call, mapped(equation.result, [&](char letter) { return equation.extents.at(letter); }));
}

Rule einsum_rule(const Call& call) {
  const Equation equation = parse_equation(call);
  Rule rule;
  std::map<char, int> factors;
  for (const char letter : join(equation.operands, "")) {
    if (factors.contains(letter)) continue;
    const bool diagonal =
        std::ranges::any_of(equation.operands, [&](auto& term) { return std::ranges::count(term, letter) > 1; });
    const Role role = contains(equation.result, letter) ? Role::Free : Role::Sum;
    factors[letter] =
        rule.add(equation.extents.at(letter), fmt::format("index {}", letter), diagonal ? Role::Fixed : role);
  }
  const auto spell = [&](const std::string& term) {
    return mapped(term, [&](char letter) { return std::vector{factors.at(letter)}; });
  };
  for (int i = 0; i < length(call.inputs); ++i)
    rule.inputs.push_back(rule.broadcast(call.shape(i), spell(equation.operands[i])));
  rule.outputs = {spell(equation.result)};
  return rule;
}

/// As a product of the first operand and the last. A letter that is summed over goes to k. Of the others, one that both
/// have is a batch, and the rest go to m or n.
Work einsum_work(const Call& call) {
  const Equation equation = parse_equation(call);
  if (equation.operands.size() < 2) return {};
  Product work{1, 1, 1, 1};
  bool contracts = false;
  for (const auto& [letter, extent] : equation.extents) {
    const bool left = contains(equation.operands.front(), letter);
    const bool right = contains(equation.operands.back(), letter);
    const auto size = static_cast<double>(extent);
    if (!contains(equation.result, letter)) {
      work.k *= size;
      contracts = true;
    } else if (left && right) {
      work.batches *= size;
    } else if (left) {
      work.m *= size;
    } else {
      work.n *= size;
    }
  }
  return {.product = contracts ? work : Product{}};
}

}  // namespace

std::vector<OpDef> einsum_ops() {
  return {{.name = "Einsum", .infer = infer_einsum, .rule = einsum_rule, .keep = Keep::Opposite, .work = einsum_work}};
}

}  // namespace stagecut
