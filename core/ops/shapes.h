#pragma once

#include <span>

#include "core/base/error.h"
#include "core/base/lists.h"
#include "core/base/units.h"
#include "core/ops/op.h"

// What the operator definitions share.
namespace stagecut {

/// `axis` counted from the front, where negative counts from the end.
int axis_in(int64_t axis, int rank);

/// The same for several, which must differ.
Ints axes_in(const Ints& axes, int rank);

/// The attribute "axis" of the first operand.
int axis_of(const Call& call, int64_t otherwise);

/// first, first + 1, ..., rank - 1.
Ints dims_from(int first, int rank);

/// By NumPy's rule. Throws an Error if they cannot be broadcast.
Shape broadcast_shapes(const Shape& a, const Shape& b);

/// Refuses an operand whose rank is outside `least` to `most`.
void require_rank(const Call& call, int input, int least, int most);

/// Refuses an operand that cannot be broadcast to `shape`.
void require_broadcast(const Call& call, int input, const Shape& shape);

/// One result with the first operand's type.
Types like_first(const Call& call);

/// One result with the first operand's element type.
Types shaped(const Call& call, Shape shape);

/// A factor for each dimension of the first result, and every tensor broadcast against them.
Rule aligned_rule(const Call& call, const Ints& fixed);
/// Every dimension splits.
Rule pointwise_rule(const Call& call);
/// Nothing splits.
Rule unsplit_rule(const Call& call);

/// Dimension 0 of the first `operands` operands and of every result splits, and nothing else does.
Rule leading_rule(const Call& call, int operands);

/// `bias` on the first device along `factor`, and zeros on the others, so that the partial sums hold it once.
BufferId added_once(Lowering& lowering, BufferId bias, int factor);

/// Where the element at `index` lies. An operand of lower rank, or with extents of 1, is broadcast.
int64_t offset_in(const Shape& shape, std::span<const int64_t> index);

/// A tensor whose every element is `value(index)`.
template <class Function>
Values tabulate(const Shape& shape, const Function& value) {
  Values values(product(shape));
  Ints index(shape.size());
  for (double& element : values) {
    element = value(index);
    for (int d = length(shape) - 1; d >= 0; --d) {  // the next index, with the last dimension running fastest
      if (++index[d] < shape[d]) break;
      index[d] = 0;
    }
  }
  return values;
}

/// For operators that leave the elements as they are.
std::vector<Values> same_values(const Call& call, std::span<const Values> inputs);

}  // namespace stagecut
