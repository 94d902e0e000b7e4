#include "core/read/config/config.h"

#include "core/ops/registry.h"
#include "tests/core/inputs/inputs.h"

namespace stagecut::test {
namespace {

using testing::Contains;
using testing::HasSubstr;

// The counts are those of the causal-LM modules that transformers 5.17 builds.
TEST(Config, CountsParametersExactly) {
  for (const auto& [name, count] :
       {std::pair{"gpt2", 124'439'808.0}, {"llama3_70b", 70'553'706'496}, {"deepseek_v3", 671'026'404'352}}) {
    EXPECT_EQ(parameter_count(bind_model(read_model(sample(name)), {})), count) << name;
  }
  for (
      const auto& [config, count] : std::vector<std::pair<std::string, double>>{
          {R"({"model_type": "llama"})", 6'738'415'616},
          {R"({"model_type": "mistral"})", 7'241'732'096},
          {R"({"model_type": "mixtral"})", 46'702'792'704},
          {R"({"model_type": "bloom", "n_embed": 14336, "num_attention_heads": 112, "n_layer": 70})", 176'247'271'424},
          {R"({"model_type": "qwen2", "hidden_size": 3584, "intermediate_size": 18944, "num_attention_heads": 28, "num_hidden_layers": 28,
                "num_key_value_heads": 4, "vocab_size": 152064})",
           7'615'616'512},
          {R"({"model_type": "qwen3", "hidden_size": 1024, "intermediate_size": 3072, "num_attention_heads": 16, "num_hidden_layers": 28,
                "num_key_value_heads": 8, "tie_word_embeddings": true})",
           596'049'920},
          {R"({"model_type": "qwen3_moe", "num_hidden_layers": 48, "head_dim": 128})", 30'532'122'624}}) {
    const Graph graph = graph_from(config);
    EXPECT_EQ(parameter_count(graph), count) << config;
    EXPECT_THAT(problem_codes(graph), testing::IsSubsetOf({"default-size", "unbound-dim"}));
  }
}

TEST(Config, CountsTheOtherFamiliesExactly) {
  for (const auto& [members, count] : std::vector<std::pair<std::string, double>>{
           {R"("gpt_bigcode")", 111'446'784},
           {R"("gpt_neo")", 1'315'575'808},
           {R"("gptj")", 6'050'882'784},
           {R"("gpt_neox")", 20'554'567'680},
           {R"("falcon")", 6'921'720'704},
           {R"("opt")", 125'239'296},
           {R"("mpt")", 1'311'213'568},
           {R"("phi")", 1'418'270'720},
           {R"("starcoder2")", 3'030'371'328},
           {R"("gemma")", 8'537'680'896},
           {R"("gemma2")", 2'614'341'888},
           {R"("gemma3_text")", 2'628'658'432},
           {R"("phi3")", 3'821'079'552},
           {R"("olmo2")", 6'888'624'128},
           {R"("cohere")", 34'980'831'232},
           {R"("qwen2_moe")", 14'315'784'192},
           {R"("opt", "hidden_size": 1024, "num_attention_heads": 16, "num_hidden_layers": 24, "ffn_dim": 4096,
          "word_embed_proj_dim": 512, "do_layer_norm_before": false)",
            331'196'416},
           {R"("falcon", "hidden_size": 8192, "num_attention_heads": 128, "num_hidden_layers": 60, "num_kv_heads": 8,
          "new_decoder_architecture": true)",
            41'303'293'952}}) {
    EXPECT_EQ(parameter_count(graph_from(R"({"model_type": )" + members + "}")), count) << members;
  }
}

TEST(Config, AParallelLayerFeedsOneNormToAttentionAndMlp) {
  const Graph graph = graph_from(R"({"model_type": "gptj", "n_layer": 1})");
  EXPECT_EQ(node_called(graph, "transformer.h.0.mlp.fc_in").inputs[0],
            node_called(graph, "transformer.h.0.attn.q_proj").inputs[0]);
}

TEST(Config, AnUnknownTypeWithoutSiluGetsAPlainMlp) {
  const auto is_gated = [](std::string_view more) {
    return static_cast<bool>(
        graph_from(replace_all(small_llama(1, more), "llama", "novel")).find_node("model.layers.0.mlp.gate_proj"));
  };
  EXPECT_FALSE(is_gated(R"(, "hidden_act": "gelu")"));
  EXPECT_FALSE(is_gated(R"(, "hidden_act": "relu2", "rms_norm_eps": 1e-5)"));
  EXPECT_TRUE(is_gated(R"(, "hidden_act": "gelu", "rms_norm_eps": 1e-5)"));
}

TEST(Config, DoesTheSameWorkWithEitherAttention) {
  const Graph flash = graph_from(small_llama(1));
  const Graph eager = graph_from(small_llama(1), {.attention = AttentionKind::Eager});
  const double weights = (2 * 64 * 64) + (2 * 64 * 16) + (3 * 64 * 128) + (64 * 100);
  EXPECT_EQ(matmul_flops(flash), (2 * 32 * weights) + (4 * 32 * 32 * 64));
  EXPECT_EQ(matmul_flops(eager), matmul_flops(flash));
  EXPECT_EQ(node_called(eager, "model.layers.0.self_attn.softmax").op, "Softmax");
}

TEST(Config, HasDropoutOnlyWhereTheConfigDoes) {
  const auto dropouts = [](std::string_view config) {
    return std::ranges::count(graph_from(config, {.attention = AttentionKind::Eager}).nodes, "Dropout", &Node::op);
  };
  EXPECT_EQ(dropouts(R"({"model_type": "gpt2", "n_layer": 2})"), 7);
  EXPECT_EQ(dropouts(small_llama(2)), 0);
}

TEST(Config, StacksExpertsAndRoutesOnlyTheirTokens) {
  const Graph graph = bind_model(read_model(sample("deepseek_v3")), {.mtp = true});
  EXPECT_FALSE(graph.find_scope("model.layers.2.mlp.experts"));
  const Node& up = node_called(graph, "model.layers.3.mlp.experts.up_proj");
  EXPECT_EQ(graph[up.inputs[0]].type.shape, (Shape{256, 4096 * 8 / 256, 7168}));
  EXPECT_TRUE(graph[up.inputs[1]].experts);
  EXPECT_EQ(graph.layers.size(), 61);
  EXPECT_EQ(node_called(graph, "model.mtp.block.mlp.experts.up_proj").layer, -1);
}

TEST(Config, BuildsAnUnknownTypeLikeLlamaAndSaysSo) {
  const Graph graph = graph_from(
      fmt::format(R"({{"model_type": "vision", "text_config": {}}})", replace_all(small_llama(2), "llama", "novel")));
  EXPECT_EQ(parameter_count(graph), parameter_count(graph_from(small_llama(2))));
  EXPECT_THAT(problem_codes(graph), Contains("unknown-model-type"));
  EXPECT_THAT(refusal_of(R"({"model_type": "resnet"})"),
              HasSubstr("'resnet' is not known, and without num_hidden_layers"));
}

TEST(Config, RefusesSizesThatDoNotGoTogether) {
  EXPECT_THAT(refusal_of(R"({"model_type": "gpt2", "n_head": 7})"), HasSubstr("768 does not divide into 7"));
  EXPECT_THAT(refusal_of(R"({"model_type": "llama", "num_key_value_heads": 5})"), HasSubstr("5 key-value heads"));
  EXPECT_THAT(refusal_of(R"({"model_type": "mixtral", "num_experts_per_tok": 9})"), HasSubstr("only 8 experts"));
  EXPECT_THAT(refusal_of(R"({"model_type": "llama", "num_hidden_layers": 0})"), HasSubstr("num_hidden_layers"));
}

TEST(Config, IsWrittenFromSizes) {
  for (const ModelSizes& sizes : well_known_models()) {
    const Model model = parse_model(config_text(sizes), "");
    EXPECT_EQ(model.name, sizes.name);
    EXPECT_EQ(model.transformer->layers, sizes.layers);
  }
  EXPECT_EQ(parameter_count(graph_from(config_text({"7B", "llama", 32, 4096, 32, 32000, 4096}))), 6'738'415'616);
  EXPECT_THAT(error_of([] { config_text({"odd", "gpt2", 2, 100, 3, 10, 8}); }), HasSubstr("3 attention heads"));
}

}  // namespace
}  // namespace stagecut::test
