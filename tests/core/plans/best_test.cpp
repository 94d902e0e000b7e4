// Holds the searches against brute force on small cases.
#include <fmt/ranges.h>

#include <cmath>

#include "core/base/lists.h"
#include "core/base/units.h"
#include "core/options/options.h"
#include "core/read/read.h"
#include "core/schedule/order_search.h"
#include "core/solve/fixes.h"
#include "core/solve/open.h"
#include "core/solve/save.h"
#include "core/solve/sweep.h"
#include "tests/support/dice.h"
#include "tests/support/helpers.h"

namespace stagecut::test {
namespace {

using testing::Contains;
using testing::HasSubstr;

/// Layers of unequal widths.
Sketch uneven_chain(Dice& dice, int layers) {
  Sketch sketch;
  std::string x = sketch.input("x", {4096, 1024});
  for (int layer = 0; layer < layers; ++layer) {
    const std::string name = fmt::format("layers.{}.", layer);
    const int64_t width = int64_t{1024} * dice.between(1, 5);
    x = sketch.op(name + "up", "MatMul", {x, sketch.weight(name + "a", {1024, width})});
    x = sketch.op(name + "down", "MatMul", {x, sketch.weight(name + "b", {width, 1024})});
  }
  return sketch;
}

/// Every way to give each piece at least one layer.
std::vector<std::vector<int>> splits_of(int layers, int pieces) {
  if (pieces == 1) return {{layers}};
  std::vector<std::vector<int>> splits;
  for (int last = 1; last <= layers - pieces + 1; ++last) {
    for (std::vector<int>& split : splits_of(layers - last, pieces - 1))
      splits.emplace_back(std::move(split)).push_back(last);
  }
  return splits;
}

std::string random_pipeline(Dice& dice) {
  return dice.pick<std::string>({"stages=3", "stages=4 schedule=zb-h1", "stages=2 chunks=2", "stages=2 schedule=zb-v",
                                 "stages=2 schedule=v-half", "stages=3 hardware=h100,a100-80gb,h100"}) +
         dice.pick<std::string>({"", " recompute=auto", " overlap=pp"}) +
         fmt::format(" reserve=0% micro-batches={}", dice.pick<int>({1, 4, 6}));
}

TEST(Best, EqualsBruteForceWithChunksMemoryLimitsAndLocks) {
  constexpr int kLayers = 7;
  for (uint32_t seed = 0; seed < 30; ++seed) {
    Dice dice(seed);
    const Model model = uneven_chain(dice, kLayers).model;
    std::string options = random_pipeline(dice);
    const Solution roomy = plan_for(model, options);
    options +=
        fmt::format(" memory={}MiB", std::round(roomy.analysis->peak_bytes / (1 << 20) * dice.between(70, 110) / 100));
    const bool is_locked = dice.chance(30);
    SCOPED_TRACE(fmt::format("seed {}: {}", seed, options));
    double fastest = HUGE_VAL;
    double least_peak = HUGE_VAL;
    for (const std::vector<int>& split : splits_of(kLayers, roomy.plan.setup.pieces())) {
      if (is_locked && (split[0] > 2 || split[0] + split[1] < 3)) continue;
      const auto tried = plan_for(model, fmt::format("{} layers={}", options, fmt::join(split, ","))).analysis;
      if (tried->fits) fastest = std::min(fastest, tried->step_s);
      least_peak = std::min(least_peak, tried->peak_bytes);
    }
    const Solution best = plan_for(model, options + (is_locked ? " cut=best assign=layers.2=1" : ""));
    ASSERT_EQ(best.analysis->fits, fastest < HUGE_VAL);
    EXPECT_TRUE(best.plan.cut.proved);
    if (best.analysis->fits) {
      EXPECT_NEAR(best.analysis->step_s, fastest, 1e-8 * fastest);
      EXPECT_NEAR(best.analysis->step_bound_s, fastest, 1e-8 * fastest);
    } else {
      EXPECT_THAT(message_of(best, "no-cut-fits"), HasSubstr("most frugal needs " + format_bytes(least_peak)));
    }
  }
}

TEST(Best, TakesTheMostBalancedOfEqualSteps) {
  EXPECT_THAT(layers_per_piece(plan_for(chain_of(12).model, "stages=4 micro-batches=1")), testing::Each(3));
}

TEST(Best, IsCalledStaleAfterAnEditAndOffersToRunAgain) {
  const Solution best = plan_for_sample("gpt2", "stages=4");
  Request request = best.plan.request;
  request.graph.dims["sequence"] = 64;
  const Solution edited = revise(best, request);
  EXPECT_FALSE(edited.plan.cut.proved);
  EXPECT_THAT(codes_of(edited), Contains("stale-cut"));
  EXPECT_THAT(codes_of(propose_fixes(edited).at(0).solution), testing::Not(Contains("stale-cut")));
}

TEST(Best, AResizedModelKeepsItsSavedCutAndSaysSo) {
  const Scratch scratch;
  const std::string config = R"({"model_type": "gpt2", "n_layer": 12, "n_head": 12, "n_embd": 768})";
  const Solution saved = open_solution({scratch.write("config.json", config)});
  save_plan(saved, scratch / "a.plan.json");
  scratch.write("config.json", replace_all(config, "768", "3072"));
  const Solution opened = open_solution({scratch / "a.plan.json"});
  EXPECT_EQ(layers_per_piece(opened), layers_per_piece(saved));
  EXPECT_THAT(codes_of(opened), testing::IsSupersetOf({"stale-plan", "stale-cut"}));
}

TEST(Sweep, EqualsBruteForceOnASmallCluster) {
  for (uint32_t seed = 0; seed < 4; ++seed) {
    Dice dice(seed);
    const auto model = std::make_shared<const Model>(parse_model(
        fmt::format(R"({{"model_type": "llama", "num_hidden_layers": 4, "hidden_size": {}, "num_attention_heads": 4,
                        "intermediate_size": 4096, "vocab_size": 4096}})",
                    1024 * dice.between(1, 2)),
        "small"));
    const std::string cluster =
        fmt::format("devices=2 global-batch=8 dim=sequence=1024 reserve=0% memory={}MiB search=megatron ",
                    dice.between(1000, 2500));
    double fastest = HUGE_VAL;
    for (const char* shape :
         {"stages=1 sequence-parallel", "stages=1 replicas=2 zero=1", "stages=1 replicas=2 zero=3", "stages=2",
          "stages=2 chunks=2", "stages=2 schedule=zb-h1", "stages=2 schedule=zb-v", "stages=2 schedule=v-half"}) {
      for (const int batch : {1, 2, 4}) {
        for (const char* saving : {"recompute=none", "recompute=auto", "recompute-modules=layernorm"}) {
          const auto tried =
              solve(model, request_of(fmt::format("{}{} dim=batch={} {}", cluster, shape, batch, saving))).analysis;
          if (tried->fits) fastest = std::min(fastest, tried->step_s);
        }
      }
    }
    const Sweep ranked = sweep(model, request_of(cluster));
    EXPECT_TRUE(ranked.has_every_family);
    ASSERT_EQ(ranked.plans.at(0).fits, fastest < HUGE_VAL) << cluster;
    EXPECT_LE(ranked.plans[0].step_s, fastest * (1 + 1e-9)) << cluster;
  }
}

