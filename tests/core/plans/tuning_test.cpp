#include "core/graph/queries.h"
#include "core/options/options.h"
#include "core/read/read.h"
#include "core/solve/fixes.h"
#include "core/solve/sweep.h"
#include "tests/support/drafts.h"
#include "tests/support/helpers.h"

namespace stagecut::test {
namespace {

using testing::Contains;
using testing::HasSubstr;

/// Llama-2-7B.
Solution tuned_llama(const std::string& options) {
  return plan_for(parse_model(R"({"model_type": "llama"})", "llama"), "dim=sequence=2048 " + options);
}

Memory first_memory(const Solution& solution) {
  return solution.analysis->stages.front().memory;
}

TEST(Tuning, LoraTrainsOnlyItsAdapters) {
  constexpr double kBase = 6'738'415'616;
  constexpr double kAdapters = 32.0 * 16 * ((4 * (4096 + 4096)) + (3 * (4096 + 11008)));
  const Solution solution = tuned_llama("stages=1 lora=16");
  EXPECT_EQ(trainable_parameter_count(*solution.graph), kAdapters);
  EXPECT_EQ(parameter_count(*solution.graph), kBase + kAdapters);
  EXPECT_EQ(first_memory(solution).gradients, 4 * kAdapters);
  EXPECT_EQ(first_memory(solution).optimizer, 12 * kAdapters);
  EXPECT_LT(solution.analysis->step_s, tuned_llama("stages=1").analysis->step_s);
}

TEST(Tuning, AdaptersFollowProductsThatReadEachOther) {
  const Solution solution = plan_for(chain_of(3).model, "stages=1 lora=2");
  const Graph& graph = *solution.graph;
  for (const Node& node : graph.nodes) {
    if (!node.name.ends_with("lora_A")) continue;
    const NodeId base = graph.find_node(node.name.substr(0, node.name.rfind('.')));
    EXPECT_EQ(node.inputs[0], graph[base].inputs[0]) << node.name;
    EXPECT_EQ(graph[graph[base].outputs[0]].consumers.size(), 1) << node.name;
  }
  EXPECT_EQ(trainable_parameter_count(graph), 3 * 2 * (64 + 64));
}

TEST(Tuning, LoraWorksOnAnExportedGraph) {
  const Solution solution = plan_for_sample("t5_small.onnx", "stages=2 lora=8");
  EXPECT_EQ(trainable_parameter_count(*solution.graph), 8.0 * ((18 * 4 * (512 + 512)) + (12 * 2 * (512 + 2048))));
}

TEST(Tuning, LlamaWithLoraFitsFourConsumerCards) {
  const Model model = parse_model(
      R"({"model_type": "llama", "intermediate_size": 14336, "num_key_value_heads": 8, "vocab_size": 128256})",
      "llama");
  EXPECT_EQ(plan_for(model, "dim=sequence=2048 stages=4 lora=16 hardware=rtx4090").analysis->verdict(), "fits");
  EXPECT_FALSE(plan_for(model, "dim=sequence=2048 stages=4 hardware=rtx4090").analysis->fits);
}

TEST(Tuning, FreezingTakesScopesAndPatterns) {
  const double layer = 202'383'360;
  const auto trainable = [](const std::string& options) {
    return trainable_parameter_count(*tuned_llama("stages=1 " + options).graph);
  };
  EXPECT_EQ(trainable("") - trainable("freeze=model.layers.1"), layer);
  EXPECT_EQ(trainable("") - trainable("freeze=model.layers.*.mlp"), 32.0 * 3 * 4096 * 11008);
  EXPECT_EQ(trainable("lora=4 freeze=model.layers.1"), trainable("lora=4") * 31 / 32);
  EXPECT_THAT(error_of([&] { trainable("freeze=model.layer.1"); }), HasSubstr("--freeze"));
}

TEST(Tuning, AnOffloadedOptimizerCostsTimeAndNoMemory) {
  const Solution away = tuned_llama("stages=2 cut=even offload=optimizer");
  const Solution plain = tuned_llama("stages=2 cut=even");
  EXPECT_EQ(first_memory(away).optimizer, 0);
  EXPECT_GT(away.analysis->stages.front().optimizer_s, 10 * plain.analysis->stages.front().optimizer_s);
}

TEST(Tuning, NarrowerStateTakesItsBytes) {
  const auto bytes_each = [](const std::string& options) {
    const Memory memory = first_memory(plan_for(chain_of(1).model, "precision=bf16 " + options));
    return (memory.weights + memory.gradients + memory.optimizer) / (64 * 64);
  };
  EXPECT_EQ(bytes_each("gradients=bf16"), 16);
  EXPECT_EQ(bytes_each("optimizer-state=bf16"), 14);
  EXPECT_EQ(bytes_each("precision=fp8"), 20);
  EXPECT_EQ(bytes_each("trainer=deepspeed replicas=4"), 4 + (12 / 4.0));
  EXPECT_EQ(bytes_each("precision=fp16 trainer=megatron"), 16);
}

TEST(Tuning, TheOptimizersCopyOfHalfGradientsCanBeThePeak) {
  const Solution solution = plan_for(chain_of(4, 1024).model, "stages=1 precision=bf16 gradients=bf16");
  EXPECT_EQ(first_memory(solution).peak(), 20.0 * 4 * 1024 * 1024);
  const auto curve = memory_curve(*solution.analysis, StageId{0});
  EXPECT_EQ(std::ranges::max(curve, {}, &MemoryPoint::bytes).bytes, first_memory(solution).peak());
}

TEST(Margin, APlanFitsOrIsTightOrDoesNotFit) {
  const double peak = tuned_llama("stages=4 cut=even").analysis->peak_bytes;
  const auto filled_to = [&](double share, const std::string& more = "") {
    return tuned_llama(fmt::format("stages=4 cut=even memory={:.0f} {}", peak / share, more));
  };
  EXPECT_EQ(filled_to(0.85).analysis->verdict(), "fits");
  EXPECT_EQ(filled_to(0.9).analysis->verdict(), "tight");
  EXPECT_THAT(codes_of(filled_to(0.9)), Contains("tight-memory"));
  EXPECT_FALSE(has_errors(filled_to(0.9).analysis->problems));
  EXPECT_EQ(filled_to(0.97).analysis->verdict(), "does not fit");
  EXPECT_EQ(filled_to(0.999, "reserve=0%").analysis->verdict(), "fits");
  EXPECT_EQ(filled_to(0.9, "recompute=auto").analysis->verdict(), "fits");
}

TEST(Margin, TwoChangesAreOfferedWhereNeitherIsEnough) {
  const auto has_both = [](const Fix& fix) {
    const Request& request = fix.solution.plan.request;
    return request.zero > 0 && request.recompute != Recompute::None && fix.solution.analysis->fits;
  };
  for (const std::string trainer : {"none", "megatron"}) {
    const Solution solution = tuned_llama("dim=sequence=32768 stages=1 replicas=8 trainer=" + trainer);
    EXPECT_TRUE(std::ranges::any_of(propose_fixes(solution), has_both)) << trainer;
  }
}

TEST(Margin, ZeroIsOfferedOverContextRanksWithoutReplicas) {
  const auto shards_state = [](const Fix& fix) { return fix.solution.plan.request.zero > 0; };
  EXPECT_TRUE(std::ranges::any_of(propose_fixes(tuned_llama("stages=1 devices=8 context-parallel=8")), shards_state));
}

TEST(Margin, ASweepKeepsTheStagesOfAListOfDevices) {
  const auto model = std::make_shared<const Model>(chain_of(8, 1024).model);
  const Sweep found = sweep(model, request_of("hardware=h100,a100-80gb devices=4 global-batch=1024"));
  ASSERT_FALSE(found.plans.empty());
  for (const SweptPlan& plan : found.plans) EXPECT_EQ(plan.setup.stages, 2);
}

}  // namespace
}  // namespace stagecut::test
