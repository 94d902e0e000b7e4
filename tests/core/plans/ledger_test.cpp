#include <gmock/gmock.h>

#include "core/base/lists.h"
#include "core/solve/solve.h"
#include "tests/support/dice.h"
#include "tests/support/drafts.h"
#include "tests/support/helpers.h"

namespace stagecut::test {
namespace {

constexpr double kSquareBytes = 64 * 64 * 4;

TEST(Ledger, ABufferLivesFromItsMakerToItsLastReader) {
  Sketch sketch;
  sketch.op("layers.0.act", "Tanh", {sketch.linear("layers.0.fc", sketch.input("x", {64, 64}))});
  sketch.op("layers.1.neg", "Neg", {sketch.linear("layers.1.fc", "layers.0.act")});
  const PieceMemory memory = plan_for(sketch.model, "stages=1").analysis->pieces.front().memory;
  // Tanh keeps its result, which is also what the second product keeps. Neg keeps nothing.
  EXPECT_EQ(memory.saved_bytes, 2 * kSquareBytes);
  EXPECT_EQ(memory.rise_bytes[Pass::Forward], 4 * kSquareBytes);
  // Each weight's gradient waits with its product's operand and its result's gradient.
  EXPECT_EQ(memory.deferred_bytes, 4 * kSquareBytes);
}

TEST(Ledger, RecomputingMoreLayersOfATransformerNeverRaisesThePeak) {
  for (const std::string_view options :
       {"", "attention=eager", "devices=8 sequence-parallel", "schedule=zb-h1", "schedule=gpipe", "micro-batches=1"}) {
    std::vector<Memory> before;
    for (const int count : {0, 1, 2, 3, 6}) {
      const Solution solution =
          plan_for_sample("gpt2", fmt::format("layers=6,6 recompute-layers={} {}", count, options));
      const auto now = mapped(solution.analysis->stages, [](const StageFigures& stage) { return stage.memory; });
      for (int stage = 0; stage < length(before); ++stage)
        EXPECT_LE(now[stage].peak(), before[stage].peak()) << options << ' ' << count;
      before = now;
    }
  }
}

TEST(Ledger, ASplitBackwardPassKeepsRecomputedValuesForItsWeightHalf) {
  const auto memory = [](std::string_view recompute) {
    return plan_for_sample("gpt2", fmt::format("layers=4,4,4 recompute={}", recompute))
        .analysis->pieces[PieceId{1}]
        .memory;
  };
  EXPECT_LT(memory("full").saved_bytes, memory("none").saved_bytes / 10);
  EXPECT_GE(memory("full").deferred_bytes, memory("none").deferred_bytes);
}

/// Every split of a model's layers in which no piece between the ends is empty.
std::vector<Solution> every_layer_split(const Solution& start, int layers) {
  std::vector<Solution> splits;
  for (int a = 0; a <= layers; ++a) {
    for (int b = 1; a + b < layers; ++b) {
      for (int c = 1; a + b + c <= layers; ++c) {
        Request request = start.plan.request;
        request.cut = {.layers = fmt::format("{},{},{},{}", a, b, c, layers - a - b - c)};
        splits.push_back(revise(start, request));
      }
    }
  }
  return splits;
}

TEST(Ledger, WithChunksTheProvedBottleneckIsTheLeastOfTheCutsThatFit) {
  for (const std::string_view schedule : {"interleaved", "zb-v"}) {
    const std::string options =
        fmt::format("stages=2 chunks=2 schedule={} micro-batches=6 reserve=0 cut=bottleneck", schedule);
    const Solution roomy = plan_for_sample("gpt2", options);
    const std::vector<Solution> splits = every_layer_split(roomy, 12);
    Values peaks = mapped(splits, [](const Solution& split) { return split.analysis->peak_bytes; });
    sort_unique(peaks);
    for (const double limit : {peaks[0], peaks[1], peaks[3], peaks[8], peaks[20]}) {
      double least_s = HUGE_VAL;
      for (const Solution& split : splits) {
        if (split.analysis->peak_bytes <= limit) least_s = std::min(least_s, split.analysis->bottleneck_s);
      }
      const Solution found = plan_for_sample("gpt2", fmt::format("{} memory={}", options, limit));
      EXPECT_TRUE(found.analysis->fits && found.plan.cut.proved) << schedule << ' ' << limit;
      EXPECT_NEAR(found.analysis->bottleneck_s / least_s, 1, 1e-9) << schedule << ' ' << limit;
    }
    EXPECT_FALSE(plan_for_sample("gpt2", fmt::format("{} memory={}", options, 0.99 * peaks[0])).plan.cut.proved);
  }
}

TEST(Ledger, ACutThroughALayerWithShardsIsNeverBelowItsBound) {
  for (uint32_t seed = 0; seed < 20; ++seed) {
    Dice dice(seed);
    const Solution solution =
        plan_for(random_dag(dice, 12, 1024).model, "stages=3 devices=12 cut=bottleneck granularity=op");
    EXPECT_LE(solution.plan.cut.lower_bound_s, solution.analysis->bottleneck_s * (1 + 1e-9)) << "seed " << seed;
    EXPECT_GT(solution.plan.cut.lower_bound_s, 0.8 * solution.analysis->bottleneck_s) << "seed " << seed;
  }
}

TEST(Cluster, EachStageHasItsOwnDeviceAndMemory) {
  const Model chain = chain_of(24, 4096).model;
  const std::vector<int> by_speed = layers_per_piece(plan_for(chain, "precision=bf16 hardware=h100,a100-80gb"));
  EXPECT_GT(by_speed.at(0), 1.7 * by_speed.at(1));
  const Solution by_room = plan_for(chain, "memory=80GiB,2GiB");
  EXPECT_TRUE(by_room.analysis->fits);
  EXPECT_EQ(by_room.analysis->fullest_stage, StageId{1});
  EXPECT_THAT(error_of([&] { plan_for(chain, "stages=3 hardware=h100,v100"); }),
              testing::HasSubstr("--hardware has 2 entries, but the plan has 3 stages"));
}

}  // namespace
}  // namespace stagecut::test
