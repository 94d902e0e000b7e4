#include "core/cut/capacities.h"

#include <cmath>
#include <numeric>

#include "core/base/lists.h"

namespace stagecut {
namespace {

/// A witness must stay strictly below 1, so dividing by n + kHair allows n blocks and no more. It also leaves a mix of
/// cuts some room, without which the game would never settle.
constexpr double kHair = 0.003;

/// Counts the blocks on a stage's pieces.
Witness blocks_on(const Setup& setup, StageId stage) {
  Witness blocks{Measure::Fullness, std::vector<Terms>(setup.pieces())};
  for (const PieceId piece : setup.piece_ids())
    blocks.weights[piece.index][kBlocks] = setup.stage_of(piece) == stage ? 1 : 0;
  return blocks;
}

/// The most blocks that a stage can hold if only one witness has to stay below 1. Any witness would give a true limit,
/// and this takes the one that is largest on the cut that gives the stage most blocks.
int most_blocks_by_one(const Lattice& lattice, const Witness& blocks, const std::vector<Witness>& witnesses) {
  const std::vector<Terms> greedy = lattice.terms_along(lattice.shortest_path(lattice.lengths(blocks, -1)));
  const Witness& tightest =
      *std::ranges::max_element(witnesses, {}, [&](const Witness& each) { return each.of(greedy); });
  const std::vector<bool> pieces = mapped(blocks.weights, [](const Terms& weights) { return weights[kBlocks] > 0; });
  return std::max(lattice.most_blocks(lattice.lengths(tightest, 1), pieces), 0);
}

/// A witness that is below 1 just where `blocks` counts at least `least` of the `total`. It counts the other blocks.
Witness at_least(const Witness& blocks, int least, double total) {
  Witness others = blocks.over(-1);
  others.constant = total + 1;
  return others.over(total + 1 - least + kHair);
}

}  // namespace

std::vector<Witness> stage_capacities(const Setup& setup, const Lattice& lattice, const std::vector<Witness>& witnesses,
                                      const Accuser& accuse, int64_t& work) {
  const std::vector<Witness> blocks = mapped(setup.stage_ids(), [&](StageId stage) { return blocks_on(setup, stage); });
  std::vector<int> most =
      mapped(blocks, [&](const Witness& each) { return most_blocks_by_one(lattice, each, witnesses); });
  work -= 3 * kWorkOfALength * setup.stages * length(lattice.arcs());
  const auto limits = [&] {
    return mapped(indices(setup.stages), [&](int i) { return blocks[i].over(most[i] + kHair); });
  };

  // One witness alone lets the other stages be empty. So for each stage, suppose that it is at its limit. If a blend of
  // all witnesses then rules out every cut, the limit drops by one.
  const std::vector<Terms> any_cut = lattice.terms_along(lattice.shortest_path(Values(lattice.arcs().size())));
  const double total = std::accumulate(any_cut.begin(), any_cut.end(), 0.0,
                                       [](double sum, const Terms& terms) { return sum + terms[kBlocks]; });
  // That is worth the work only while it may still bring the limits' sum below the total, which would rule out every
  // cut.
  const int64_t least_work = work / 4;
  const auto is_above_the_mean = [&](int count) { return count > total / setup.stages; };
  for (int i = setup.stages - 1; i >= 0 && work > least_work; --i) {
    const int room = std::reduce(most.begin(), most.end());
    const auto still_to_try = std::count_if(most.begin(), most.begin() + i + 1, is_above_the_mean);
    if (room < total || static_cast<double>(room - still_to_try) >= total) break;
    if (!is_above_the_mean(most[i])) continue;
    std::vector<Witness> if_full = witnesses;
    append(if_full, limits());
    if_full.push_back(at_least(blocks[i], most[i], total));
    const int64_t kept = work / 2;
    work -= kept;
    if (blend_witnesses(lattice, std::move(if_full), accuse, HUGE_VAL, work).shortest >= 1) --most[i];
    work += kept;
  }
  return limits();
}

}  // namespace stagecut
