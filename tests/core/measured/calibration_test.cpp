#include "core/base/lists.h"
#include "core/options/options.h"
#include "core/solve/open.h"
#include "core/solve/save.h"
#include "core/solve/sweep.h"
#include "core/write/export.h"
#include "tests/core/measured/runs.h"
#include "tests/support/drafts.h"

namespace stagecut::test {
namespace {

using testing::ElementsAre;

class Calibrating : public testing::Test {
 protected:
  Solution over(const StagedRun& staged, const std::string& options) {
    return plan_for(chain_of(12).model, options + " measured=" + write_traces(scratch_, staged).string());
  }

  Scratch scratch_;
};

TEST_F(Calibrating, ThePlanAsItRanTakesTheMeasuredStepAndANewCutWhatItsLayersTook) {
  const StagedRun staged = staged_1f1b({0.02, 0.08, 0.02}, 8);
  const Solution ran = over(staged, "layers=2,8,2");
  EXPECT_NEAR(ran.analysis->step_s, read_staged(staged).step_s, 0.005);
  const Solution mended = revise(ran, ran.plan.request, {.cut = true});
  const StagedRun even = staged_1f1b({0.04, 0.04, 0.04}, 8);
  EXPECT_THAT(layers_per_piece(mended), ElementsAre(4, 4, 4));
  EXPECT_NEAR(mended.analysis->step_s, read_staged(even).step_s, 0.01);
}

TEST_F(Calibrating, TimeInNoPassCountsInTheBoundOnTheStep) {
  const Path log = scratch_.write("train.log", replace_all(kMegatronLog, "744.0", "9000.0"));
  const Solution solution = plan_for_sample("gpt2", "layers=6,6 replicas=2 measured=" + log.string());
  const double rest_s = solution.costs->calibration.rest_s;
  EXPECT_GT(rest_s, solution.analysis->step_s / 2);
  EXPECT_GT(solution.analysis->step_bound_s, rest_s);
}

TEST_F(Calibrating, ASlowDeviceStaysWithItsStage) {
  StagedRun staged = staged_1f1b({0.04, 0.04, 0.04}, 12);
  staged.replicas = 3;
  staged.slow_rank = 4;
  const std::vector<int> layers = layers_per_piece(over(staged, "measured-layers=4,4,4"));
  EXPECT_EQ(layers.at(1), 3);
}

TEST_F(Calibrating, AnAssumedSplitAndAnotherOrderAreSaid) {
  const Solution solution = over(staged_1f1b({0.04, 0.04, 0.04}, 8), "schedule=gpipe");
  EXPECT_THAT(codes_of(solution), testing::IsSupersetOf({"run-incomplete", "order-differs", "prediction-off"}));
}

TEST_F(Calibrating, AStageThatRanOutOfMemoryIsNotCalledFitting) {
  const Path log = scratch_.write("train.log", std::string(kMegatronLog) + std::string(kOutOfMemory));
  const std::string options = "layers=6,6 replicas=2 hardware=h100";
  EXPECT_TRUE(plan_for_sample("gpt2", options).analysis->fits);
  EXPECT_FALSE(plan_for_sample("gpt2", options + " measured=" + log.string()).analysis->fits);
}

Solution llama_launch_with(const Path& log, const OptionValues& options = {}) {
  Opening opening{sample("llama3_70b.sh"), {}, [&](Request& request) {
                    set_option(request, "hardware", "h100");
                    for (const auto& [name, value] : options) set_option(request, name, value);
                  }};
  for (const auto& [name, value] : options) opening.given.insert(name);
  opening.measured = {log};
  return open_solution(opening);
}

TEST_F(Calibrating, ABareTracebackIsPlacedByTheLaunchAndFillsOnlyItsStage) {
  const Path log = scratch_.write("error.log", replace_all(kOutOfMemory, "rank3", "rank113"));
  const Solution solution = llama_launch_with(log);
  EXPECT_FALSE(solution.analysis->fits);
  EXPECT_EQ(solution.analysis->fullest_stage.index, 7);
  EXPECT_THAT(message_of(solution, "ran-out-of-memory"), testing::HasSubstr("on stage 7"));
  EXPECT_LT(solution.analysis->stages[StageId{0}].memory.peak(), solution.analysis->usable_bytes);
  EXPECT_TRUE(llama_launch_with(log, {{"memory", "141GiB"}}).analysis->fits);
}

TEST_F(Calibrating, OptionsBesideALaunchAreChangesToTryAndNotHowItRan) {
  const Path log = scratch_.write("train.log", " iteration 2/ 9 | elapsed time per iteration (ms): 17500.0 |\n");
  EXPECT_NEAR(llama_launch_with(log).analysis->step_s, 17.5, 0.01);
  EXPECT_GT(llama_launch_with(log, {{"dim", "sequence=16384"}}).analysis->step_s, 30);
}

TEST_F(Calibrating, ARunThatCannotBeOfThePlanGetsAWarning) {
  EXPECT_THAT(message_of(plan_for_sample("gpt2", "measured-step=500s"), "prediction-off"),
              testing::HasSubstr("very far off"));
}

TEST_F(Calibrating, ASavedPlanKeepsItsFiguresWithoutTheTraces) {
  Opening opening{sample("gpt2"), {}, [](Request& request) { set_option(request, "layers", "2,8,2"); }};
  opening.measured = {write_traces(scratch_, staged_1f1b({0.02, 0.08, 0.05}, 8))};
  const Solution solution = open_solution(opening);
  save_plan(solution, scratch_ / "a.plan.json");
  std::filesystem::remove_all(scratch_ / "run");
  const Solution again = open_solution({scratch_ / "a.plan.json"});
  EXPECT_EQ(again.analysis->step_s, solution.analysis->step_s);
  ASSERT_NE(again.run(), nullptr);
  EXPECT_EQ(again.run()->timeline.stages.size(), 3);
}

TEST_F(Calibrating, OneStepTimeScalesThePlanAndCarriesOverInAHardwareFile) {
  const Solution solution = plan_for_sample("gpt2", "layers=6,6 measured-step=2s");
  EXPECT_NEAR(solution.analysis->step_s, 2, 1e-3);
  const Path file = scratch_.write("lab.json", export_plan(solution, find_export_format("hardware")).text);
  EXPECT_NEAR(plan_for_sample("gpt2", "layers=6,6 hardware=" + file.string()).analysis->step_s, 2, 1e-3);
}

TEST_F(Calibrating, ARunWhoseOrderLeavesOutPiecesIsRefused) {
  const Path run = scratch_.write("run.json", R"({"format": "stagecut-measured", "chunks": 2, "micro_batches": 1,
      "devices": [{}], "pieces": [{"stage": 0}, {"stage": 0, "forward_s": 1, "backward_s": 2}],
      "orders": [["0F0", "0B0"]], "spans_s": [[0, 1, 1, 3]]})");
  EXPECT_THAT(error_of([&] { plan_for_sample("gpt2", "measured=" + run.string()); }),
              testing::HasSubstr("passes of only 1"));
}

TEST_F(Calibrating, AProfilesTimesAreScaledToo) {
  const std::string times = " times=" + scratch_.write("times.csv", "transformer.h.*,4,8\n").string();
  EXPECT_NEAR(plan_for_sample("gpt2", "layers=6,6 measured-step=2s" + times).analysis->step_s, 2, 1e-3);
}

TEST_F(Calibrating, ASweepPredictsFromTheMeasuredSpeed) {
  const std::string options = "devices=2 global-batch=8 dim=batch=1 stages=2 ";
  const Solution plain = plan_for_sample("gpt2", options);
  const double ranked_s = sweep(plain.model, request_of(options)).plans.at(0).step_s;
  const Request slower = request_of(options + fmt::format("measured-step={}s", 3 * plain.analysis->step_s));
  EXPECT_NEAR(sweep(plain.model, slower).plans.at(0).step_s / ranked_s, 3, 0.01);
}

}  // namespace
}  // namespace stagecut::test