TEST(Sweep, SplitsALongContextAndSaysWhyEachPlanTrails) {
  const Sweep ranked = sweep(plan_for_sample("gpt2").model, request_of("devices=16 global-batch=1 dim=sequence=65536"));
  EXPECT_GT(ranked.plans.at(0).request.search.context_parallel, 1);
  for (const SweptPlan& plan : ranked.plans | std::views::drop(1)) EXPECT_NE(plan.trails, "");
}

TEST(Sweep, RanksPlansOnUnequalDevices) {
  for (const char* devices : {"hardware=h100,v100", "calibration=stage1=2"})
    EXPECT_TRUE(sweep(plan_for_sample("gpt2").model, request_of(std::string("devices=4 global-batch=8 ") + devices))
                    .plans.at(0)
                    .fits);
}

Workload random_workload(Dice& dice, int pieces) {
  Workload workload;
  for (int i = 0; i < pieces; ++i) {
    const double weight_grad = dice.between(5, 15);
    const PieceId piece =
        workload.pieces.add({1.0 * dice.between(5, 15), weight_grad + dice.between(5, 15), weight_grad});
    if (i > 0) workload.links.push_back({piece.previous(), piece, 0.5, 0.5});
  }
  return workload;
}

int most_in_flight(const Timeline& timeline) {
  return std::ranges::max(timeline.stages, {}, &StageTimeline::peak_in_flight).peak_in_flight;
}

