#include "tests/core/proof/slices.h"

#include <optional>

#include "core/base/error.h"
#include "core/base/lists.h"
#include "core/ops/shapes.h"

namespace stagecut::test {
namespace {

/// The indices along `dim` that `shard` holds, ascending.
Ints held_indices(const Layout& layout, int dim, int64_t extent, int64_t shard) {
  Ints held;
  for (int64_t i = 0; i < extent; ++i) {
    const auto agrees = [&](const Split& s) {
      return s.dim != dim || i / s.run % s.axis.size == s.axis.coordinate(shard);
    };
    if (std::ranges::all_of(layout.splits, agrees)) held.push_back(i);
  }
  return held;
}

/// Where each element of a shard's slice lies in the whole.
Ints global_offsets(const Shape& shape, const Layout& layout, int shard) {
  const auto held = mapped(indices(length(shape)), [&](int d) { return held_indices(layout, d, shape[d], shard); });
  const Values offsets = tabulate(slice_of({shape}, layout).shape, [&](Ints index) {
    for (size_t d = 0; d < index.size(); ++d) index[d] = held[d][index[d]];
    return static_cast<double>(offset_in(shape, index));
  });
  return mapped(offsets, saturated);
}

Shape widened_shape(const Halo& halo) {
  Shape shape = halo.shape;
  shape[halo.axis] += halo.widths[0] + halo.widths[1];
  return shape;
}

}  // namespace

Values slice_for(const Values& whole, const Shape& shape, const Layout& layout, int shard) {
  return mapped(global_offsets(shape, layout, shard), [&](int64_t offset) { return whole[offset]; });
}

Values collect(const Shape& shape, const Layout& before, const Layout& after, const std::map<int, Values>& members,
               int shard) {
  std::vector<std::optional<double>> known(product(shape));
  for (const auto& [member, slice] : members) {
    const Ints offsets = global_offsets(shape, before, member);
    if (offsets.size() != slice.size()) fail("a slice has the wrong size");
    for (size_t i = 0; i < offsets.size(); ++i) {
      std::optional<double>& value = known[offsets[i]];
      if (value && before.partial == after.partial) fail("a group holds an element twice");
      const double extreme = before.reduction == Role::Max ? std::max(value.value_or(slice[i]), slice[i])
                                                           : std::min(value.value_or(slice[i]), slice[i]);
      value = before.reduction == Role::Sum ? value.value_or(0) + slice[i] : extreme;
    }
  }
  return mapped(global_offsets(shape, after, shard), [&](int64_t offset) {
    if (!known[offset]) fail("a group lacks an element that shard {} needs", shard);
    return *known[offset];
  });
}

Values Halo::widened(const std::map<int, Values>& slices) const {
  return tabulate(widened_shape(*this), [&](Ints index) {
    const int64_t place = index[axis] - widths[0] + shape[axis];
    const int64_t holder = std::array<int64_t, 3>{neighbours[0], shard, neighbours[1]}.at(place / shape[axis]);
    index[axis] = place % shape[axis];
    return holder < 0 ? 0 : slices.at(static_cast<int>(holder))[offset_in(shape, index)];
  });
}

Values Halo::gradient(const std::map<int, Values>& widened_gradients) const {
  const Shape wide = widened_shape(*this);
  return tabulate(shape, [&](Ints index) {
    const int64_t place = index[axis] + widths[0];
    double sum = 0;
    for (const auto& [holder, shift] :
         {std::pair<int64_t, int64_t>{neighbours[0], shape[axis]}, {shard, 0}, {neighbours[1], -shape[axis]}}) {
      index[axis] = place + shift;
      if (holder >= 0 && index[axis] >= 0 && index[axis] < wide[axis])
        sum += widened_gradients.at(static_cast<int>(holder))[offset_in(wide, index)];
    }
    return sum;
  });
}

}  // namespace stagecut::test
