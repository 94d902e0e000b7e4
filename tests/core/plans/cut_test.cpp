#include <cmath>

#include "core/base/lists.h"
#include "core/cut/edit.h"
#include "core/cut/partition.h"
#include "core/graph/queries.h"
#include "core/solve/explain.h"
#include "tests/support/dice.h"
#include "tests/support/helpers.h"

namespace stagecut::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

/// Calls `visit` with every way to give each of `count` things one of `pieces`.
template <class Visit>
void for_every_assignment(int count, int pieces, const Visit& visit) {
  for (std::vector<int> piece_of(count); true;) {
    visit(piece_of);
    int digit = 0;
    for (; digit < count && ++piece_of[digit] == pieces; ++digit) piece_of[digit] = 0;
    if (digit == count) return;
  }
}

/// Straight from the definition. Infinite for a cut that is not allowed.
double bottleneck_of(const Partitioning& problem, const std::vector<int>& piece_of) {
  std::vector<Weight> weights(problem.pieces());
  for (int unit = 0; unit < problem.units(); ++unit) {
    const int piece = piece_of[unit];
    if (piece < problem.ranges[unit].first || piece > problem.ranges[unit].last) return HUGE_VAL;
    if (std::ranges::any_of(problem.successors[unit], [&](int next) { return piece_of[next] < piece; }))
      return HUGE_VAL;
    weights[piece] = weights[piece] + problem.weights[unit];
  }
  for (const Tie& tie : problem.ties) {
    std::vector<int> pieces = mapped(tie.units, [&](int unit) { return piece_of[unit]; });
    sort_unique(pieces);
    weights[pieces[0]] = weights[pieces[0]] + tie.first + (pieces.size() > 1 ? tie.leaving : Weight());
    for (const int later : std::span(pieces).subspan(1)) weights[later] = weights[later] + tie.again;
  }
  for (int piece = 0; piece < problem.pieces(); ++piece) {
    if (!contains(piece_of, piece) ||
        weights[piece].fixed_bytes + (problem.in_flight[piece] * weights[piece].saved_bytes) > problem.capacity_bytes)
      return HUGE_VAL;
  }
  return std::ranges::max(weights, {}, &Weight::load).load;
}

Partitioning random_partitioning(Dice& dice) {
  const int units = dice.between(4, 8);
  const auto amount = [&](int most) { return static_cast<double>(dice.chance(25) ? 0 : dice.between(1, most)); };
  Partitioning problem{.in_flight = dice.chance(50) ? Values{3, 2, 1} : Values{2, 1}};
  if (dice.chance(50)) problem.capacity_bytes = dice.between(15, 40);
  for (int unit = 0; unit < units; ++unit) {
    problem.weights.push_back({amount(20), amount(6), amount(3)});
    problem.ranges.push_back({0, problem.pieces() - 1});
    std::vector<int>& successors = problem.successors.emplace_back();
    for (int next = unit + 1; next < units; ++next) {
      if (dice.chance(30)) successors.push_back(next);
    }
    const Weight price{amount(10), amount(2)};
    problem.ties.push_back({.units = {unit}, .again = price, .leaving = price});
    append(problem.ties.back().units, successors);
  }
  const Weight shared{amount(3), amount(8)};
  problem.ties.push_back({.units = {dice.between(0, 1), dice.between(2, units - 1)}, .first = shared, .again = shared});
  if (dice.chance(30)) {
    const int piece = dice.between(0, problem.pieces() - 1);
    problem.ranges[dice.between(0, units - 1)] = {piece, piece};
  }
  return problem;
}

TEST(Cut, TheExactSearchEqualsBruteForceWithMemoryLimitsAndLocks) {
  for (uint32_t seed = 0; seed < 150; ++seed) {
    Dice dice(seed);
    const Partitioning problem = random_partitioning(dice);
    double least = HUGE_VAL;
    for_every_assignment(problem.units(), problem.pieces(),
                         [&](const auto& piece_of) { least = std::min(least, bottleneck_of(problem, piece_of)); });
    const Partition found = partition_exactly(problem);
    EXPECT_TRUE(found.is_proved);
    ASSERT_EQ(found ? bottleneck_of(problem, found.piece_of) : HUGE_VAL, least) << "seed " << seed;
    if (found) EXPECT_NEAR(found.lower_bound, least, 1e-6) << "seed " << seed;
  }
}

TEST(Cut, TheProvedBottleneckIsTheLeastThatAnyLegalCutIsAnalysedToHave) {
  for (uint32_t seed = 0; seed < 12; ++seed) {
    Dice dice(seed);
    const Solution solution =
        plan_for(random_dag(dice, 6, 1024).model, "stages=2 cut=bottleneck granularity=op assign=layers.0.n0=0");
    std::vector<NodeId> placed;
    std::ranges::copy_if(solution.graph->nodes.ids(), std::back_inserter(placed),
                         [&](NodeId id) { return solution.plan.cut.pieces[id] != kWhereUsed; });
    double least_s = HUGE_VAL;
    for_every_assignment(length(placed), 2, [&](const auto& piece_of) {
      Cut cut = solution.plan.cut;
      for (int i = 0; i < length(placed); ++i) cut.pieces[placed[i]] = PieceId{piece_of[i]};
      const Solution tried = with_cut(solution, cut);
      if (piece_of[0] == 0 && !has_errors(tried.analysis->problems))
        least_s = std::min(least_s, tried.analysis->bottleneck_s);
    });
    EXPECT_TRUE(solution.plan.cut.proved);
    EXPECT_NEAR(solution.analysis->bottleneck_s / least_s, 1, 1e-9) << "seed " << seed;
  }
}

