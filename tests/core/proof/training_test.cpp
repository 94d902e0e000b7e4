#include <gmock/gmock.h>

#include "core/base/lists.h"
#include "core/read/read.h"
#include "tests/core/proof/interpreter.h"
#include "tests/support/drafts.h"

namespace stagecut::test {
namespace {

using testing::Contains;
using testing::HasSubstr;
using testing::Not;

/// Any schedule, level of ZeRO and kind of recomputation, on up to three stages.
std::string random_training_options(Dice& dice, int stages, int chunks) {
  const Strings schedules = chunks == 1 ? Strings{"gpipe", "1f1b", "zb-h1", "zb-h2"}
                                        : Strings{"interleaved", "looped-bfs", "interleaved-zb", "zb-v", "dualpipe-v"};
  const std::string schedule = dice.pick(schedules);
  const int micro_batches = dice.between(1, 3);
  const int zero = dice.between(0, 3);
  const std::string saving = dice.pick(Strings{"", "recompute=full", "recompute-layers=1", "overlap=dp,pp"});
  return fmt::format("stages={} chunks={} schedule={} micro-batches={} zero={} {}", stages, chunks, schedule,
                     micro_batches, zero, saving);
}

/// A random graph with tied weights, of which some are frozen, cut at random.
Model random_cut_model(Dice& dice, int pieces, int64_t width) {
  Sketch sketch = random_dag(dice, 10, width);
  int piece = 0;
  for (ModelNode& node : std::span(sketch.model.nodes).subspan(dice.between(0, 1))) {
    node.notes.label = piece;
    piece = std::min(piece + dice.between(0, 1), pieces - 1);
  }
  for (ModelTensor& tensor : sketch.model.tensors) tensor.trainable = tensor.trainable && dice.chance(75);
  return sketch.model;
}

class RandomTraining : public testing::TestWithParam<uint32_t> {};

TEST_P(RandomTraining, GraphsCutsStrategiesAndSettingsTrainLikeTheWhole) {
  for (uint32_t seed = 20 * GetParam(); seed < 20 * (GetParam() + 1); ++seed) {
    Dice dice(seed);
    const int stages = dice.between(1, 3);
    const int chunks = stages > 1 ? dice.between(1, 2) : 1;
    const int shards = dice.pick<int>({1, 2, 4, 6});
    const int replicas = dice.between(1, shards > 2 ? 2 : 3);
    const Model model = random_cut_model(dice, stages * chunks, shards == 6 ? 6 : 4);
    const std::string options = fmt::format("{} replicas={} devices={}", random_training_options(dice, stages, chunks),
                                            replicas, stages * replicas * shards);
    SCOPED_TRACE(fmt::format("seed {}: {}", seed, options));

    const Solution solution = plan_for(model, options);
    const Graph& graph = *solution.graph;
    const Exercise exercise = random_exercise(graph, replicas * solution.plan.setup.micro_batches, dice, 1);
    const Outcome expected = train_whole(graph, exercise);
    EXPECT_LT(gradient_error(graph, exercise, expected, dice), 1e-5);
    EXPECT_EQ(disagreement(solution, exercise, expected), "") << "what dp picks";
    Table<NodeId, Strategy> strategies;
    for (const NodeId id : graph.nodes.ids()) strategies.add(dice.pick(every_strategy(form_of(graph, id), shards)));
    EXPECT_EQ(disagreement(with_strategies(solution, strategies), exercise, expected), "");
  }
}

INSTANTIATE_TEST_SUITE_P(Proof, RandomTraining, testing::Range(0U, 6U));

Solution tiny_transformer(std::string_view family, std::string_view options) {
  const std::string config =
      family == "gpt2"
          ? R"({"model_type": "gpt2", "n_layer": 2, "n_embd": 8, "n_head": 4, "vocab_size": 8, "n_positions": 8})"
          : fmt::format(R"({{"model_type": "{}", "num_hidden_layers": 2, "hidden_size": 8, "num_attention_heads": 4,
                          "num_key_value_heads": 2, "vocab_size": 8, "intermediate_size": 4, "num_local_experts": 4}})",
                        family);
  return plan_for(parse_model(config, "tiny"), fmt::format("dim=sequence=4 micro-batches=2 {}", options));
}

void expect_transformer_trains_alike(std::string_view family, std::string_view options) {
  const Solution solution = tiny_transformer(family, options);
  EXPECT_THAT(codes_of(solution), Not(Contains("bad-strategy"))) << family << ' ' << options;
  EXPECT_EQ(disagreement(solution, 8), "") << family << ' ' << options;
}

