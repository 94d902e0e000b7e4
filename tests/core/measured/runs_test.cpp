#include "tests/core/measured/runs.h"

#include "core/base/lists.h"
#include "core/base/text.h"
#include "core/measured/read/read_run.h"
#include "core/measured/run_file.h"

namespace stagecut::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

std::vector<Code> causes_of(const MeasuredRun& run) {
  return mapped(run.losses, [](const Loss& loss) { return loss.cause; });
}

std::string messages_of(const MeasuredRun& run) {
  return join(mapped(run.problems, [](const Problem& problem) { return problem.message; }), "\n");
}

TEST(Traces, PassesAreTimedWithoutWaitingOnCpusAndGpusWithOrWithoutAnnotations) {
  for (const int variant : indices(4)) {
    SCOPED_TRACE(variant);
    StagedRun staged = staged_1f1b({0.01, 0.03, 0.01}, 6);
    staged.is_annotated = variant % 2 == 1;
    staged.is_on_gpu = variant / 2 == 1;
    const MeasuredRun run = read_staged(staged);
    EXPECT_EQ(schedule_of(run), staged.schedule);
    for (const PieceId piece : run.pieces.ids()) {
      EXPECT_NEAR(run.pieces[piece].value_or(PieceTimes()).forward, staged.workload.pieces[piece].forward, 1e-5);
      EXPECT_NEAR(run.pieces[piece].value_or(PieceTimes()).backward, staged.workload.pieces[piece].backward, 1e-5);
    }
    EXPECT_THAT(causes_of(run), ElementsAre(Code::HeavyStage));
  }
}

TEST(Traces, ChunksAreToldFromTheOrderAlone) {
  StagedRun staged = staged_1f1b({0.01, 0.011, 0.012, 0.013}, 6);
  staged.schedule = make_schedule(ScheduleKind::Interleaved, 2, 2, 6);
  const MeasuredRun run = read_staged(staged);
  EXPECT_EQ(run.chunks, 2);
  EXPECT_EQ(schedule_of(run), staged.schedule);
}

TEST(Traces, AHeavyStageCostsWhatAnEvenCutWouldGain) {
  const StagedRun staged = staged_1f1b({0.01, 0.04, 0.01}, 8);
  const StagedRun even = staged_1f1b({0.02, 0.02, 0.02}, 8);
  EXPECT_NEAR(read_staged(staged).losses.at(0).seconds,
              simulate(staged.schedule, staged.workload).length - simulate(even.schedule, even.workload).length, 1e-3);
}

TEST(Traces, ASlowRankIsToldFromAHeavyStageByItsReplicas) {
  StagedRun staged = staged_1f1b({0.01, 0.01, 0.01}, 8);
  staged.replicas = 3;
  EXPECT_THAT(causes_of(read_staged(staged)), ElementsAre());
  staged.slow_rank = 4;
  const MeasuredRun run = read_staged(staged);
  EXPECT_THAT(causes_of(run), ElementsAre(Code::SlowRank));
  EXPECT_THAT(messages_of(run), HasSubstr("Rank 4 on stage 1 takes 1.50 times"));
}

TEST(Traces, SlowTransfersAndALongUpdateAreNamed) {
  StagedRun staged = staged_1f1b({0.01, 0.01, 0.01}, 4);
  staged.update_s = 0.2;
  for (Link& link : staged.workload.links) link.forward_delay = link.backward_delay = 0.01;
  const MeasuredRun run = read_staged(staged);
  EXPECT_THAT(causes_of(run), ElementsAre(Code::LongUpdate, Code::SlowTransfers));
  EXPECT_NEAR(run.transfer_s, 0.01, 1e-4);
  EXPECT_NEAR(run.update_s, 0.2, 1e-3);
}

TEST(Traces, ClocksThatDifferChangeNothing) {
  StagedRun staged = staged_1f1b({0.01, 0.02, 0.01}, 6);
  const MeasuredRun plain = read_staged(staged);
  staged.clock_skew_s = 3.7;
  const MeasuredRun skewed = read_staged(staged);
  EXPECT_NEAR(skewed.timeline.passes_end, plain.timeline.passes_end, 1e-5);
  EXPECT_THAT(messages_of(skewed), HasSubstr("clocks differ"));
}

TEST(Traces, WhatIsMissingOrCutShortIsSaid) {
  const std::string trace = trace_of(staged_1f1b({0.01, 0.02, 0.01}, 6), 1);
  const MeasuredRun run = parse_run(std::string_view(trace).substr(0, trace.size() * 3 / 4), "rank1.json");
  EXPECT_THAT(messages_of(run), testing::AllOf(HasSubstr("cut short"), HasSubstr("stages 0, 2 of 3")));
  EXPECT_NEAR(run.load_s(StageId{1}), 0.06, 1e-4);
}

