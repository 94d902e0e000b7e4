#include "core/read/formats.h"
#include "tests/core/inputs/inputs.h"
#include "tests/support/drafts.h"

namespace stagecut::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

/// Two blocks of grouped attention behind a causal mask, between an embedding and a head that share their weight. The
/// first block is frozen, and batch and sequence are dynamic.
std::string seed(std::string_view name) {
  return std::string(FileBytes(Path(STAGECUT_SOURCE_DIR) / "tests/fuzz/seeds" / name).view());
}

std::string archive() {
  return seed("pt2/tied_attention.pt2");
}

TEST(Pt2, HasScopesTiesAndFrozenParameters) {
  const Graph graph = graph_from(archive());
  EXPECT_EQ(layers_text(graph, indices(length(graph.layers))), "blocks.0-1");
  EXPECT_EQ(parameter_count(graph), (16 * 8) + (2 * (64 + 32)));
  EXPECT_EQ(trainable_parameter_count(graph), (16 * 8) + 64 + 32);
}

TEST(Pt2, DynamicSizesAreBatchAndSequence) {
  const Graph graph = graph_from(archive(), {.dims = {{"batch", 3}, {"sequence", 10}}});
  const auto output = std::ranges::find(graph.tensors, true, &Tensor::is_output);
  EXPECT_THAT(output->type.shape, ElementsAre(3, 10, 16));
}

TEST(Pt2, AttentionIsCausalAndGroupedBehindItsMaskAndRepeats) {
  const Graph graph = graph_from(archive());
  const Node& attention = *std::ranges::find(graph.nodes, "Attention", &Node::op);
  EXPECT_TRUE(attention.attrs.flag("is_causal"));
  ASSERT_EQ(length(attention.inputs), 3);
  EXPECT_THAT(graph[attention.inputs[1]].type.shape, ElementsAre(2, 1, 6, 4));
}

TEST(Pt2, AnUnknownOperatorKeepsItsStoredShapes) {
  const Model model =
      read_exported_program(replace_all(seed("program/tied_attention.json"), "aten.add.Tensor", "own.mix.default"));
  const Graph graph = bind_model(model, {.dims = {{"batch", 5}}});
  EXPECT_THAT(problem_codes(graph), testing::Contains("unknown-op"));
  EXPECT_THAT(std::ranges::find(graph.tensors, true, &Tensor::is_output)->type.shape, ElementsAre(5, 6, 16));
}

TEST(Pt2, AnotherSchemaIsNamed) {
  const Model model =
      read_exported_program(replace_all(seed("program/tied_attention.json"), R"("major":8)", R"("major":9)"));
  EXPECT_THAT(problem_codes(bind_model(model, {})), testing::Contains("other-archive"));
}

TEST(Pt2, RefusesDamageAndAGraphThatInflatesPastTheLimit) {
  EXPECT_THAT(refusal_of(archive().substr(0, 500)), HasSubstr("cut short"));
  EXPECT_THAT(refusal_of(replace_all(archive(), "models/model.json", "models/data.pickl")), HasSubstr("no graph"));

  // The size of the first member stands 24 bytes into its entry in the central directory.
  std::string swollen = archive();
  swollen.replace(swollen.find("PK\x01\x02") + 24, 4, "\xFF\xFF\xFF\x7F");
  EXPECT_THAT(refusal_of(swollen), HasSubstr("over the limit of 256 MiB"));
}

}  // namespace
}  // namespace stagecut::test