class TinyTransformer : public testing::TestWithParam<std::string_view> {};

TEST_P(TinyTransformer, HasTheGradientsOfFiniteDifferences) {
  Dice dice(1);
  const Solution solution = tiny_transformer(GetParam(), "stages=1");
  const Exercise exercise = random_exercise(*solution.graph, 1, dice, 8);
  EXPECT_LT(gradient_error(*solution.graph, exercise, train_whole(*solution.graph, exercise), dice), 1e-5);
}

TEST_P(TinyTransformer, TrainsLikeTheWholeUnderEachSearch) {
  for (const std::string_view options :
       {"dim=batch=2 devices=8 search=dp zero=3", "devices=8 search=recursive attention=eager recompute=selective",
        "devices=8 replicas=2 search=megatron attention=eager zero=1 schedule=zb-h1",
        "devices=8 sequence-parallel context-parallel=2 recompute=full zero=2", "devices=4 search=megatron inference"})
    expect_transformer_trains_alike(GetParam(), fmt::format("stages=2 {}", options));
}

INSTANTIATE_TEST_SUITE_P(Proof, TinyTransformer, testing::Values("gpt2", "llama", "mixtral"));

TEST(Proof, ExpertsOverReplicasTrainLikeTheWhole) {
  for (const std::string_view options :
       {"stages=2 replicas=4 expert-parallel=4 zero=1 schedule=zb-h1", "stages=1 replicas=4 expert-parallel=2 zero=3",
        "stages=1 replicas=2 devices=4 expert-parallel=4 search=dp",
        "stages=1 replicas=2 expert-parallel=2 recompute=full zero=2"})
    expect_transformer_trains_alike("mixtral", options);
}

TEST(Proof, ExpertsOverShardsAndReplicasTrainLikeTheWhole) {
  for (const std::string_view options :
       {"replicas=2 devices=4 expert-parallel=4 sequence-parallel",
        "devices=4 expert-parallel=2 sequence-parallel zero=1",
        "dim=batch=2 devices=4 expert-parallel=2 context-parallel=2 sequence-parallel zero=1",
        "replicas=2 devices=4 expert-parallel=4 context-parallel=2 zero=2"})
    expect_transformer_trains_alike("mixtral", fmt::format("stages=1 {}", options));
}

TEST(Proof, TuningAndRecomputedModulesTrainLikeTheWhole) {
  for (const std::string_view options :
       {"devices=4 sequence-parallel lora=2 overlap=tp", "devices=4 search=megatron lora=2 recompute=full",
        "devices=4 sequence-parallel recompute-modules=layernorm,mlp schedule=zb-h1",
        "freeze=model.layers.0.mlp freeze=model.embed_tokens recompute-modules=layernorm"})
    expect_transformer_trains_alike("llama", fmt::format("stages=2 {}", options));
  for (const std::string_view options :
       {"expert-shards=2 expert-parallel=2 recompute-modules=layernorm,moe_act overlap=ep,tp",
        "expert-shards=1 expert-parallel=2 recompute-modules=layernorm,moe zero=1", "expert-parallel=4 lora=2"})
    expect_transformer_trains_alike("mixtral",
                                    fmt::format("stages=1 replicas=2 devices=4 sequence-parallel {}", options));
}

/// A family, and the keys that it needs besides the common ones.
using Hybrid = std::pair<std::string_view, std::string_view>;

class TinyHybrid : public testing::TestWithParam<Hybrid> {};

TEST_P(TinyHybrid, TrainsLikeTheWholeUnderMegatronsSplit) {
  const auto [family, keys] = GetParam();
  const Model model = parse_model(
      fmt::format(R"({{"model_type": "{}", "num_hidden_layers": 2, "hidden_size": 8, "num_attention_heads": 2,
                      "num_key_value_heads": 2, "vocab_size": 8, "intermediate_size": 4, {}}})",
                  family, keys),
      "tiny");
  for (const std::string_view options : {"sequence-parallel", "search=megatron recompute=full schedule=zb-h1"}) {
    const Solution solution =
        plan_for(model, fmt::format("dim=sequence=4 micro-batches=2 stages=2 devices=4 {}", options));
    EXPECT_THAT(codes_of(solution), Not(Contains("bad-strategy"))) << options;
    EXPECT_EQ(disagreement(solution, 8), "") << options;
  }
}

