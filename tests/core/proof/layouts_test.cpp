#include <gmock/gmock.h>

#include "core/base/lists.h"
#include "core/sharding/redistribute.h"
#include "tests/core/proof/slices.h"
#include "tests/support/dice.h"

namespace stagecut::test {
namespace {

Layout random_layout(Dice& dice, const Shape& shape, int shards, bool may_be_partial) {
  Ints matrix = prime_factors(shards);
  for (int i = 1; i < length(matrix); ++i) std::swap(matrix[i], matrix[dice.between(0, i)]);
  Layout layout;
  Shape left = shape;
  for (const Axis& axis : axes_of(matrix)) {
    const int dim = dice.between(-2, length(shape) - 1);
    if (dim == -1 && may_be_partial) layout.partial.push_back(axis);
    if (dim >= 0 && dice.chance(25) && left[dim] % 2 == 0) left[dim] /= 2;  // a stripe
    if (dim >= 0 && left[dim] % axis.size == 0) layout.splits.push_back({dim, left[dim] /= axis.size, axis});
  }
  return canonical(layout);
}

TEST(Proof, AnyLayoutReachesAnyOtherOnUpToTwelveDevices) {
  const Shape shape = {12, 24};
  const Values whole = indices<double>(static_cast<int>(product(shape)));
  for (uint32_t seed = 0; seed < 300; ++seed) {
    Dice dice(seed);
    const int shards = dice.pick<int>({2, 3, 4, 5, 6, 7, 8, 8, 9, 10, 11, 12, 12, 12});
    Layout layout = random_layout(dice, shape, shards, true);
    const Layout target = random_layout(dice, shape, shards, false);
    const auto terms = static_cast<double>(size_of(layout.partial));
    auto slices = mapped(indices(shards), [&](int shard) { return slice_for(whole, shape, layout, shard); });
    const Moves moves = redistribute(layout, target, dice.chance(50));
    for (const Move& move : dice.chance(50) ? coalesced(moves) : moves) {
      slices = mapped(indices(shards), [&](int shard) {
        std::map<int, Values> members;
        for (const int member : group_along(move.motion == Motion::Slice ? Axes() : move.axes, shard))
          members[member] = slices[member];
        return collect(shape, layout, move.after, members, shard);
      });
      layout = move.after;
    }
    ASSERT_EQ(layout, target) << "seed " << seed;
    const Values summed = mapped(whole, [&](double value) { return terms * value; });
    for (int shard = 0; shard < shards; ++shard)
      ASSERT_EQ(slices[shard], slice_for(summed, shape, target, shard)) << "seed " << seed;
  }
}

}  // namespace
}  // namespace stagecut::test
