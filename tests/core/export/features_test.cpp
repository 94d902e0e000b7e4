#include "core/read/read.h"
#include "core/write/export.h"
#include "tests/support/drafts.h"
#include "tests/support/helpers.h"

namespace stagecut::test {
namespace {

using testing::HasSubstr;
using testing::IsEmpty;

Export mixtral_for(std::string_view trainer, const std::string& options) {
  const Model model = parse_model(R"({"model_type": "mixtral", "num_hidden_layers": 8})", "mixtral");
  const Solution solution =
      plan_for(model, "dim=sequence=2048 hardware=h100 cut=even stages=4 search=megatron " + options);
  return export_plan(solution, find_export_format(trainer));
}

TEST(Features, MegatronIsGivenEverySetting) {
  const Export exported = mixtral_for(
      "megatron",
      "chunks=2 devices=32 replicas=4 zero=1 sequence-parallel expert-parallel=4 expert-shards=2 precision=fp8 "
      "gradients=bf16 overlap=dp,tp,pp,ep dispatcher=deepep recompute-modules=layernorm,moe_act optimizer-state=bf16");
  EXPECT_THAT(exported.obstacles, IsEmpty());
  for (const char* flag :
       {"--fp8-format hybrid", "--grad-reduce-in-bf16", "--overlap-grad-reduce", "--overlap-param-gather",
        "--tp-comm-overlap", "--overlap-moe-expert-parallel-comm", "--moe-flex-dispatcher-backend deepep",
        "--expert-tensor-parallel-size 2", "--recompute-modules layernorm moe_act", "--exp-avg-dtype bf16"})
    EXPECT_THAT(exported.text, HasSubstr(flag));
}

TEST(Features, WhatATrainerRefusesIsNamedAndLeftOut) {
  for (const auto& [trainer, options, words] :
       {std::tuple{"megatron", "devices=8", "needs sequence parallelism"},
        {"torchtitan", "devices=8 overlap=tp", "needs --sequence-parallel"},
        {"torchtitan", "zero=2 devices=16 replicas=2 expert-parallel=2 expert-shards=2 dispatcher=deepep",
         "--expert-shards 1"},
        {"megatron", "replicas=2 expert-parallel=2 overlap=ep", "needs several chunks"},
        {"megatron", "recompute-modules=model.layers.*.mlp", "its own names"},
        {"torchtitan", "gradients=bf16", "cannot be given 16-bit gradients"},
        {"deepspeed", "precision=fp8", "cannot be given FP8"},
        {"mindformers", "offload=optimizer", "cannot be given an offloaded optimizer"}}) {
    const Export exported = mixtral_for(trainer, options);
    ASSERT_THAT(exported.obstacles, testing::SizeIs(1)) << options;
    EXPECT_THAT(exported.obstacles[0].message, HasSubstr(words));
    EXPECT_TRUE(exported.nearest.has_value()) << options;
  }
}

TEST(Features, AnExportHasTheMemoryThatItsTrainerWouldNeed) {
  const Solution solution = plan_for_sample("llama3_70b", "stages=4 replicas=16 zero=3 recompute=full cut=even");
  ASSERT_TRUE(solution.analysis->fits);
  const Export exported = export_plan(solution, find_export_format("torchtitan"));
  EXPECT_THAT(exported.text, HasSubstr("DOES NOT FIT"));
  EXPECT_TRUE(has_errors(exported.warnings));
}

TEST(Features, TorchtitanIsToldToRunTheExpertsInFp8Too) {
  EXPECT_THAT(mixtral_for("torchtitan", "precision=fp8").text, HasSubstr("[quantize.grouped_mm.float8]"));
}

TEST(Features, ALayoutThatATrainerRefusesIsAnError) {
  for (const auto& [trainer, options, words] :
       {std::tuple{"megatron", "devices=16 context-parallel=4 dim=sequence=4100", "a multiple of 8"},
        {"megatron", "devices=8 context-parallel=2 attention=eager", "only with --attention flash"},
        {"torchtitan", "devices=64 sequence-parallel", "8 key-value heads among 16"},
        {"torchtitan", "replicas=8 expert-parallel=8", "add --zero 2"}}) {
    const Export exported = mixtral_for(trainer, options);
    ASSERT_THAT(exported.obstacles, testing::SizeIs(1)) << options;
    EXPECT_THAT(exported.obstacles[0].message, HasSubstr(words));
  }
  EXPECT_THAT(message_of(plan_for_sample("gpt2", "mtp trainer=megatron"), "trainer-setting"),
              HasSubstr("learned positions"));
}

TEST(Features, AnExportHasWhatItsTrainerNeedsToStart) {
  EXPECT_THAT(mixtral_for("megatron", "devices=8 sequence-parallel").text,
              HasSubstr("export CUDA_DEVICE_MAX_CONNECTIONS=1"));
  EXPECT_THAT(mixtral_for("deepspeed", "recompute=full").text, HasSubstr(R"("use_reentrant": False)"));
}

TEST(Features, ZeroOverContextRanksIsExported) {
  EXPECT_THAT(mixtral_for("megatron", "devices=8 context-parallel=2 zero=1").text,
              HasSubstr("--use-distributed-optimizer"));
}

TEST(Features, AnExportSaysThatItCannotRecomputeATowerThatTrains) {
  const auto text = [](const std::string& options) {
    const Solution solution = plan_for_sample("qwen2_5_vl_7b", "layers=4,8,8,8 " + options);
    return export_plan(solution, find_export_format("megatron")).text;
  };
  EXPECT_THAT(text("recompute=full"), HasSubstr("cannot recompute the vision"));
  EXPECT_THAT(text("recompute=full freeze=*visual"), testing::Not(HasSubstr("cannot recompute")));
  EXPECT_THAT(text("recompute-layers=2"), testing::Not(HasSubstr("cannot recompute")));
}

TEST(Features, AnExportSaysThatItCannotFreeze) {
  EXPECT_THAT(mixtral_for("megatron", "freeze=model.embed_tokens").text, HasSubstr("cannot freeze model.embed_tokens"));
  EXPECT_THAT(mixtral_for("torchtitan", "lora=8").text, HasSubstr("cannot add LoRA's adapters"));
}

}  // namespace
}  // namespace stagecut::test