INSTANTIATE_TEST_SUITE_P(
    Proof, TinyHybrid,
    testing::Values(
        Hybrid{"jamba", R"("attn_layer_period": 2, "attn_layer_offset": 1, "num_experts": 2, "mamba_d_state": 2)"},
        Hybrid{"nemotron_h", R"("hybrid_override_pattern": "M-", "mamba_num_heads": 4, "mamba_head_dim": 2,
                                "n_groups": 2, "ssm_state_size": 2)"},
        Hybrid{"qwen3_5_text", R"("layer_types": ["linear_attention", "full_attention"], "head_dim": 8,
                                  "linear_num_key_heads": 2, "linear_num_value_heads": 4, "linear_key_head_dim": 2,
                                  "linear_value_head_dim": 2)"},
        Hybrid{"gpt_oss", R"("head_dim": 4, "sliding_window": 2, "num_local_experts": 2, "num_experts_per_tok": 1)"},
        Hybrid{"deepseek_v3", R"("kv_lora_rank": 4, "q_lora_rank": 4, "qk_nope_head_dim": 2, "qk_rope_head_dim": 2,
                                 "v_head_dim": 2)"},
        Hybrid{"deepseek_v32", R"("kv_lora_rank": 4, "q_lora_rank": 4, "qk_nope_head_dim": 2, "qk_rope_head_dim": 2,
                                  "v_head_dim": 2, "index_n_heads": 2, "index_head_dim": 4, "index_topk": 2)"}),
    [](const testing::TestParamInfo<Hybrid>& each) { return std::string(each.param.first); });

Solution replicated_chain() {
  return plan_for(chain_of(2, 4).model, "stages=2 replicas=2 devices=8 search=batch micro-batches=2");
}

TEST(Proof, CatchesAWrongMirrorGroup) {
  const Tamper sum_over_shards_only = [](Step& step) {
    if (step.phase == Phase::Update && step.exchange) step.exchange->axes = {{1, 2}};
  };
  EXPECT_EQ(disagreement(replicated_chain()), "");
  EXPECT_EQ(disagreement(replicated_chain(), 1, sum_over_shards_only),
            "the gradient of layers.0.fc.w differs on rank 0");
}

TEST(Proof, CatchesAWrongLossDivisor) {
  const Tamper forget_the_replicas = [](Step& step) {
    if (step.op == "LossGradient") step.attrs.set("divisor", Ints{2});
  };
  EXPECT_EQ(disagreement(replicated_chain(), 1, forget_the_replicas),
            "the gradient of layers.0.fc.w differs on rank 0");
}

TEST(Proof, CatchesABackwardStepThatKeepsTooLittle) {
  const Tamper keep_nothing = [](Step& step) {
    if (step.phase == Phase::WeightGrad && step.derivative) std::ranges::fill(step.derivative->operands, BufferId{});
  };
  EXPECT_THAT(disagreement(replicated_chain(), 1, keep_nothing), HasSubstr("the gradient of"));
}

TEST(Proof, CombinedBranchesGiveWhatSeparateOnesDo) {
  for (uint32_t seed = 0; seed < 30; ++seed) {
    Dice dice(seed);
    Sketch sketch;
    const bool conv = seed % 3 == 0;
    const bool flipped = dice.chance(50);
    sketch.input("x", conv ? Shape{2, 2, 4, 4} : Shape{4, 4});
    for (const std::string name : {"a", "b", "c"}) {
      const int64_t width = int64_t{2} * dice.between(1, 2);
      const std::string weight =
          sketch.weight(name + "w", conv ? Shape{width, 2, 1, 1} : (flipped ? Shape{width, 4} : Shape{4, width}));
      sketch.op(name, conv ? "Conv" : "Gemm", {"x", weight, sketch.weight(name + "b", {width})},
                conv ? Attrs() : Attrs{{"transB", Ints{flipped ? 1 : 0}}});
      sketch.op(name + "1", "Mul", {name, sketch.weight(name + "s", conv ? Shape{width, 1, 1} : Shape{width})});
      sketch.op(name + "2", dice.chance(80) ? "Relu" : "Softmax", {name + "1"});
    }
    const Solution plain = plan_for(sketch.model, "stages=1");
    const Solution combined = plan_for(sketch.model, "stages=1 devices=2 combine micro-batches=1");
    EXPECT_EQ(combined.graph->find_node("a1"), combined.graph->find_node("c1")) << "seed " << seed;
    const Exercise exercise = random_exercise(*plain.graph, 1, dice, 1);
    EXPECT_EQ(disagreement(combined, exercise, train_whole(*plain.graph, exercise)), "") << "seed " << seed;
  }
}

}  // namespace
}  // namespace stagecut::test
