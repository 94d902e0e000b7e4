#pragma once

#include <array>
#include <cmath>
#include <compare>
#include <vector>

#include "core/graph/types.h"

/// Numbers that record how they were computed, so that any kernel written with them can be differentiated.
/// It knows nothing of the product's backward passes.
namespace stagecut::test {

class Tape;

/// Without a tape it is a constant.
struct Real {
  Real(double constant = 0) : value(constant) {}  // NOLINT(google-explicit-constructor): kernels mix the two freely

  double value;
  Tape* tape = nullptr;
  int index = -1;
};

using Reals = std::vector<Real>;

class Tape {
 public:
  Reals variables(const Values& values);
  /// A number that depends on `a` and `b` with these slopes.
  Real record(double value, const Real& a, double a_slope, const Real& b, double b_slope);
  /// The slope of `objective` along every recorded number, by its index.
  Values slopes_of(const Real& objective) const;

 private:
  struct Entry {
    std::array<int, 2> sources{-1, -1};
    std::array<double, 2> slopes{};
  };

  std::vector<Entry> entries_;
};

Real depending(double value, const Real& a, double a_slope, const Real& b = {}, double b_slope = 0);

inline Real operator+(const Real& a, const Real& b) {
  return depending(a.value + b.value, a, 1, b, 1);
}
inline Real operator-(const Real& a, const Real& b) {
  return depending(a.value - b.value, a, 1, b, -1);
}
inline Real operator-(const Real& a) {
  return depending(-a.value, a, -1);
}
inline Real operator*(const Real& a, const Real& b) {
  return depending(a.value * b.value, a, b.value, b, a.value);
}
inline Real operator/(const Real& a, const Real& b) {
  return depending(a.value / b.value, a, 1 / b.value, b, -a.value / b.value / b.value);
}
inline Real& operator+=(Real& a, const Real& b) {
  return a = a + b;
}
inline Real exp(const Real& a) {
  return depending(std::exp(a.value), a, std::exp(a.value));
}
inline Real log(const Real& a) {
  return depending(std::log(a.value), a, 1 / a.value);
}
inline Real sqrt(const Real& a) {
  return depending(std::sqrt(a.value), a, 0.5 / std::sqrt(a.value));
}

Reals constants(const Values& values);
Values values_of(const Reals& reals);
Real dot(const Reals& reals, const Values& weights);
/// Picks the slopes along some variables out of those of a whole tape.
Values slopes_along(const Reals& variables, const Values& slopes);

}  // namespace stagecut::test
