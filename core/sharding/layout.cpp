#include "core/sharding/layout.h"

#include "core/base/error.h"
#include "core/base/lists.h"

namespace stagecut {

Axes canonical(Axes axes) {
  std::ranges::sort(axes, std::greater());
  Axes merged;
  for (const Axis& axis : axes) {
    if (axis.size == 1) continue;
    if (!merged.empty() && merged.back().stride == axis.stride * axis.size) {
      merged.back() = {axis.stride, merged.back().size * axis.size};
    } else {
      merged.push_back(axis);
    }
  }
  return merged;
}

Layout canonical(Layout layout) {
  std::ranges::sort(layout.splits,
                    [](const Split& a, const Split& b) { return std::pair(a.dim, b.run) < std::pair(b.dim, a.run); });
  std::vector<Split> merged;
  for (const Split& minor : layout.splits) {
    if (minor.axis.size == 1) continue;
    Split* major = merged.empty() || merged.back().dim != minor.dim ? nullptr : &merged.back();
    if (major != nullptr && major->run == minor.run * minor.axis.size &&
        major->axis.stride == minor.axis.stride * minor.axis.size) {
      *major = {minor.dim, minor.run, {minor.axis.stride, major->axis.size * minor.axis.size}};
    } else {
      merged.push_back(minor);
    }
  }
  Axes partial = canonical(std::move(layout.partial));
  const Role reduction = partial.empty() ? Role::Sum : layout.reduction;
  return {std::move(merged), std::move(partial), reduction};
}

Layout resolved(Layout layout) {
  return {std::move(layout.splits)};
}

int64_t size_of(std::span<const Axis> axes) {
  int64_t size = 1;
  for (const Axis& axis : axes) size *= axis.size;
  return size;
}

int64_t slice_count(const Layout& layout) {
  int64_t count = 1;
  for (const Split& split : layout.splits) count *= split.axis.size;
  return count;
}

Type slice_of(const Type& whole, const Layout& layout) {
  Type slice = whole;
  for (const Split& split : layout.splits) slice.shape[split.dim] /= split.axis.size;
  return slice;
}

Axes replica_axes(const Layout& layout, int64_t shards) {
  Axes used = mapped(layout.splits, [](const Split& split) { return split.axis; });
  used.push_back({shards, 1});
  std::ranges::sort(used);
  Axes gaps;
  int64_t covered = 1;
  for (const Axis& axis : used) {
    gaps.push_back({covered, axis.stride / covered});
    covered = axis.stride * axis.size;
  }
  return canonical(gaps);
}

std::vector<int> group_along(std::span<const Axis> axes, int shard) {
  std::vector<int> group = {shard};
  for (const Axis& axis : axes) {
    std::vector<int> wider;
    for (const int member : group) {
      for (int64_t c = 0; c < axis.size; ++c)
        wider.push_back(static_cast<int>(member + ((c - axis.coordinate(member)) * axis.stride)));
    }
    group = std::move(wider);
  }
  std::ranges::sort(group);
  return group;
}

Axes axes_of(const Ints& device_matrix) {
  Axes axes;
  int64_t stride = product(device_matrix);
  for (const int64_t size : device_matrix) axes.push_back({stride /= size, size});
  return axes;
}

Layout layout_from_map(const Shape& shape, const Ints& device_matrix, const std::vector<Ints>& tensor_map) {
  if (tensor_map.size() != shape.size())
    fail("a tensor map has {} entries for {} dimensions", tensor_map.size(), shape.size());
  const Axes axes = axes_of(device_matrix);
  Layout layout;
  Ints used;
  for (int dim = 0; dim < length(shape); ++dim) {
    int64_t run = shape[dim];
    for (const int64_t entry : tensor_map[dim]) {
      if (entry == -1) continue;
      if (entry < 0 || entry >= length(axes) || contains(used, entry))
        fail("device axis {} is not in the matrix, or is used twice", entry);
      used.push_back(entry);
      const Axis axis = axes[axes.size() - 1 - entry];
      if (run % axis.size != 0)
        fail("dimension {} has extent {}, which cannot be split {} ways", dim, shape[dim], axis.size);
      layout.splits.push_back({dim, run /= axis.size, axis});
    }
  }
  return canonical(layout);
}

}  // namespace stagecut
