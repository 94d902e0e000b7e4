#include <cmath>

#include "core/base/lists.h"
#include "core/search/cost_graph.h"
#include "core/solve/explain.h"
#include "tests/support/dice.h"
#include "tests/support/helpers.h"

namespace stagecut::test {
namespace {

using testing::HasSubstr;

std::string strategy_of(const Solution& solution, const std::string& node) {
  return tuples_text(view_strategy(solution, solution.graph->find_node(node)).notation.tuples);
}

double use_of(const Objective& objective, const Budget& budget, const std::vector<int>& choice) {
  double use = 0;
  for (const Term& term : budget.terms) use += objective.tables[term.table][choice[term.variables[0]]];
  return use;
}

double by_brute_force(const Objective& objective, const std::vector<Budget>& budgets) {
  double least = HUGE_VAL;
  for (std::vector<int> choice(objective.domains.size()); true;) {
    if (std::ranges::all_of(budgets,
                            [&](const Budget& budget) { return use_of(objective, budget, choice) <= budget.limit; }))
      least = std::min(least, objective.value_of(choice));
    int digit = 0;
    for (; digit < length(choice) && ++choice[digit] == objective.domains[digit]; ++digit) choice[digit] = 0;
    if (digit == length(choice)) return least;
  }
}

TEST(Search, EliminationEqualsBruteForceWithAndWithoutAMemoryLimit) {
  int compared = 0;
  for (uint32_t seed = 0; seed < 60; ++seed) {
    Dice dice(seed);
    const Solution solution = plan_for(random_dag(dice, 4, 2048).model,
                                       dice.chance(50) ? "stages=1 devices=2" : "stages=1 devices=2 cost=mindspore");
    const SearchContext context(*solution.graph, solution.plan.request, solution.plan.setup);
    const Space space = make_space(context, {});
    CostGraph costs(context, space);
    const Objective& objective = costs.objective();
    if (product(mapped(objective.domains, [](int size) { return int64_t{size}; })) > 6000) continue;
    ++compared;
    const std::vector<int> start(objective.domains.size());
    const Minimum fastest = minimise(objective, start);
    EXPECT_TRUE(fastest.proved);
    EXPECT_NEAR(objective.value_of(fastest.choice) / by_brute_force(objective, {}), 1, 1e-12) << "seed " << seed;

    Budget budget;
    for (const NodeId id : solution.graph->nodes.ids())
      budget.terms.push_back(
          costs.node_term(id, 1, [&](const Strategy&, const Sharding&) { return dice.between(1, 9); }));
    budget.limit = use_of(objective, budget, fastest.choice) - dice.between(1, 12);
    const Minimum frugal = minimise_within(objective, {budget}, start);
    const double least = by_brute_force(objective, {budget});
    ASSERT_EQ(frugal.choice.empty(), least == HUGE_VAL) << "seed " << seed;
    if (!frugal.choice.empty()) EXPECT_NEAR(objective.value_of(frugal.choice) / least, 1, 1e-9) << "seed " << seed;
  }
  EXPECT_GT(compared, 20);
}

TEST(Search, ADenseBlockIsBoundedAndNeverWorseThanItsStart) {
  Dice dice(7);
  Objective objective{.domains = std::vector(12, 4)};
  for (int a = 0; a < 12; ++a) {
    for (int b = 0; b < a; ++b)
      objective.terms.push_back({{a, b}, objective.add_table(mapped(indices(16), [&](int) { return dice.real(); }))});
  }
  const std::vector<int> start(12, 1);
  const Minimum bounded = minimise(objective, start, {}, 300);
  EXPECT_FALSE(bounded.proved);
  EXPECT_LT(objective.value_of(bounded.choice), objective.value_of(start));
}

// From MindSpore 1.5's test_auto_parallel_two_matmul and test_auto_parallel_arithmetic.
TEST(Search, GivesMindSporesAnswersOnItsCostModel) {
  Sketch two;
  two.op("second", "MatMul",
         {two.op("first", "MatMul", {two.input("x", {128, 32}), two.input("y", {32, 64})}), two.input("b", {64, 64})});
  const Solution products = plan_for(two.model, "stages=1 devices=16 cost=mindspore fully-use-devices");
  EXPECT_EQ(strategy_of(products, "second"), "((16,1),(1,1))");
  EXPECT_EQ(products.costs->search_cost, 27646);
  EXPECT_EQ(plan_for(two.model, "stages=1 devices=16 cost=mindspore fully-use-devices cost-alpha=2").costs->search_cost,
            2 * 27646);

  Sketch sketch;
  sketch.op("divide", "FloorDiv",
            {sketch.op("product", "MatMul", {sketch.input("x", {64, 32}), sketch.input("y", {32, 128})}),
             sketch.input("b", {64, 128})});
  const Solution solution = plan_for(sketch.model, "stages=1 devices=8 cost=mindspore fully-use-devices");
  EXPECT_EQ(strategy_of(solution, "product"), "((2,1),(1,4))");
  EXPECT_EQ(alternatives(solution, solution.graph->find_node("divide")).size(), 5);
}

TEST(Search, PropagationSpreadsAPinWithoutRedistribution) {
  Sketch sketch;
  sketch.linear("out", sketch.op("act", "Relu", {sketch.linear("in", sketch.input("x", {64, 64}))}));
  for (const char* cost : {"time", "mindspore"}) {
    const Solution solution =
        plan_for(sketch.model, fmt::format("stages=1 devices=8 search=propagate cost={} pin=in=((2,1),(1,4))", cost));
    EXPECT_EQ(strategy_of(solution, "out"), "((2,4),(4,1))") << cost;
    EXPECT_TRUE(solution.costs->flow.redistributions.empty()) << cost;
    EXPECT_EQ(solution.plan.strategies->sources[NodeId{1}], Source::Propagated);
  }
}

TEST(Search, PinsHoldOnEveryOperatorAndAnUnknownOneDoesNotStopIt) {
  Sketch sketch;
  sketch.op("odd", "Mystery", {sketch.op("cast", "Cast", {sketch.input("x", {64, 64})}, {{"to", "bfloat16"}})});
  sketch.model.tensors.push_back({.name = "odd", .dims = fixed_dims({64, 3})});
  const Solution solution = plan_for(sketch.model, "stages=1 devices=4 search=batch pin=cast=((1,2),)");
  EXPECT_EQ(strategy_of(solution, "cast"), "((1,2),)");
  EXPECT_EQ(strategy_of(solution, "odd"), "((4,1),)");
  EXPECT_EQ(strategy_of(plan_for(sketch.model, "stages=1 devices=4 pin=cast=((1,2),)"), "cast"), "((1,2),)");
}

TEST(Search, DpIsNeverWorseThanTheOthers) {
  const auto cost = [](const char* search) {
    return plan_for_sample("gpt2", fmt::format("dim=batch=4 stages=1 devices=4 search={}", search)).costs->search_cost;
  };
  for (const char* other : {"batch", "recursive", "megatron"}) EXPECT_LE(cost("dp"), cost(other)) << other;
}

TEST(Search, NoAlternativeIsListedAsCheaperThanWhatDpChose) {
  const Solution solution = plan_for_sample("gpt2", "dim=batch=1 stages=1 devices=4");
  EXPECT_THAT(codes_of(solution), testing::Contains("odd-vocabulary"));
  for (const char* node : {"transformer.h.3.mlp.c_fc", "transformer.h.3.mlp.c_proj", "transformer.h.3.attn.c_proj"}) {
    const auto listed = alternatives(solution, solution.graph->find_node(node));
    EXPECT_NEAR(std::ranges::find(listed, true, &Alternative::chosen)->cost / listed.front().cost, 1, 1e-9) << node;
  }
}

TEST(Search, HeadsPassThroughAFusedProjectionAndMergedBatchesWithoutGathering) {
  Sketch sketch;
  sketch.op("parts", "Split",
            {sketch.op("qkv", "MatMul", {sketch.input("x", {2, 2048, 4096}), sketch.weight("w", {4096, 12288})})},
            {{"axis", Ints{2}}}, 3);
  sketch.op("heads", "Transpose", {sketch.op("view", "Reshape", {"parts"}, {{"shape", Ints{2, 2048, 32, 128}}})},
            {{"perm", Ints{0, 2, 1, 3}}});
  sketch.op("merged", "Softmax", {sketch.op("flat", "Reshape", {"heads"}, {{"shape", Ints{64, 2048, 128}}})});
  sketch.op("end", "Relu", {sketch.op("back", "Reshape", {"merged"}, {{"shape", Ints{2, 32, 2048, 128}}})});
  const Solution solution = plan_for(sketch.model, "stages=1 devices=8 pin=end=((1,8,1,1),)");
  EXPECT_TRUE(solution.costs->flow.redistributions.empty());
  EXPECT_EQ(strategy_of(solution, "qkv"), "((1,1,1),(1,8))");
}

TEST(Search, TradesTimeForMemoryOrSaysThatNothingFits) {
  const std::string options = "stages=1 devices=8 micro-batches=64 reserve=0 ";
  const Solution fastest = plan_for_sample("small_gpt.graph.json", options);
  const Solution frugal =
      plan_for_sample("small_gpt.graph.json", options + fmt::format("memory={}", 0.6 * fastest.analysis->peak_bytes));
  EXPECT_TRUE(frugal.analysis->fits);
  EXPECT_GT(frugal.costs->search_cost, fastest.costs->search_cost);
  EXPECT_THAT(codes_of(plan_for_sample("small_gpt.graph.json", options + "memory=50MiB")),
              testing::Contains("no-strategies-fit"));
}

TEST(Search, MegatronsSplitNamesHeadsThatDoNotDivide) {
  EXPECT_THAT(message_of(plan_for_sample("gpt2", "stages=1 devices=8 search=megatron"), "bad-strategy"),
              HasSubstr("12 attention heads among 8 shards; 1, 2, 3, 4, 6 or 12 would work"));
  const Solution solution = plan_for_sample("gpt2", "stages=1 devices=4 search=megatron sequence-parallel");
  EXPECT_THAT(view_strategy(solution, solution.graph->find_node("transformer.h.0.mlp.c_proj")).forward_comm,
              testing::ElementsAre("ReduceScatter"));
}

}  // namespace
}  // namespace stagecut::test
