#include <gmock/gmock.h>

#include "core/analysis/shares.h"
#include "core/base/lists.h"
#include "core/program/collectives.h"
#include "core/program/listing.h"
#include "core/program/pass_detail.h"
#include "core/program/stage_traffic.h"
#include "core/read/read.h"
#include "core/solve/explain.h"
#include "tests/support/drafts.h"

namespace stagecut::test {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::IsEmpty;

Listing listing_for(const Solution& solution, int rank) {
  return list_program(solution.plan.setup, *solution.costs, *solution.analysis, RankId{rank});
}

Strings traffic_in(const std::vector<ListedStep>& steps) {
  Strings ops;
  for (const ListedStep& step : steps) {
    if (step.parallelism) ops.push_back(step.op);
  }
  return ops;
}

Model config_of(std::string_view family, int layers) {
  return parse_model(fmt::format(R"({{"model_type": "{}", "num_hidden_layers": {}}})", family, layers), "config");
}

TEST(Step, QueuedTrafficTakesTurnsOnItsStream) {
  const Solution solution = plan_for_sample("gpt2", "layers=6,6 replicas=16 zero=3 overlap=dp");
  const PassDetail detail =
      detail_of(solution.plan.setup, *solution.costs, *solution.analysis, PieceId{0}, Pass::Backward);
  ASSERT_GT(detail.traffic.size(), 12);
  for (int i = 1; i < length(detail.traffic); ++i) EXPECT_GE(detail.traffic[i].start, detail.traffic[i - 1].end);
}

TEST(Step, SendsAndHiddenUpdatesHaveTheirWholeTimeOnAStream) {
  const Solution solution = plan_for_sample("gpt2", "layers=4,4,4 replicas=4 zero=1 overlap=dp,pp");
  const StageId stage{1};
  TrafficTimes shown;
  TrafficTimes priced;
  for (const PassSpan& span : traffic_outside_passes(*solution.analysis, stage))
    shown[span.parallelism] += span.end - span.start;
  for (const Collective& each : collectives_of(solution.plan.setup, *solution.costs, *solution.analysis))
    priced[each.parallelism] += each.stage == stage ? each.total_s : 0;
  for (const Parallelism kind : {Parallelism::Replica, Parallelism::Pipeline})
    EXPECT_NEAR(shown[kind] / priced[kind], 1, 1e-6);
}

TEST(Step, EachLevelOfZeroHasItsOwnCollectives) {
  const auto traffic = [](int zero) {
    const Listing listing = listing_for(plan_for(chain_of(1).model, fmt::format("replicas=4 zero={}", zero)), 1);
    return std::vector{traffic_in(listing.forward), traffic_in(listing.backward), traffic_in(listing.update)};
  };
  EXPECT_THAT(traffic(0), ElementsAre(IsEmpty(), IsEmpty(), ElementsAre("AllReduce")));
  EXPECT_THAT(traffic(1), ElementsAre(IsEmpty(), IsEmpty(), ElementsAre("ReduceScatter", "AllGather")));
  EXPECT_THAT(traffic(2), ElementsAre(IsEmpty(), ElementsAre("ReduceScatter"), ElementsAre("AllGather")));
  EXPECT_THAT(traffic(3), ElementsAre(ElementsAre("AllGather"), ElementsAre("AllGather", "ReduceScatter"), IsEmpty()));
}

TEST(Step, ATiedWeightIsSummedBetweenItsStagesBeforeTheirOptimizers) {
  const Solution solution = plan_for_sample("gpt2", "layers=4,4,4");
  const ListedStep sum = listing_for(solution, 2).update.at(0);
  EXPECT_EQ(sum.name, "transformer.wte.weight/AllReduce");
  EXPECT_THAT(indices_of(sum.group), ElementsAre(0, 2));
  const auto& rows = solution.analysis->timeline.stages;
  EXPECT_EQ(rows.back().update.at(0).part, UpdatePart::TiedSum);
  EXPECT_EQ(rows.back().update.at(0).start, rows.front().end);
  EXPECT_EQ(rows[StageId{1}].update.size(), 1);
}

TEST(Step, TheProgramsStepsAreThoseThatArePriced) {
  const Solution solution =
      plan_for(config_of("llama", 4), "layers=2,2 devices=8 replicas=2 sequence-parallel zero=3 recompute=full");
  const Listing listing = listing_for(solution, 5);
  for (const auto& [pass, steps] : {std::pair{Pass::Forward, &listing.forward}, {Pass::Backward, &listing.backward}}) {
    double compute_s = 0;
    double blocking_s = 0;
    double beside_s = 0;
    for (const ListedStep& step : *steps) {
      if (!step.parallelism) {
        compute_s += step.seconds;
      } else if (!step.peer) {
        (step.timing == Timing::Blocking ? blocking_s : beside_s) += step.seconds;
      }
    }
    const PassTime& priced = solution.analysis->pieces.back().passes[pass];
    EXPECT_NEAR(priced.compute_s, compute_s, 1e-12);
    EXPECT_GE(priced.waited.total(), blocking_s * (1 - 1e-9));
    EXPECT_LE(priced.waited.total(), (blocking_s + (beside_s / 2)) * (1 + 1e-9));
  }
}

TEST(Step, AnInputsGradientTravelsBesideTheWeightsUnlessThePassIsSplit) {
  const Solution solution = plan_for(config_of("llama", 4), "layers=2,2 devices=4 search=megatron");
  const PerPass<PassTime>& passes = solution.analysis->pieces.back().passes;
  EXPECT_LT(passes[Pass::Backward].waited.total(), 0.6 * passes[Pass::InputGrad].waited.total());
  EXPECT_NEAR(passes[Pass::Backward].compute_s, passes[Pass::InputGrad].compute_s + passes[Pass::WeightGrad].compute_s,
              1e-12);
}

TEST(Step, AWeightsGradientCanWaitEvenWhereItsBiasIsAddedOnce) {
  const Solution solution = plan_for_sample("gpt2", "layers=6,6 devices=4 search=megatron");
  Strings waiting;
  for (const ListedStep& step : listing_for(solution, 0).backward) {
    if (step.phase == Phase::WeightGrad && step.op == "MatMulGrad") waiting.push_back(step.name);
  }
  EXPECT_EQ(waiting.size(), 6 * 4);
}

TEST(Step, OverlapHidesReplicaTrafficAsFarAsThereIsComputation) {
  for (const int zero : {0, 1, 2, 3}) {
    const auto exposed_s = [&](std::string_view more) {
      const Solution solution =
          plan_for(config_of("llama", 16), fmt::format("layers=8,8 replicas=4 zero={} {}", zero, more));
      return exposure_of(solution.plan.setup, *solution.analysis).waited[Parallelism::Replica];
    };
    EXPECT_LT(exposed_s("overlap=dp"), 0.7 * exposed_s("overlap=none")) << zero;
    EXPECT_GT(exposed_s("overlap=dp dim=sequence=16"), 0.45 * exposed_s("overlap=none dim=sequence=16")) << zero;
  }
}

TEST(Step, TransfersOfOneStageTakeTurnsOnItsLink) {
  const Schedule schedule = forward_only(make_schedule(ScheduleKind::GPipe, 2, 1, 4));
  Workload workload{Table<PieceId, PieceTimes>(2, {.forward = 1}), {{PieceId{0}, PieceId{1}, 3}}};
  const auto length_with = [&](Sending sending) {
    workload.sending = sending;
    return simulate(schedule, workload).length;
  };
  EXPECT_EQ(length_with(Sending::Free), 4 + 3 + 1);
  EXPECT_EQ(length_with(Sending::Beside), 1 + (4 * 3) + 1);
  EXPECT_EQ(length_with(Sending::Blocking), (4 * (1 + 3)) + 1);
}

TEST(Step, ItsSharesAddUpAndItsCollectivesExplainTheWaits) {
  for (const std::string_view more :
       {"zero=1 recompute=full", "zero=3 overlap=dp,pp schedule=zb-h1", "zero=0 overlap=dp"}) {
    const Solution solution = plan_for(
        config_of("mixtral", 4),
        fmt::format("layers=2,2 devices=32 replicas=4 expert-parallel=8 context-parallel=2 sequence-parallel {}",
                    more));
    const Analysis& analysis = *solution.analysis;
    const StepShares shares = share_out_step(solution.plan.setup, analysis);
    EXPECT_NEAR(shares.computation_s + shares.recomputation_s + shares.exposure.waited.total() + shares.schedule_s +
                    shares.imbalance_s + shares.optimizer_s,
                analysis.step_s, 1e-9)
        << more;
    EXPECT_EQ(analysis.timeline.length, analysis.step_s);
    TrafficTimes listed_s;
    for (const Collective& each : collectives_of(solution.plan.setup, *solution.costs, analysis)) {
      EXPECT_LE(each.exposed_s, each.total_s * (1 + 1e-9)) << each.place;
      listed_s[each.parallelism] += each.exposed_s / 2;
    }
    for (const Parallelism kind : {Parallelism::Tensor, Parallelism::Context, Parallelism::Expert}) {
      EXPECT_GT(listed_s[kind], 0);
      EXPECT_NEAR(listed_s[kind], shares.exposure.waited[kind], 1e-3 * listed_s[kind]) << more << name_of(kind);
    }
  }
}

TEST(Step, AnOpenedPassFillsItsBlock) {
  const Solution solution =
      plan_for(config_of("llama", 4), "layers=2,2 devices=8 replicas=2 sequence-parallel zero=3 overlap=dp");
  for (const Pass pass : {Pass::Forward, Pass::Backward}) {
    const PassDetail detail = detail_of(solution.plan.setup, *solution.costs, *solution.analysis, PieceId{1}, pass);
    const PassTime& time = solution.analysis->pieces.back().passes[pass];
    double compute_s = 0;
    for (const PassSpan& span : detail.computation) compute_s += span.end - span.start;
    EXPECT_NEAR(compute_s, time.compute_s, 1e-12);
    EXPECT_NEAR(std::max(detail.computation.back().end, detail.traffic.back().end), time.seconds(),
                0.05 * time.seconds());
  }
}

TEST(Step, TheExpertExchangeIsNamedWhenItLimitsThePlan) {
  const Solution solution =
      plan_for_sample("deepseek_v3", "stages=8 replicas=64 expert-parallel=64 search=megatron zero=1 cut=even");
  EXPECT_THAT(what_limits(solution),
              testing::ContainsRegex("^The expert exchange between nodes is [2-6].% of the step"));
  const Collective dearest = collectives_of(solution.plan.setup, *solution.costs, *solution.analysis).front();
  EXPECT_EQ(dearest.op, "AllToAll");
  EXPECT_EQ(dearest.parallelism, Parallelism::Expert);
}

TEST(Step, ShardsBeyondTheExpertRanksRepeatNoWorkAndShareTheState) {
  const Model mixtral = config_of("mixtral", 32);
  const auto analysed = [&](std::string_view more) {
    return *plan_for(mixtral,
                     fmt::format("dim=sequence=8192 dim=batch=8 stages=1 expert-parallel=8 sequence-parallel zero=1 {}",
                                 more))
                .analysis;
  };
  const Analysis wide = analysed("devices=32 context-parallel=8");
  EXPECT_NEAR(wide.stages.front().memory.optimizer / (46.7e9 * 12 / 32), 1, 0.01);
  EXPECT_LT(wide.pieces.front().passes[Pass::Forward].compute_s,
            0.45 * analysed("devices=8 context-parallel=2").pieces.front().passes[Pass::Forward].compute_s);
}

TEST(Step, AFrozenFirstStageHasNoBackwardPassEvenWhenRecomputed) {
  Sketch sketch = chain_of(8);
  for (ModelTensor& tensor : std::span(sketch.model.tensors).first(5)) tensor.trainable = false;
  const Solution solution = plan_for(sketch.model, "layers=4,4 recompute=full");
  EXPECT_EQ(solution.analysis->pieces.front().backward_s, 0);
  EXPECT_EQ(solution.analysis->pieces.front().memory.saved_bytes, 0);
  EXPECT_THAT(listing_for(solution, 0).backward, IsEmpty());
  EXPECT_THAT(traffic_in(listing_for(solution, 1).backward), IsEmpty());
  EXPECT_GT(solution.analysis->pieces.back().recompute_s(), 0);
}

TEST(Step, ReadersShareOneGather) {
  const Solution solution = plan_for(config_of("llama", 1), "stages=1 devices=2 sequence-parallel");
  // Before attention's three projections, before the MLP's two, and before the head.
  EXPECT_THAT(traffic_in(listing_for(solution, 0).forward), Contains("AllGather").Times(3));
}

TEST(Explaining, AnEvenSplitThatIsFasterButTooLargeIsCalledSo) {
  const Solution solution = test::plan_for_sample("gpt2", "stages=2");
  const double step_s = solution.analysis->step_s;
  EXPECT_THAT(against_even_split(*solution.analysis, {step_s / 2, false}),
              testing::AllOf(testing::HasSubstr("100% longer"), testing::EndsWith("which does not fit.")));
  EXPECT_THAT(against_even_split(*solution.analysis, {step_s * 2, true}), testing::HasSubstr("50% shorter"));
}

}  // namespace
}  // namespace stagecut::test
