#pragma once

#include <map>

#include "core/sharding/layout.h"

namespace stagecut::test {

/// The part of `whole` that `shard` holds.
Values slice_for(const Values& whole, const Shape& shape, const Layout& layout, int shard);

/// What `shard` holds after a collective, from what the members of its group held before, and from nothing else.
/// Throws an Error if they do not hold all that it needs.
Values collect(const Shape& shape, const Layout& before, const Layout& after, const std::map<int, Values>& members,
               int shard);

/// How the members of a group widen their slices of shape `shape` by their neighbours' borders.
struct Halo {
  Shape shape;
  int64_t axis = 0;
  Ints widths;      ///< before and after
  Ints neighbours;  ///< likewise, and -1 for none
  int shard = 0;

  Values widened(const std::map<int, Values>& slices) const;
  /// The gradient of the slice, from those of all members' widened slices.
  Values gradient(const std::map<int, Values>& widened_gradients) const;
};

}  // namespace stagecut::test
