#include "core/trainers/stated_split.h"

#include "core/solve/fixes.h"
#include "core/write/export.h"
#include "tests/core/inputs/inputs.h"
#include "tests/support/drafts.h"

namespace stagecut::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class StatedSplits : public testing::Test {
 protected:
  StatedSplit read(std::string_view text) const { return parse_stated_split(text, graph_, std::nullopt); }
  std::vector<int> pieces(std::string_view text) const {
    return mapped(read(text).labels, [](const Label& label) { return label.piece; });
  }
  std::string refusal(std::string_view text) const {
    return error_of([&] { read(text); });
  }

  Graph graph_ = graph_from(small_llama(8));
};

TEST_F(StatedSplits, EverySyntaxGivesTheSameCounts) {
  for (
      const std::string_view text :
      {"1,3,3,1", "[1, 3, 3, 1]\n", "Et|(t*3|)*2,tL", "'Et|ttt|ttt|tL'", "export VLLM_PP_LAYER_PARTITION=1,3,3,1",
       "run --pipeline-model-parallel-size 4 \\\n --pipeline-model-parallel-layout \"Et|(ttt|)*2,tL\" # it's mine",
       R"(ARGS="--bf16 --pipeline-model-parallel-layout=Et\|\(ttt\|\)*2,tL --x 1")",
       "--pipeline-model-parallel-size 4 --decoder-first-pipeline-num-layers 1 --decoder-last-pipeline-num-layers 1",
       "offset: [-1, 1, 1, -1]", "[-1,1,1,-1]",
       "model_config:\n  offset:\n  - -1\n  - 1\n  - 1\n  - -1\n  seq_length: 8", "self.parts = [0, 2, 5, 8, 11]",
       R"({"model.layers.7": SplitPoint.BEGINNING, "layers.0": SplitPoint.END, "model.layers.4": SplitPoint.BEGINNING})",
       R"([['tok_embeddings', 'layers.0'], ['layers.1', 'layers.2', 'layers.3'], ['layers.4', 'layers.5', 'layers.6'], ['layers.7', 'norm', 'output']])"}) {
    const StatedSplit stated = read(text);
    ASSERT_TRUE(stated.layers) << text;
    EXPECT_THAT(stated.layers->counts, ElementsAre(1, 3, 3, 1)) << text;
  }
}

TEST_F(StatedSplits, LayoutsPlaceTheEndsAndMultiTokenPrediction) {
  EXPECT_THAT(parse_layer_split("E|(tt|)*2L").counts, ElementsAre(0, 2, 2, 0));
  const LayerSplit deepseek = parse_layer_split("Et*3|(tt|)*29,m|L");
  EXPECT_EQ(deepseek.counts.size(), 32);
  EXPECT_EQ(deepseek.mtp_piece, 30);
}

TEST_F(StatedSplits, OffsetsAreDealtChunkByChunk) {
  const StatedSplit stated = read("offset: [[-1, 0], [1, 0]]");
  EXPECT_THAT(stated.layers->counts, ElementsAre(1, 2, 3, 2));
  EXPECT_EQ(stated.chunks, 2);
  EXPECT_THAT(read("pipeline_stage: 2\npp_interleave_num: 2\noffset: 0").layers->counts, ElementsAre(2, 2, 2, 2));
  EXPECT_THAT(read("pipeline_stage: 2\npipeline_interleave: False\npp_interleave_num: 2\noffset: 0").layers->counts,
              ElementsAre(4, 4));
}

TEST_F(StatedSplits, CellsGoByTheScriptsOwnNames) {
  const std::vector<Label> wanted = {{"model.embed_tokens", 0}, {"model.layers.4", 1}};
  EXPECT_EQ(read("net.model.embed_tokens.pipeline_stage = 0\nself.layers[4].pipeline_stage = 1").labels, wanted);
  EXPECT_EQ(read(R"(Pipeline(net, 4, stage_config={"_backbone.model.embed_tokens": 0, '_backbone.model.layers.4': 1}))")
                .labels,
            wanted);
}

TEST_F(StatedSplits, StagesThatRepeatAreChunks) {
  constexpr std::string_view kTwice = "embed_tokens = 0\nlayers.2 = 1\nlayers.4 = 0\nlayers.6 = 1";
  EXPECT_THAT(pieces(kTwice), ElementsAre(0, 1, 2, 3));
  EXPECT_EQ(read(kTwice).chunks, 2);
  EXPECT_THAT(pieces("embed_tokens = 0\nlayers.2 = 1\nlayers.4 = 0"), ElementsAre(0, 1, 0)) << "a mistake stays one";
}

TEST_F(StatedSplits, AnExportReadsBackAndItsOtherSettingsAreOffered) {
  const auto model = std::make_shared<const Model>(parse_model(small_llama(8), "llama"));
  for (const auto& [kind, options] :
       {std::pair{"pytorch", "layers=1,3,3,1 stages=2 schedule=zb-v micro-batches=6"},
        {"megatron", "layers=3,5 devices=8 sequence-parallel context-parallel=2 dim=batch=2"},
        {"torchtitan", "layers=3,5 devices=8 replicas=2 sequence-parallel schedule=gpipe micro-batches=4"},
        {"mindformers", "layers=3,5 devices=8 replicas=2 search=megatron micro-batches=4"}}) {
    const Solution original = solve(model, request_of(options));
    const Solution pasted =
        solve(model, {.cut = {.label_file = {"launch", export_plan(original, find_export_format(kind)).text}}});
    EXPECT_EQ(layers_per_piece(pasted), layers_per_piece(original)) << options;
    EXPECT_EQ(pasted.plan.setup.stages, 2) << options;
    EXPECT_THAT(message_of(pasted, "launch-differs"),
                HasSubstr(std::string_view(kind) == "pytorch" ? "--schedule zb-v" : "--devices 8"));
    const std::vector<Fix> fixes = propose_fixes(pasted);
    const auto fix = std::ranges::find(fixes, Code::LaunchDiffers, &Fix::code);
    ASSERT_NE(fix, fixes.end()) << options;
    EXPECT_EQ(fix->solution.analysis->step_s, original.analysis->step_s) << options;
  }
}

TEST_F(StatedSplits, MistakesAreNamed) {
  for (const auto& [text, message] : std::vector<std::pair<std::string, std::string>>{
           {"", "states no split"},
           {"Ett|ttL|", "empty stage"},
           {"E(t(t|)*2)L", "cannot nest"},
           {"Etx|L", "'x' has no meaning"},
           {"E(t|)*999999999999L", "too many"},
           {"t|tL", "exactly one E"},
           {"offset: [1, 2", "never closed"},
           {"offset: [-5, 5]", "-1 layers"},
           {R"([["layers.0", "layers.1", "layers.2"], ["layers.3", "layers.4", "layers.5"]])",
            "layers 6-7 would be dropped"},
           {R"([["layers.0"], ["layers.8", "layers.9"]])", "layers 8-9, but the model has only 8"},
           {R"({"layers.4": SplitPoint.BEGINING})", "neither SplitPoint.BEGINNING"},
           {R"({"layers.4": SplitPoint.BEGINNING, "layers.4": SplitPoint.END})", "has another value"},
           {"net.layers[4].pipeline_stage = 1\nnet.layers[4].pipeline_stage = 0", "another value on line 1"},
           {"net.layers[i].pipeline_stage = i // 2", "plain number"},
           {"\nnet.decoder.pipeline_stage = 1", "line 2: no node or scope"}}) {
    EXPECT_THAT(refusal(text), HasSubstr(message)) << text;
  }
}

}  // namespace
}  // namespace stagecut::test