TEST(Traces, AMissingStageIsNotTakenForPauses) {
  const auto trace = [](int rank) { return sample(fmt::format("measured_llama/traces/rank{}.json.gz", rank)); };
  const MeasuredRun run = read_run(std::array{trace(0), trace(1), trace(3)});
  EXPECT_THAT(causes_of(run), ElementsAre());
  EXPECT_THAT(messages_of(run), HasSubstr("may lie there"));
}

TEST(Logs, ThoseOfTwoJobsAreNotMergedInSilence) {
  const Scratch scratch;
  const std::array logs{scratch.write("1.out", kMegatronLog), scratch.write("2.out", kMegatronLog)};
  EXPECT_THAT(messages_of(read_run(logs)), HasSubstr("1.out and 2.out look like logs of different jobs"));
}

TEST(Traces, OneThatIsNoPipelineIsNamedForWhatItIs) {
  const std::string trace = replace_all(trace_of(staged_1f1b({0.01, 0.01}, 2), 0), "c10d::recv_", "c10d::allreduce_");
  EXPECT_THAT(error_of([&] { parse_run(trace, "rank0.json"); }), HasSubstr("no pipeline, but a data-parallel"));
}

TEST(Traces, ReadingCanBeCancelled) {
  std::stop_source stop;
  stop.request_stop();
  const std::array paths{sample("measured_llama/traces")};
  EXPECT_THROW(read_run(paths, {.stop = stop.get_token()}), Cancelled);
}

TEST(Traces, ASummaryReadsBackAsItWas) {
  const std::string text = run_file_text(read_run(std::array{sample("measured_llama/traces")}));
  EXPECT_EQ(run_file_text(parse_run(text, "run.json")), text);
}

TEST(Logs, MegatronsGivesTheStepAndEachStagesTimesAndPeak) {
  const MeasuredRun run = parse_run(kMegatronLog, "train.log");
  EXPECT_DOUBLE_EQ(run.step_s, 0.744);
  EXPECT_EQ(run.stages.size(), 2);
  EXPECT_DOUBLE_EQ(run.load_s(StageId{1}), 0.6 / 8);
  EXPECT_DOUBLE_EQ(run.stages[StageId{0}].peak_bytes, 2048.0 * (1 << 20));
  EXPECT_THAT(causes_of(run), ElementsAre(Code::HeavyStage));
}

TEST(Logs, OfTwoRunsInOneOnlyTheLastIsRead) {
  const std::string restart =
      "  pipeline_model_parallel_size ..... 4\n  world_size ..... 4\n iteration 1/ 9 | elapsed time per iteration "
      "(ms): 500.0 |\n";
  const MeasuredRun run = parse_run(std::string(kMegatronLog) + restart, "train.log");
  EXPECT_EQ(run.stages.size(), 4);
  EXPECT_DOUBLE_EQ(run.step_s, 0.5);
  EXPECT_EQ(run.stages[StageId{0}].peak_bytes, 0);
  EXPECT_THAT(messages_of(run), HasSubstr("holds several runs"));
}

TEST(Logs, TheTailOfAnEarlierRunIsLeftOut) {
  const std::string slow_step = " iteration 90/ 100 | elapsed time per iteration (ms): 5000.0 |\n";
  const std::string headless(kMegatronLog.substr(kMegatronLog.find(" iteration")));
  for (const std::string& log : {slow_step + slow_step + std::string(kMegatronLog), slow_step + slow_step + headless,
                                 std::string(kOutOfMemory) + "\n" + std::string(kMegatronLog)}) {
    const MeasuredRun run = parse_run(log, "train.log");
    EXPECT_DOUBLE_EQ(run.step_s, 0.744) << log;
    EXPECT_DOUBLE_EQ(run.stages[StageId{0}].peak_bytes, 2048.0 * (1 << 20)) << log;
    EXPECT_THAT(messages_of(run), HasSubstr("holds several runs")) << log;
    EXPECT_THAT(messages_of(run), testing::Not(HasSubstr("out of memory"))) << log;
  }
}

