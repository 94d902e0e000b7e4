#pragma once

#include <compare>
#include <span>
#include <string>
#include <vector>

#include "core/ops/rule.h"

namespace stagecut {

/// One axis of a device matrix, by where it lies in a shard's number. That makes layouts from different matrices
/// comparable, which tensor maps are not.
struct Axis {
  int64_t stride = 1;
  int64_t size = 1;

  int64_t coordinate(int64_t shard) const { return shard / stride % size; }
  auto operator<=>(const Axis&) const = default;
};

using Axes = std::vector<Axis>;

/// Element i of dimension `dim` lives where the coordinate on `axis` is (i / run) mod the axis's size.
/// If `run` x that size is less than the extent, the split is strided.
struct Split {
  int dim = 0;
  int64_t run = 1;
  Axis axis;

  auto operator<=>(const Split&) const = default;
};

/// Which part of a tensor each shard holds. A slice keeps its elements in their global order.
struct Layout {
  std::vector<Split> splits;   ///< none: every shard holds all of it
  Axes partial;                ///< along these, shards hold terms of the value, not the value
  Role reduction = Role::Sum;  ///< how those terms combine

  auto operator<=>(const Layout&) const = default;
};

/// The one spelling of a layout, so that equal meanings compare equal: sorted, with neighbouring axes merged.
Layout canonical(Layout layout);
Axes canonical(Axes axes);

/// The same splits, with nothing partial.
Layout resolved(Layout layout);

int64_t size_of(std::span<const Axis> axes);
int64_t slice_count(const Layout& layout);
Type slice_of(const Type& whole, const Layout& layout);

/// The axes along which shards hold the same slice. Partial axes are among them.
Axes replica_axes(const Layout& layout, int64_t shards);

/// The shards that differ from `shard` only along `axes`, ascending.
std::vector<int> group_along(std::span<const Axis> axes, int shard);

/// The axes of a device matrix, slowest first.
Axes axes_of(const Ints& device_matrix);

/// From MindSpore's notation: for each dimension, its device axes counted from the right, major first.
Layout layout_from_map(const Shape& shape, const Ints& device_matrix, const std::vector<Ints>& tensor_map);

}  // namespace stagecut
