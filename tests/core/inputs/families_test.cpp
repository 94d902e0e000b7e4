#include "core/ops/registry.h"
#include "core/read/config/config.h"
#include "tests/core/inputs/inputs.h"
#include "tests/support/drafts.h"

namespace stagecut::test {
namespace {

using testing::Each;
using testing::HasSubstr;

// The counts are those that the models' makers publish, and that transformers 5.17 builds.
TEST(Families, HybridsAndTowersCountExactly) {
  EXPECT_EQ(parameter_count(bind_model(read_model(sample("nemotron_h_8b")), {})), 8'100'852'736);
  const Graph seeing = bind_model(read_model(sample("qwen2_5_vl_7b")), {});
  EXPECT_EQ(parameter_count(seeing), 8'292'166'656);
  EXPECT_EQ(length(seeing.layers), 28);
}

TEST(Families, AWindowIsPricedByItsLength) {
  const auto forward_s = [](int window) {
    const std::string config =
        fmt::format(R"({{"model_type": "mistral", "num_hidden_layers": 1, "sliding_window": {}}})", window);
    const Solution solution = plan_for(parse_model(config, "one"), "stages=1 dim=sequence=65536");
    const auto attention = std::ranges::find(solution.graph->nodes, "Attention", &Node::op);
    return solution.costs->amounts(solution.graph->find_node(attention->name)).forward_s;
  };
  // A window of a sixteenth leaves 1 - (15/16)^2 of the causal triangle.
  EXPECT_NEAR(forward_s(4096) / forward_s(65536), 31.0 / 256, 0.03);
}

TEST(Families, ATowerGrowsWithItsPatchesAndCanBeFrozenAndCut) {
  const Model model = read_model(sample("qwen2_5_vl_7b"));
  const auto flops = [&](int64_t patches) { return matmul_flops(bind_model(model, {.dims = {{"patches", patches}}})); };
  EXPECT_GT(flops(4096), flops(1024));
  EXPECT_EQ(trainable_parameter_count(*plan_for(model, "freeze=model.visual").graph), 7'615'616'512);

  const Solution by_layers = plan_for(model, "layers=0,28");
  EXPECT_THAT(pieces_of(by_layers, "model.visual.blocks.31.mlp.down_proj"), Each(0));
  const Solution heavy_images = plan_for(model, "stages=8 dim=sequence=4096 dim=patches=16384 memory=1000GiB");
  EXPECT_THAT(pieces_of(heavy_images, "model.visual.blocks.31.mlp.down_proj"), Each(testing::Gt(0)));
}

TEST(Families, WhatIsGuessedOrMissingStandsBesideTheVerdict) {
  const std::string misspelt = replace_all(small_llama(80), "num_hidden_layers", "num_hidden_layer");
  const Solution defaulted = plan_for(parse_model(misspelt, "typo"));
  EXPECT_THAT(message_of(defaulted, "default-size"), HasSubstr("num_hidden_layers"));
  EXPECT_THAT(defaulted.analysis->caveat, testing::Not(testing::IsEmpty()));

  const Solution guessed = plan_for(parse_model(replace_all(small_llama(4), "llama", "novel"), "new"));
  EXPECT_THAT(message_of(guessed, "unknown-model-type"), HasSubstr(".pt2"));
  EXPECT_THAT(guessed.analysis->caveat, testing::Not(testing::IsEmpty()));
  EXPECT_EQ(plan_for(parse_model(small_llama(4), "known")).analysis->caveat, "");
}

TEST(Families, ADescribedModelCanHaveExperts) {
  ModelSizes sizes = *std::ranges::find(well_known_models(), "Mixtral-8x7B", &ModelSizes::name);
  EXPECT_EQ(parameter_count(graph_from(config_text(sizes))), 46'702'792'704);
  sizes.experts = 0;
  EXPECT_EQ(parameter_count(graph_from(config_text(sizes))), 7'241'732'096);
}

}  // namespace
}  // namespace stagecut::test