TEST(Logs, WithoutStartingLinesARestartShowsInTheIterations) {
  const auto megatron = [](int count, int ms) {
    return fmt::format(" iteration {}/ 100 | elapsed time per iteration (ms): {} |\n", count, ms);
  };
  const auto deepspeed = [](int count, int s) {
    return fmt::format("steps: {} loss: 1 iter time (s): {}\n", count, s);
  };
  const MeasuredRun resumed = parse_run(
      megatron(1, 5000) + megatron(2, 5000) + std::string(kOutOfMemory) + "\n" + megatron(3, 700), "node1.log");
  EXPECT_DOUBLE_EQ(resumed.step_s, 0.7);
  EXPECT_THAT(messages_of(resumed), HasSubstr("An out-of-memory message before it is left out"));
  const MeasuredRun third = parse_run(std::string(kOutOfMemory) + "\n" + megatron(5, 900) + megatron(1, 700), "1.log");
  EXPECT_THAT(messages_of(third), HasSubstr("An out-of-memory message before it is left out"));
  EXPECT_DOUBLE_EQ(parse_run(deepspeed(590, 5) + deepspeed(600, 5) + deepspeed(10, 1), "train.log").step_s, 1);
  // A log with its start would show a restart by that, so lines out of order are only that.
  EXPECT_EQ(parse_run(std::string(kMegatronLog) + megatron(1, 744), "train.log").stages.size(), 2);
}

TEST(Logs, ErrorsThatComeBeforeTheOutputGetItsSizes) {
  const std::string start(kMegatronLog.substr(0, kMegatronLog.find(" iteration")));
  const MeasuredRun run = parse_run(std::string(kOutOfMemory) + start, "train.log");
  EXPECT_EQ(run.stages.size(), 2);
  EXPECT_THAT(messages_of(run), HasSubstr("settings after its measurements"));
}

TEST(Logs, SizesThatAreMentionedAgainStartNoOtherRun) {
  const std::string usual = run_file_text(parse_run(kMegatronLog, "train.log"));
  for (const char* line :
       {"[config.py:1000:print]   world_size ....... 2\n", "pipeline-model-parallel size should be over 1\n"}) {
    EXPECT_EQ(run_file_text(parse_run(std::string(kMegatronLog) + line, "train.log")), usual);
    EXPECT_EQ(run_file_text(parse_run(replace_all(kMegatronLog, "setting number", std::string(line) + "setting number"),
                                      "train.log")),
              usual);
  }
}

TEST(Logs, NumbersAndLettersMayBeWrittenInOtherWays) {
  EXPECT_DOUBLE_EQ(parse_run(replace_all(kMegatronLog, "744.0", "7.44e+02"), "train.log").step_s, 0.744);
  EXPECT_DOUBLE_EQ(parse_run(replace_all(kMegatronLog, "744.0", "1,744.0"), "train.log").step_s, 1.744);
  std::string utf16 = "\xFF\xFE";
  for (const char letter : kMegatronLog) utf16.append({letter, '\0'});
  EXPECT_DOUBLE_EQ(parse_run(utf16, "train.log").step_s, 0.744);
}

TEST(Traces, AMisspeltSummaryAndAPassWithoutADurationAreRefused) {
  const std::string summary = run_file_text(parse_run(kMegatronLog, "train.log"));
  EXPECT_THAT(error_of([&] { parse_run(replace_all(summary, "backward_s", "bacward_s"), "run.json"); }),
              HasSubstr("bacward_s"));
  const std::string timeline =
      R"([{"ph": "X", "cat": "forward-compute", "name": "forward-compute", "args": {"step": 1}}])";
  EXPECT_THAT(error_of([&] { parse_run(timeline, "timeline.json"); }), HasSubstr("has no duration"));
}

TEST(Logs, AnOutOfMemoryMessageNamesItsRankAndStage) {
  const MeasuredRun run = parse_run(std::string(kMegatronLog) + std::string(kOutOfMemory), "train.log");
  EXPECT_TRUE(run.stages[StageId{1}].ran_out);
  EXPECT_THAT(messages_of(run), HasSubstr("rank 3 on stage 1 ran out of memory when it wanted 77.0 GiB"));
}

TEST(Logs, DeepSpeedsStatesItsSplit) {
  const MeasuredRun run = parse_run(
      "MA 9.5 GB Max_MA 9.5 GB\n"
      "RANK=0 STAGE=0 LAYERS=3 [0, 3) STAGE_PARAMS=10\n"
      "RANK=1 STAGE=1 LAYERS=5 [3, 8) STAGE_PARAMS=10\n"
      "steps: 10 loss: 2.5 iter time (s): 1.250 samples/sec: 51.2\n",
      "job.out");
  EXPECT_EQ(run.split, "parts = [0, 3, 8]");
  EXPECT_DOUBLE_EQ(run.step_s, 1.25);
  EXPECT_EQ(run.stages[StageId{0}].peak_bytes, 0) << "that report is from before the first step";
}

TEST(Traces, AnImpossibleTimeIsRefused) {
  const std::string trace = R"({"traceEvents": [{"ph": "X", "name": "Forward 0", "ts": 1e308, "dur": 1}]})";
  EXPECT_THAT(error_of([&] { parse_run(trace, "rank0.json"); }), HasSubstr("'Forward 0' has an impossible time"));
}

}  // namespace
}  // namespace stagecut::test