TEST(Cut, NoStageIsEmptyAndSpareLayersAreSpread) {
  EXPECT_THAT(layers_per_piece(plan_for(chain_of(5).model, "stages=4")), testing::UnorderedElementsAre(1, 1, 1, 2));
  EXPECT_THAT(layers_per_piece(plan_for(chain_of(38).model, "stages=8 cut=even")),
              testing::UnorderedElementsAre(5, 5, 5, 5, 5, 5, 4, 4));
  EXPECT_THAT(error_of([] { plan_for(chain_of(3).model, "stages=4"); }), HasSubstr("at most 3 pieces"));
  EXPECT_EQ(plan_for(chain_of(3).model).plan.setup.stages, 3);
}

TEST(Cut, BestIsNeverSlowerThanTheOthersAndKnowsThatTheHeadIsHeavy) {
  const auto gpt = [](std::string_view cut) { return plan_for_sample("gpt2", fmt::format("stages=4 cut={}", cut)); };
  const Solution best = gpt("best");
  for (const char* other : {"bottleneck", "even", "parameters"})
    EXPECT_LE(best.analysis->step_s, gpt(other).analysis->step_s) << other;
  EXPECT_LT(layers_per_piece(best).back(), 3);
  EXPECT_THAT(what_limits(gpt("even")),
              testing::ContainsRegex("Stage 3 is slowest.*the head costs as much as [0-9.]+ layers"));
}

TEST(Cut, EarlyStagesGetFewerLayersWhenMemoryIsShort) {
  const Model model = chain_of(16, 1024).model;
  const Solution roomy = plan_for(model, "stages=4");
  const Solution tight =
      plan_for(model, fmt::format("stages=4 reserve=0 memory={}", 0.95 * roomy.analysis->peak_bytes));
  EXPECT_TRUE(tight.analysis->fits);
  EXPECT_LT(layers_per_piece(tight).front(), layers_per_piece(roomy).front());
  EXPECT_THAT(message_of(plan_for(model, "stages=4 memory=20MiB"), "no-cut-fits"), HasSubstr("The most frugal needs"));
}

TEST(Cut, AutomaticRecomputationIsTheLeastThatFits) {
  const std::string options = "stages=2 layers=4,4 memory=3.5GiB reserve=10% ";
  const Solution chosen = plan_for_sample("small_gpt.graph.json", options + "recompute=auto");
  const std::vector<int> counts = chosen.plan.cut.recompute_layers;
  ASSERT_TRUE(chosen.analysis->fits);
  ASSERT_GT(counts[0], 0);
  EXPECT_FALSE(
      plan_for_sample("small_gpt.graph.json", options + fmt::format("recompute-layers={},{}", counts[0] - 1, counts[1]))
          .analysis->fits);
}

TEST(Cut, RunningItAgainKeepsMovedBoundariesAndRebalancesTheOthers) {
  const Solution even = plan_for(chain_of(12, 1024).model, "stages=3");
  const Graph& graph = *even.graph;
  Solution moved =
      with_cut(even, move_to_piece(graph, even.plan.cut, nodes_under(graph, graph.find_scope("layers.2")), PieceId{1}));
  EXPECT_THAT(moved.plan.cut.locked, ElementsAre(0));
  EXPECT_THAT(layers_per_piece(revise(moved, moved.plan.request, {.cut = true})), ElementsAre(2, 5, 5));
  moved.plan.cut.locked.clear();
  EXPECT_EQ(layers_per_piece(revise(moved, moved.plan.request, {.cut = true})), layers_per_piece(even));
}

TEST(Cut, LocksHoldOrSayHowTheyContradictEachOther) {
  const Model model = chain_of(8).model;
  EXPECT_THAT(pieces_of(plan_for(model, "stages=2 cut=even assign=layers.1=1"), "layers.1.fc"), ElementsAre(1));
  EXPECT_THAT(error_of([&] { plan_for(model, "stages=2 cut=best assign=layers.1=1 assign=layers.5=0"); }),
              HasSubstr("layers.5.fc must be on piece 0 or earlier, but it depends on layers.1.fc"));
  const Solution kept = plan_for_sample("unet.graph.json", "stages=3 granularity=op together=down");
  EXPECT_EQ(pieces_of(kept, "down.0.conv1"), pieces_of(kept, "down.3.conv2"));
}

}  // namespace
}  // namespace stagecut::test
