#include "core/analysis/shares.h"
#include "core/base/lists.h"
#include "core/program/collectives.h"
#include "core/read/read.h"
#include "core/solve/explain.h"
#include "core/solve/fixes.h"
#include "tests/support/drafts.h"
#include "tests/support/helpers.h"

namespace stagecut::test {
namespace {

using testing::Contains;
using testing::HasSubstr;

/// Four layers of a family's default sizes on H100s.
Solution on_h100(std::string_view family, const std::string& options, std::string_view keys = "") {
  const std::string config = fmt::format(R"({{"model_type": "{}", "num_hidden_layers": 4, {}}})", family, keys);
  return plan_for(parse_model(config, "config"), "dim=sequence=4096 stages=1 hardware=h100 search=megatron " + options);
}

double waited_s(const Solution& solution, Parallelism kind) {
  return exposure_of(solution.plan.setup, *solution.analysis).waited[kind];
}

double sent_s(const Solution& solution, Parallelism kind) {
  double seconds = 0;
  for (const Collective& each : collectives_of(solution.plan.setup, *solution.costs, *solution.analysis))
    seconds += each.parallelism == kind ? each.total_s : 0;
  return seconds;
}

double kept_bytes(const Solution& solution) {
  return solution.analysis->pieces.front().memory.saved_bytes;
}

TEST(Stacks, Fp8IsFasterKeepsLessAndLeavesTheHeadAlone) {
  const Solution plain = on_h100("llama", "");
  const Solution fp8 = on_h100("llama", "precision=fp8");
  EXPECT_NEAR(plain.analysis->step_s / fp8.analysis->step_s, 1.35, 0.25);
  // The two norms' results and the gate's are halved, and the attention's has a copy.
  EXPECT_EQ(kept_bytes(plain) - kept_bytes(fp8), 4.0 * 4096 * (4096 + 4096 + 11008 - 4096));
  EXPECT_FALSE((*fp8.graph)[fp8.graph->find_node("lm_head")].kernel.fp8);
}

TEST(Stacks, Fp8WithoutTheHardwareIsAnErrorWithAFix) {
  const Solution solution = on_h100("llama", "precision=fp8 hardware=a100-80gb");
  EXPECT_THAT(message_of(solution, "no-fp8"), HasSubstr("A100"));
  EXPECT_THAT(propose_fixes(solution).at(0).options, testing::ElementsAre("--precision", "bf16"));
}

TEST(Stacks, AFusedGateKeepsThreeTensorsAndNotFour) {
  const auto kept_at = [](int width) {
    return kept_bytes(on_h100("llama", "", fmt::format(R"("intermediate_size": {})", width)));
  };
  EXPECT_EQ(kept_at(2048) - kept_at(1024), 4.0 * 3 * 4096 * 1024 * 2);
}

TEST(Stacks, OverlapHidesAllButItsCost) {
  for (const auto& [kind, options] : {std::pair{Parallelism::Tensor, "devices=2 sequence-parallel"},
                                      {Parallelism::Expert, "replicas=8 expert-parallel=8"}}) {
    const Solution plain = on_h100("mixtral", options);
    const Solution hidden = on_h100("mixtral", fmt::format("{} overlap={}", options, name_of(kind)));
    EXPECT_DOUBLE_EQ(sent_s(hidden, kind), sent_s(plain, kind));
    EXPECT_LT(waited_s(hidden, kind), waited_s(plain, kind));
    EXPECT_GE(waited_s(hidden, kind), 0.999 * hidden.plan.setup.cluster.first().overlap_cost * sent_s(hidden, kind));
  }
}

TEST(Stacks, AnOverlappedExchangeHoldsOneMoreMicroBatch) {
  const Solution plain = on_h100("mixtral", "replicas=8 expert-parallel=8");
  const Solution hidden = on_h100("mixtral", "replicas=8 expert-parallel=8 overlap=ep");
  EXPECT_DOUBLE_EQ(hidden.analysis->peak_bytes, plain.analysis->peak_bytes + kept_bytes(plain));
}

TEST(Stacks, TheRingOfKeysRunsUnderAttention) {
  const Solution solution = on_h100("llama", "dim=sequence=65536 devices=4 context-parallel=4 zero=1");
  EXPECT_NEAR(waited_s(solution, Parallelism::Context) / sent_s(solution, Parallelism::Context),
              solution.plan.setup.cluster.first().overlap_cost, 0.01);
}

TEST(Stacks, DeepEpSendsATokenOnceToEachNode) {
  const auto exchange_s = [](const std::string& dispatcher) {
    return sent_s(on_h100("qwen3_moe", "replicas=16 expert-parallel=16 dispatcher=" + dispatcher), Parallelism::Expert);
  };
  // Of a token's eight copies, four go to the other node.
  EXPECT_GT(exchange_s("alltoall") / exchange_s("deepep"), 3);
}

TEST(Stacks, UnevenRoutingCostsTimeAndMemory) {
  const Solution even = on_h100("mixtral", "replicas=8 expert-parallel=8");
  const Solution uneven = on_h100("mixtral", "replicas=8 expert-parallel=8 routing-skew=1.5");
  EXPECT_NEAR(sent_s(uneven, Parallelism::Expert) / sent_s(even, Parallelism::Expert), 1.5, 0.05);
  EXPECT_GT(uneven.analysis->step_s, 1.1 * even.analysis->step_s);
  EXPECT_GT(kept_bytes(uneven), 1.2 * kept_bytes(even));
}

TEST(Stacks, AnOptionWithoutEffectIsNamed) {
  EXPECT_THAT(message_of(on_h100("mixtral", "routing-skew=1.5"), "unused-option"), testing::HasSubstr("routing skew"));
  const std::string rounds = "stages=2 chunks=2 micro-batches=8 round-size=4 schedule=";
  EXPECT_THAT(message_of(plan_for_sample("gpt2", rounds + "interleaved-zb"), "unused-option"),
              testing::HasSubstr("round size"));
  EXPECT_EQ(message_of(plan_for_sample("gpt2", rounds + "interleaved"), "unused-option"), "");
}

TEST(Stacks, ExpertShardsSplitEachExpert) {
  const auto weights = [](int parts) {
    const std::string options =
        fmt::format("devices=16 replicas=4 sequence-parallel expert-parallel=4 expert-shards={}", parts);
    return on_h100("mixtral", options).analysis->stages.front().memory.weights;
  };
  EXPECT_EQ(weights(1) - weights(4), 4.0 * 2 * 3 * 4096 * 14336 * 2 * (1 - 0.25));
  EXPECT_THAT(error_of([&] { weights(3); }), HasSubstr("--expert-shards"));
}

TEST(Stacks, EachRecomputedModuleFreesWhatItMade) {
  const auto freed = [](std::string_view family, const std::string& modules) {
    return kept_bytes(on_h100(family, "")) - kept_bytes(on_h100(family, "recompute-modules=" + modules));
  };
  constexpr double kTokenBytes = 4.0 * 4096 * 2;
  EXPECT_NEAR(freed("llama", "layernorm") / (kTokenBytes * 2 * 4096), 1, 0.01);
  EXPECT_EQ(freed("llama", "mlp"), kTokenBytes * 3 * 11008);
  EXPECT_EQ(freed("llama", "model.layers.*.mlp"), freed("llama", "mlp"));
  EXPECT_EQ(freed("mixtral", "moe_act"), kTokenBytes * 2 * 14336);
  EXPECT_NEAR(freed("deepseek_v3", "mla_up_proj") / (kTokenBytes * 128 * (192 + 192 + 128)), 1, 0.01);
  EXPECT_THAT(error_of([&] { freed("llama", "moe"); }), HasSubstr("has no moe"));
  EXPECT_THAT(error_of([&] { freed("llama", "layer_norm"); }), HasSubstr("layernorm"));
}

TEST(Stacks, TheHostBoundsSmallMicroBatches) {
  const auto layer_s = [](int sequence) {
    const Solution solution =
        on_h100("qwen3_moe", fmt::format("dim=sequence={} replicas=8 expert-parallel=8", sequence));
    return solution.costs->segment(solution.costs->flow.segments.ids()[1], Mode::Stored)
        ->passes[Pass::Forward]
        .time.seconds();
  };
  EXPECT_DOUBLE_EQ(layer_s(128), layer_s(256));
  EXPECT_GT(layer_s(32768), 2 * layer_s(256));
  EXPECT_THAT(what_limits(on_h100("qwen3_moe", "dim=sequence=128")), HasSubstr("wait for their hosts"));
}

TEST(Stacks, AWindowShortensAttention) {
  const auto flops = [](std::string_view keys) {
    return model_flops(*on_h100("mistral", "dim=sequence=16384", keys).graph, false);
  };
  // It takes away the triangle of keys that are more than 4096 back.
  EXPECT_EQ(flops("") - flops(R"("sliding_window": 4096)"), 4 * 4.0 * 4096 * 12288 * 12288 / 2);
  EXPECT_EQ(flops(""), flops(R"("sliding_window": 4096, "use_sliding_window": false)"));
}

TEST(Stacks, ThroughputCountsTheModelsOwnProducts) {
  const Solution solution = on_h100("llama", "replicas=2 global-batch=16 recompute=full");
  const Throughput& throughput = solution.analysis->throughput;
  const double weights = (4 * ((4.0 * 4096 * 4096) + (3.0 * 4096 * 11008))) + (4096.0 * 32000);
  const double per_token = (6 * weights) + (4 * 3 * 2.0 * 4096 * 4096);
  const double tokens_per_s = 16 * 4096 / solution.analysis->step_s;
  EXPECT_DOUBLE_EQ(throughput.tokens_per_s.value_or(0), tokens_per_s);
  EXPECT_NEAR(throughput.flops_per_device / (per_token * tokens_per_s / 2), 1, 1e-9);
  EXPECT_DOUBLE_EQ(throughput.mfu, throughput.flops_per_device / 989e12);
}

TEST(Stacks, TorchtitanHoldsWholeWeightsUnderAPipeline) {
  const Solution solution = plan_for_sample(
      "llama3_70b", "dim=sequence=2048 stages=4 replicas=16 zero=3 trainer=torchtitan recompute=full cut=even");
  EXPECT_GT(solution.analysis->stages[StageId{1}].memory.peak(), 20 * 855'654'400.0 * (6 + (12.0 / 16)));
  EXPECT_THAT(codes_of(solution), Contains("trainer-holds-whole"));
}

TEST(Stacks, EveryPresetIsWrittenAsItWasRead) {
  for (const std::string& name : hardware_preset_names())
    EXPECT_EQ(parse_hardware(hardware_file_text(hardware_preset(name))), hardware_preset(name)) << name;
}

}  // namespace
}  // namespace stagecut::test
