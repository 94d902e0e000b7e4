#pragma once

#include "core/base/lists.h"
#include "core/ops/shapes.h"
#include "tests/core/proof/real.h"

namespace stagecut::test {

template <class Function>
Reals reals_over(const Shape& shape, const Function& value) {
  Reals reals;
  tabulate(shape, [&](const Ints& index) { return reals.emplace_back(value(index)).value; });
  return reals;
}

/// A call with its operands' values.
struct Operands {
  const Call& call;
  const std::vector<Reals>& values;

  Real at(int input, const Ints& index) const { return values[input][offset_in(call.shape(input), index)]; }
  Real or_else(int input, const Ints& index, double otherwise) const {
    return input < length(values) ? at(input, index) : otherwise;
  }
  int rank() const { return call.inputs[0].rank(); }

  template <class Function>
  Reals result(const Function& value, int output = 0) const {
    return reals_over(call.outputs[output].shape, value);
  }

  /// The first operand's elements that differ from `index` only along `axes`.
  Reals line(const Ints& index, const Ints& axes) const {
    return reals_over(mapped(axes, [&](int64_t axis) { return call.shape(0)[axis]; }), [&](const Ints& along) {
      Ints other = index;
      for (size_t i = 0; i < axes.size(); ++i) other[axes[i]] = along[i];
      return at(0, other);
    });
  }
};

}  // namespace stagecut::test
