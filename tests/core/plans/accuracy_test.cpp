#include <cmath>

#include "core/accuracy/trust.h"
#include "core/base/lists.h"
#include "core/read/read.h"
#include "tests/support/drafts.h"
#include "tests/support/helpers.h"

namespace stagecut::test {
namespace {

/// A GPT of the Megatron papers, on A100s.
Solution megatron_gpt(int layers, int hidden, int heads, const std::string& options) {
  const std::string config = fmt::format(
      R"({{"model_type": "gpt2", "n_layer": {}, "n_embd": {}, "n_head": {}, "n_positions": 2048, "vocab_size": 51200}})",
      layers, hidden, heads);
  return plan_for(parse_model(config, "gpt"),
                  "dim=sequence=2048 search=megatron cut=even attention=eager precision=fp16 " + options);
}

void expect_errors_near(const Errors& recorded, const Errors& found) {
  EXPECT_EQ(recorded.runs, found.runs);
  EXPECT_NEAR(recorded.mean, found.mean, 0.001);
  EXPECT_NEAR(recorded.worst, found.worst, 0.001);
}

// After a change to the model: stagecut-cli accuracy --json > resources/accuracy/errors.json
TEST(Accuracy, MeasuredRunsAreMetAsCloselyAsResultsSay) {
  const std::vector<Replay> replays = replay_all();
  const std::vector<ErrorGroup> found = errors_by_group(replays);
  const std::vector<ErrorGroup> recorded = recorded_errors();
  ASSERT_EQ(recorded.size(), found.size());
  int too_big = 0;
  for (int i = 0; i < length(found); ++i) {
    SCOPED_TRACE(found[i].hardware);
    expect_errors_near(recorded[i].time, found[i].time);
    expect_errors_near(recorded[i].memory, found[i].memory);
    EXPECT_LE(found[i].time.mean, found[i].experts ? 0.15 : 0.07);
    EXPECT_LE(found[i].time.worst, found[i].experts ? 0.35 : 0.2);
    EXPECT_LE(found[i].memory.worst, 0.1);
    too_big += found[i].too_big;
  }
  EXPECT_LE(too_big, length(replays) / 20);
}

TEST(Accuracy, AResultSaysWhetherItsClassWasChecked) {
  const auto trust = [](std::string_view sample, const std::string& options) {
    return trust_in(plan_for_sample(sample, options));
  };
  EXPECT_GT(trust("gpt2", "hardware=h100").time.runs, 0);
  EXPECT_EQ(trust("gpt2", "hardware=mi300x").time.runs, 0);
  EXPECT_EQ(trust("gpt2", "hardware=h100,a100-80gb").time.runs, 0);
  EXPECT_EQ(trust("small_gpt.graph.json", "hardware=h100").time.runs, 0);
  EXPECT_THAT(trust("gpt2", "replicas=2 zero=3").text, testing::HasSubstr("None of them had ZeRO 3"));
}

// Narayanan et al., arXiv:2104.04473, table 1. Nothing was fitted to these.
// It does not give the micro-batch size, so the best is taken.
TEST(Accuracy, StepTimesOfPublishedRunsWithDataParallelism) {
  struct Run {
    int layers, hidden, heads, shards, stages, devices, global_batch;
    double tflops;
  };
  for (const Run& run : {Run{24, 2304, 24, 1, 1, 32, 512, 137}, Run{30, 3072, 32, 2, 1, 64, 512, 138},
                         Run{36, 4096, 32, 4, 1, 128, 512, 142}, Run{40, 6144, 48, 8, 1, 256, 1024, 135},
                         Run{48, 8192, 64, 8, 2, 512, 1536, 138}, Run{60, 10240, 80, 8, 4, 1024, 1792, 140},
                         Run{80, 12288, 96, 8, 8, 1536, 2304, 148}, Run{96, 16384, 128, 8, 16, 1920, 2160, 155},
                         Run{105, 20480, 128, 8, 35, 2520, 2520, 163}, Run{128, 25600, 160, 8, 64, 3072, 3072, 163}}) {
    const double h = run.hidden;
    const double flops =
        96.0 * run.global_batch * 2048 * run.layers * h * h * (1 + (2048 / (6 * h)) + (51200 / (16 * h * run.layers)));
    const int replicas = run.devices / run.shards / run.stages;
    double step_s = HUGE_VAL;
    for (const int batch : {1, 2, 4, 8}) {
      if (run.global_batch % (batch * replicas) != 0) continue;
      const std::string options =
          fmt::format("stages={} devices={} replicas={} global-batch={} dim=batch={} recompute=full", run.stages,
                      run.devices, replicas, run.global_batch, batch);
      step_s = std::min(step_s, megatron_gpt(run.layers, run.hidden, run.heads, options).analysis->step_s);
    }
    EXPECT_NEAR(step_s / (flops / run.devices / run.tflops / 1e12), 1, 0.06) << run.hidden;
  }
}

TEST(Accuracy, SavedActivationsFollowMegatronsFormulas) {
  constexpr double kS = 2048, kH = 12288, kA = 96, kT = 8;
  for (const auto& [mode, factor] : {std::pair{"", 10 + (24 / kT) + (5 * kA * kS / (kH * kT))},
                                     {"sequence-parallel", (34 + (5 * kA * kS / kH)) / kT},
                                     {"recompute=selective", 10 + (24 / kT)},
                                     {"recompute=selective sequence-parallel", 34 / kT},
                                     {"recompute=full", 2.0}}) {
    const Solution solution = megatron_gpt(16, 12288, 96, fmt::format("stages=8 devices=64 {}", mode));
    const double saved_bytes = solution.analysis->pieces[PieceId{1}].memory.saved_bytes;
    EXPECT_NEAR(saved_bytes / (2 * kS * kH * factor), 1, 0.01) << mode;
    EXPECT_DOUBLE_EQ(solution.analysis->stages[StageId{1}].memory.activations, 7 * saved_bytes);
  }
}

TEST(Accuracy, SavedActivationsOfARealExportAreCloseToAutograds) {
  const Solution solution =
      plan_for_sample("t5_small.onnx", "stages=1 dim=batch=2 dim=encoder_sequence=128 dim=decoder_sequence=48");
  EXPECT_NEAR(solution.analysis->pieces[PieceId{0}].memory.saved_bytes / 84616064, 1, 0.15);  // PyTorch 2.10
  EXPECT_THAT(codes_of(solution), testing::Contains("no-loss"));
}

TEST(Memory, AParameterTakesEighteenBytesLessWhatZeroShards) {
  const auto bytes_each = [](const std::string& options) {
    const Memory memory =
        plan_for(chain_of(1).model, "precision=bf16 replicas=4 " + options).analysis->stages[StageId{0}].memory;
    return (memory.weights + memory.gradients + memory.optimizer) / (64 * 64);
  };
  EXPECT_EQ(bytes_each(""), 18);
  EXPECT_EQ(bytes_each("zero=1"), 6 + (12 / 4.0));
  EXPECT_EQ(bytes_each("zero=2"), 2 + (16 / 4.0));
  EXPECT_EQ(bytes_each("zero=3"), 18 / 4.0);
  EXPECT_EQ(bytes_each("optimizer=sgd"), 14);
  EXPECT_EQ(bytes_each("inference"), 2);
}

TEST(Memory, ExpertParallelismSpreadsTheExperts) {
  const auto state_gib = [](int experts) {
    const Solution solution = plan_for_sample(
        "deepseek_v3",
        fmt::format(
            "layers=3,4,4,4,4,4,4,4,4,4,4,4,4,4,4,2 devices=1024 replicas=32 search=megatron zero=1 expert-parallel={}",
            experts));
    const Memory& memory = solution.analysis->stages[StageId{5}].memory;
    return (memory.weights + memory.gradients + memory.optimizer) / 0x1p30;
  };
  EXPECT_NEAR(state_gib(64), 15, 1);
  EXPECT_NEAR(state_gib(1), 137, 2);
}

TEST(Memory, TheCurvePeaksAtTheReportedPeak) {
  for (const char* schedule : {"gpipe", "1f1b", "interleaved", "zb-v"}) {
    const Analysis analysis =
        *plan_for_sample("small_gpt.graph.json", fmt::format("stages=2 schedule={}", schedule)).analysis;
    const auto curve = memory_curve(analysis, StageId{0});
    EXPECT_DOUBLE_EQ(std::ranges::max(curve, {}, &MemoryPoint::bytes).bytes, analysis.stages[StageId{0}].memory.peak())
        << schedule;
    EXPECT_DOUBLE_EQ(curve.back().bytes, curve.front().bytes) << schedule;
  }
}

}  // namespace
}  // namespace stagecut::test
