#include "core/base/lists.h"
#include "core/graph/queries.h"
#include "core/read/read.h"
#include "core/rewrite/bind.h"
#include "tests/support/drafts.h"
#include "tests/support/helpers.h"

namespace stagecut::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

Graph typed(std::string_view nodes, const GraphOptions& options = {}) {
  return bind_model(
      parse_model(fmt::format(R"({{"inputs": [{{"name": "x", "shape": ["batch", 4]}}], "nodes": [{}]}})", nodes),
                  "typed"),
      options);
}

Strings layers_among(const Strings& scopes) {
  Sketch sketch;
  std::string x = sketch.input("x", {64, 64});
  for (const std::string& scope : scopes) x = sketch.linear(fmt::format("{}.n{}", scope, sketch.model.nodes.size()), x);
  const Graph graph = bind_model(sketch.model, {});
  return mapped(graph.layers, [&](ScopeId layer) { return graph[layer].path; });
}

TEST(GraphFile, TakesNodesInAnyOrderAndFurtherResultsByNumber) {
  const Graph graph = typed(
      R"({"name": "sum", "op": "add", "inputs": ["half:0", "half:1"]}, {"name": "half", "op": "Split", "inputs": ["x"], "attrs": {"axis": "1"}})",
      {.dims = {{"batch", 3}}});
  EXPECT_EQ(graph[NodeId{1}].op, "Add");
  EXPECT_EQ(graph[graph[NodeId{1}].outputs[0]].type.shape, (Shape{3, 2}));
  EXPECT_TRUE(graph.problems.empty());
}

TEST(GraphFile, WarnsOfUnboundDimsUnknownOperatorsAndUnknownShapes) {
  const Graph graph =
      typed(R"({"name": "a", "op": "Rellu", "inputs": ["x"]}, {"name": "b", "op": "Relu", "inputs": ["a"]})");
  ASSERT_THAT(mapped(graph.problems, [](const Problem& problem) { return std::string(name_of(problem.code)); }),
              ElementsAre("unbound-dim", "unknown-op", "unknown-shape"));
  EXPECT_THAT(graph.problems[0].message, HasSubstr("batch=1"));
  EXPECT_THAT(graph.problems[1].message, HasSubstr("did you mean 'Relu'"));
  EXPECT_THAT(graph.problems[2].message, HasSubstr("2 nodes cannot be known, starting at a"));
}

TEST(GraphFile, WarnsOfAMisspeltAttribute) {
  const Graph graph = typed(R"({"name": "a", "op": "ReduceSum", "inputs": ["x"], "attrs": {"keepdim": 0, "note": 1}})",
                            {.dims = {{"batch", 1}}});
  ASSERT_EQ(graph.problems.size(), 2);
  EXPECT_THAT(graph.problems[0].message, HasSubstr("did you mean 'keepdims'"));
  EXPECT_THAT(graph.problems[1].message, HasSubstr("'note'"));
}

TEST(GraphFile, AnOperandThatTheOperatorDoesNotExpectIsReadWhole) {
  Sketch sketch;
  sketch.op("sum", "ReduceSum", {sketch.input("x", {8, 8}), sketch.input("axes", {1}, DType::Int64)},
            {{"axes", Ints{1}}});
  EXPECT_TRUE(plan_for(sketch.model, "devices=4").costs->flow.sharding(NodeId{0}).layouts.inputs.at(1).splits.empty());
}

TEST(GraphFile, MistakesNameTheirPlace) {
  const auto error = [](std::string_view nodes) { return error_of([&] { typed(nodes); }); };
  EXPECT_THAT(error(R"({"name": "a", "op": "Relu", "inputs": ["x"], "stge": 1})"),
              HasSubstr("nodes[0]: 'stge' is not a key here; did you mean 'stage'?"));
  EXPECT_THAT(error(R"({"name": "a", "op": "Relu", "inputs": ["ghost"]})"),
              HasSubstr("node 'a' (Relu): it reads 'ghost'"));
  EXPECT_THAT(error(R"({"name": "a", "op": "Relu", "inputs": ["b"]}, {"name": "b", "op": "Relu", "inputs": ["a"]})"),
              HasSubstr("cycle through 'a' and 'b'"));
  EXPECT_THAT(error(R"({"name": "a", "op": "Relu", "inputs": ["x"], "outputs": [{"shape": [9]}]})"),
              HasSubstr("not the stated [9]"));
  EXPECT_THAT(error_of([] { typed("", {.dims = {{"btch", 2}}}); }), HasSubstr("no dimension 'btch'; it has batch"));
}

TEST(GraphFile, OtherFilesAreNamedForWhatTheyAre) {
  const auto error = [](std::string_view bytes) { return error_of([&] { parse_model(bytes, "file"); }); };
  EXPECT_THAT(error(""), HasSubstr("empty"));
  EXPECT_THAT(error("version https://git-lfs.github.com/spec/v1\n"), HasSubstr("Git LFS pointer"));
  EXPECT_THAT(error("PK\x03\x04"), HasSubstr("checkpoint"));
  EXPECT_THAT(error("\xEF\xBB\xBF\n<!-- saved -->\n<!DOCTYPE html>"), HasSubstr("HTML page"));
  EXPECT_THAT(error(std::string_view("\x10\0\0\0\0\0\0\0{\"w\": {}}", 17)), HasSubstr("safetensors"));
  EXPECT_THAT(error(R"({"metadata": {}, "weight_map": {}})"), HasSubstr("index of a checkpoint"));
  EXPECT_THAT(error(R"({"format": "stagecut-graph", "version": 99, "nodes": []})"), HasSubstr("version 99"));
}

TEST(Layers, AreTheOutermostNumberedBlocks) {
  EXPECT_THAT(layers_among({"embed", "h.0.attn", "h.0.mlp.0", "h.1.attn", "h.1.mlp.0", "head"}),
              ElementsAre("h.0", "h.1"));
  EXPECT_THAT(layers_among({"layer1.0.conv", "layer1.1.conv", "layer2.0.conv"}),
              ElementsAre("layer1.0", "layer1.1", "layer2.0"));
  EXPECT_THAT(layers_among({"enc.block_0.a", "enc.block_0.b", "enc.block_1.a", "classifier.1"}),
              ElementsAre("enc.block_0", "enc.block_1"));
  EXPECT_THAT(layers_among({"encoder", "decoder"}), ElementsAre());
  EXPECT_THAT(layers_among({"s.0.blocks.0.a", "s.0.blocks.1.a", "s.0.down", "s.1.blocks.0.a"}),
              ElementsAre("s.0.blocks.0", "s.0.blocks.1", "s.1.blocks.0"));
  EXPECT_THAT(layers_among({"b.0.layer.0.attn", "b.0.layer.1.mlp", "b.1.layer.0.attn", "b.1.layer.1.mlp"}),
              ElementsAre("b.0", "b.1"));
}

TEST(Graph, MayBeVeryDeep) {
  Sketch sketch;
  std::string x = sketch.input("x", {4});
  for (int i = 0; i < 50'000; ++i) x = sketch.op(fmt::format("n{}", i), "Relu", {x});
  std::ranges::reverse(sketch.model.nodes);
  EXPECT_NEAR(plan_for(sketch.model, "stages=2 cut=even").analysis->pieces[PieceId{1}].nodes, 25'000, 10);
}

}  // namespace
}  // namespace stagecut::test