TEST(SearchedOrder, KeepsItsLimitAndIsNoSlowerThanABuiltInThatDoes) {
  for (uint32_t seed = 0; seed < 20; ++seed) {
    SCOPED_TRACE(seed);
    Dice dice(seed);
    const int stages = dice.between(2, 4);
    const int chunks = dice.between(1, 2);
    const Workload workload = random_workload(dice, stages * chunks);
    const int limit = dice.between(chunks, 2 * stages * chunks);
    for (const std::vector<Schedule>& rivals : builtin_rivals(stages, chunks, dice.between(1, 8))) {
      const Timeline searched = simulate(search_order(rivals, workload, {limit}), workload);
      ASSERT_THAT(searched.wait_cycle, testing::IsEmpty());
      EXPECT_LE(most_in_flight(searched), limit);
      for (const Schedule& rival : rivals) {
        const Timeline builtin = simulate(rival, workload);
        if (most_in_flight(builtin) <= limit) EXPECT_LE(searched.length, builtin.length);
      }
    }
  }
}

TEST(SearchedOrder, FitsWhereABuiltInDoesAndSurvivesSaving) {
  const Scratch scratch;
  const Solution usual = plan_for_sample("gpt2", "stages=3 micro-batches=6");
  const Solution searched = open_solution({sample("gpt2"), {}, [&](Request& request) {
                                             request = request_of("stages=3 micro-batches=6 schedule=auto reserve=0%");
                                             request.memory_bytes = {usual.analysis->peak_bytes};
                                           }});
  EXPECT_TRUE(searched.analysis->fits);
  EXPECT_LT(searched.analysis->step_s, usual.analysis->step_s);
  save_plan(searched, scratch / "a.plan.json");
  EXPECT_EQ(*open_solution({scratch / "a.plan.json"}).plan.setup.schedule, *searched.plan.setup.schedule);
}

TEST(SearchedOrder, KeepsALoopedOrderThatFitsWhereAVHasNoRoom) {
  // A V puts the embedding and the head on one stage.
  const Model model = parse_model(R"({"model_type": "llama", "num_hidden_layers": 8, "hidden_size": 2048,
      "intermediate_size": 5632, "num_attention_heads": 16, "vocab_size": 256000})",
                                  "wide");
  const std::string options = "dim=sequence=1024 stages=4 chunks=2 layers=1,1,1,1,1,1,1,1 memory=16GiB schedule=";
  const Solution searched = plan_for(model, options + "auto");
  EXPECT_TRUE(searched.analysis->fits);
  EXPECT_LE(searched.analysis->step_s, plan_for(model, options + "interleaved").analysis->step_s);
}

TEST(SearchedOrder, GetsACutThatFitsWhereOnlyOneMicroBatchAtATimeDoes) {
  const Solution alone = plan_for_sample("gpt2", "stages=4 micro-batches=1 layers=3,4,4,1");
  const std::string options = fmt::format("stages=4 schedule=auto reserve=0% memory={}MiB",
                                          std::ceil(alone.analysis->peak_bytes * 1.02 / (1 << 20)));
  EXPECT_TRUE(plan_for_sample("gpt2", options).analysis->fits);
}

/// Qi et al., arXiv:2405.15362, table 1. A forward pass of one of two chunks holds half of what one of 1F1B does.
TEST(VSchedules, HoldAboutAHalfAndAThirdOfWhat1F1BDoes) {
  constexpr int kStages = 24;
  Workload workload{.pieces = Table<PieceId, PieceTimes>(2 * kStages, {1, 2, 1})};
  for (int piece = 1; piece < 2 * kStages; ++piece) workload.links.push_back({PieceId{piece - 1}, PieceId{piece}});
  for (const auto& [kind, share] : {std::pair{ScheduleKind::VHalf, 1 / 2.0}, {ScheduleKind::VMin, 1 / 3.0}}) {
    const Timeline timeline = simulate(make_schedule(kind, kStages, 2, 4 * kStages), workload);
    EXPECT_NEAR(most_in_flight(timeline) / 2.0 / kStages, share, 0.09);
    EXPECT_LT(timeline.length, 6 * ((4 * kStages) + kStages - 1)) << "it is no slower than 1F1B";
  }
}

}  // namespace
}  // namespace stagecut::test
