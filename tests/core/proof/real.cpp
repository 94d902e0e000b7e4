#include "tests/core/proof/real.h"

#include "core/base/lists.h"

namespace stagecut::test {

Reals Tape::variables(const Values& values) {
  return mapped(values, [&](double value) { return record(value, {}, 0, {}, 0); });
}

Real Tape::record(double value, const Real& a, double a_slope, const Real& b, double b_slope) {
  Real result(value);
  result.tape = this;
  result.index = length(entries_);
  entries_.push_back({{a.index, b.index}, {a_slope, b_slope}});
  return result;
}

Values Tape::slopes_of(const Real& objective) const {
  Values slopes(entries_.size());
  if (objective.index >= 0) slopes[objective.index] = 1;
  for (int index = objective.index; index >= 0; --index) {
    const Entry& entry = entries_[index];
    for (const int i : {0, 1}) {
      if (entry.sources[i] >= 0 && slopes[index] != 0) slopes[entry.sources[i]] += slopes[index] * entry.slopes[i];
    }
  }
  return slopes;
}

Real depending(double value, const Real& a, double a_slope, const Real& b, double b_slope) {
  Tape* tape = a.tape != nullptr ? a.tape : b.tape;
  return tape == nullptr ? Real(value) : tape->record(value, a, a_slope, b, b_slope);
}

Reals constants(const Values& values) {
  return {values.begin(), values.end()};
}

Values values_of(const Reals& reals) {
  return mapped(reals, [](const Real& real) { return real.value; });
}

Real dot(const Reals& reals, const Values& weights) {
  Real sum;
  for (int i = 0; i < length(reals); ++i) sum += reals[i] * weights.at(i);
  return sum;
}

Values slopes_along(const Reals& variables, const Values& slopes) {
  return mapped(variables, [&](const Real& variable) { return slopes[variable.index]; });
}

}  // namespace stagecut::test
