#include <protozero/pbf_writer.hpp>
#include <sys/inotify.h>

#include "core/base/descriptor.h"
#include "core/base/lists.h"
#include "core/graph/queries.h"
#include "core/ops/registry.h"
#include "core/read/onnx/scopes.h"
#include "core/read/read.h"
#include "core/rewrite/bind.h"
#include "tests/support/drafts.h"
#include "tests/support/helpers.h"

namespace stagecut::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

/// A protobuf message, written field by field.
struct Message {
  std::string bytes;

  Message& add(uint32_t tag, int64_t number) {
    protozero::pbf_writer(bytes).add_int64(tag, number);
    return *this;
  }
  Message& add(uint32_t tag, const std::string& text) {
    protozero::pbf_writer(bytes).add_string(tag, text);
    return *this;
  }
  Message& add(uint32_t tag, const Message& inner) { return add(tag, inner.bytes); }
};

Message onnx_node(const std::string& name, const std::string& op, const Strings& inputs) {
  Message node;
  for (const std::string& input : inputs) node.add(1, input);
  return node.add(2, name).add(3, name).add(4, op);
}

Message onnx_value(const std::string& name, const Shape& shape) {
  Message dims;
  for (const int64_t extent : shape) dims.add(1, extent < 0 ? Message().add(2, "batch") : Message().add(1, extent));
  return Message().add(1, name).add(2, Message().add(1, Message().add(1, 1).add(2, dims)));
}

Message onnx_weight(const std::string& name, const Shape& shape) {
  Message tensor;
  for (const int64_t extent : shape) tensor.add(1, extent);
  return tensor.add(2, 1).add(8, name);
}

Message onnx_scalar(const std::string& name, float value) {
  return onnx_weight(name, {}).add(9, std::string(reinterpret_cast<const char*>(&value), sizeof(value)));
}

Message onnx_integers(const std::string& name, const Ints& values) {
  Message tensor = Message().add(1, length(values)).add(2, 7).add(8, name);
  for (const int64_t value : values) tensor.add(7, value);
  return tensor;
}

/// A model with the input "x" of [batch, 8], whose output is "y".
Graph onnx_graph(const std::vector<Message>& nodes, const std::vector<Message>& initializers, const Message& more = {},
                 const Message& in_graph = {}) {
  Message graph = in_graph;
  for (const Message& node : nodes) graph.add(1, node);
  for (const Message& tensor : initializers) graph.add(5, tensor);
  graph.add(11, onnx_value("x", {-1, 8})).add(12, Message().add(1, "y"));
  return bind_model(
      parse_model(Message().add(1, 8).add(7, graph).add(8, Message().add(2, 17)).bytes + more.bytes, "onnx"),
      {.dims = {{"batch", 6}}});
}

Strings ops_in(const Graph& graph) {
  return mapped(graph.nodes, [](const Node& node) { return node.op; });
}

TEST(Onnx, ARealExportHasItsLayersParametersAndFlops) {
  const Graph graph = bind_model(read_model(sample("t5_small.onnx")),
                                 {.dims = {{"batch", 2}, {"encoder_sequence", 128}, {"decoder_sequence", 48}}});
  EXPECT_EQ(matmul_flops(graph), 19270729728);  // as torch.utils.flop_counter gives
  EXPECT_EQ(parameter_count(graph), 76956160);
  EXPECT_EQ(layers_text(graph, indices(length(graph.layers))), "encoder.block.0-5, decoder.block.0-5");
  EXPECT_FALSE(contains(ops_in(graph), "Shape"));
  EXPECT_THAT(graph.problems.at(0).message, HasSubstr("If the two are tied, the model has 60.5 M parameters"));
}

TEST(Onnx, ShapeArithmeticIsEvaluatedAndLeavesNoNodes) {
  const Graph graph =
      onnx_graph({onnx_node("shape", "Shape", {"x"}), onnx_node("rows", "Gather", {"shape", "first"}),
                  onnx_node("target", "Concat", {"rows", "rest"}), onnx_node("y", "Reshape", {"x", "target"})},
                 {onnx_integers("first", {0}), onnx_integers("rest", {2, -1})});
  EXPECT_THAT(ops_in(graph), ElementsAre("Reshape"));
  EXPECT_EQ(graph[graph[NodeId{0}].outputs[0]].type.shape, (Shape{6, 2, 4}));
}

TEST(Onnx, SpeltOutGeluAndLayerNormAreFusedAndAnswerToTheirMembers) {
  const Message last_axis = Message().add(1, "axes").add(8, -1);
  const Graph graph = onnx_graph(
      {onnx_node("mean", "ReduceMean", {"x"}).add(5, last_axis), onnx_node("d", "Sub", {"x", "mean"}),
       onnx_node("dd", "Pow", {"d", "two"}), onnx_node("var", "ReduceMean", {"dd"}).add(5, last_axis),
       onnx_node("safe", "Add", {"var", "tiny"}), onnx_node("sd", "Sqrt", {"safe"}),
       onnx_node("unit", "Div", {"d", "sd"}), onnx_node("n", "Mul", {"unit", "norm.weight"}),
       onnx_node("z", "Div", {"n", "root"}), onnx_node("erf", "Erf", {"z"}), onnx_node("cdf", "Add", {"erf", "one"}),
       onnx_node("twice", "Mul", {"n", "cdf"}), onnx_node("y", "Mul", {"twice", "half"})},
      {onnx_scalar("two", 2), onnx_scalar("tiny", 1e-5F), onnx_scalar("root", 1.41421F), onnx_scalar("one", 1),
       onnx_scalar("half", 0.5), onnx_weight("norm.weight", {8})});
  EXPECT_THAT(ops_in(graph), ElementsAre("LayerNormalization", "Gelu"));
  EXPECT_EQ(graph.find_node("erf"), NodeId{1});
}

Message onnx_constant(const std::string& name, const Shape& shape) {
  return onnx_node(name, "Constant", {}).add(5, Message().add(1, "value").add(5, onnx_weight("", shape)));
}

TEST(Onnx, WeightsInConstantNodesAreParameters) {
  for (const std::string stem : {"linear_0.w_", "Constant_"}) {
    const Graph graph =
        onnx_graph({onnx_constant(stem + "0", {8, 100}), onnx_constant(stem + "1", {100}),
                    onnx_node("p", "MatMul", {"x", stem + "0"}), onnx_node("y", "Add", {"p", stem + "1"})},
                   {});
    EXPECT_EQ(trainable_parameter_count(graph), 900) << stem;
  }
  const Graph with_a_table =
      onnx_graph({onnx_constant("Constant_0", {100, 8}), onnx_node("p", "MatMul", {"x", "fc.weight"}),
                  onnx_node("y", "MatMul", {"p", "Constant_0"})},
                 {onnx_weight("fc.weight", {8, 100})});
  EXPECT_EQ(parameter_count(with_a_table), 800);
}

TEST(Onnx, SmallQuantisedAndTwoBitWeightsCount) {
  const auto packed = [](const std::string& name, int type) {
    return Message().add(1, 8).add(1, 8).add(2, type).add(8, name).add(9, std::string(64, '\1'));
  };
  const Graph graph =
      onnx_graph({onnx_node("a", "QGemm", {"x", "s", "s", "w", "s", "s"}).add(7, "com.microsoft"),
                  onnx_node("wide", "DequantizeLinear", {"v", "s"}), onnx_node("y", "MatMul", {"a", "wide"})},
                 {packed("w", 3), packed("v", 26), onnx_scalar("s", 1)});
  EXPECT_EQ(parameter_count(graph), 128);
  EXPECT_EQ(matmul_flops(graph), 2 * (2 * 6 * 8 * 8));
}

TEST(Onnx, TheRuntimesFusedAttentionIsAProjectionAndAttention) {
  const Graph graph = onnx_graph(
      {onnx_node("tokens", "Reshape", {"x", "shape"}), onnx_node("y", "Attention", {"tokens", "qkv.weight", "qkv.bias"})
                                                           .add(7, "com.microsoft")
                                                           .add(5, Message().add(1, "num_heads").add(3, 2))},
      {onnx_integers("shape", {2, 3, 8}), onnx_weight("qkv.weight", {8, 24}), onnx_weight("qkv.bias", {24})});
  EXPECT_THAT(ops_in(graph), ElementsAre("Reshape", "MatMul", "Split", "Attention"));
  EXPECT_EQ(matmul_flops(graph), (2 * 6 * 8 * 24) + (2 * 2 * 3 * 3 * 16));
}

TEST(Onnx, OneDeviceConfigurationGivesTheStagesAndThePins) {
  const auto placed = [](const std::string& configuration, int stage) {
    return Message().add(1, configuration).add(3, stage);
  };
  const Message columns = Message().add(1, "b.weight").add(4, Message().add(1, -1).add(2, Message().add(3, 2)));
  Message graph;
  graph.add(1, onnx_node("a", "MatMul", {"x", "a.weight"}).add(10, placed("large", 3)).add(10, placed("small", 0)))
      .add(1, onnx_node("y", "MatMul", {"a", "b.weight"})
                  .add(10, placed("small", 1).add(2, columns))
                  .add(10, placed("large", 7)))
      .add(5, onnx_weight("a.weight", {8, 8}))
      .add(5, onnx_weight("b.weight", {8, 8}))
      .add(11, onnx_value("x", {4, 8}))
      .add(12, Message().add(1, "y"));
  const Model model = parse_model(
      Message().add(1, 11).add(7, graph).add(26, Message().add(1, "small")).add(26, Message().add(1, "large")).bytes,
      "onnx");
  const Solution pinned = plan_for(model, "devices=4");
  EXPECT_THAT(pieces_of(pinned, "y"), ElementsAre(1));
  EXPECT_THAT(message_of(pinned, "unknown-attribute"), HasSubstr("Only 'small' is used"));
  EXPECT_EQ(pinned.plan.strategies->of[NodeId{1}],
            plan_for(model, "devices=4 pin=y=((1,1),(1,2))").plan.strategies->of[NodeId{1}]);
  EXPECT_THAT(message_of(plan_for(model), "bad-strategy"), HasSubstr("it makes 2 parts, and a stage has 1 shard"));
}

TEST(Onnx, SpeltOutAttentionBecomesOneOperatorWhenAsked) {
  const Model model = read_model(sample("t5_small.onnx"));
  const Graph eager = bind_model(model, {});
  const Graph flash = bind_model(model, {.attention = AttentionKind::Flash});
  EXPECT_EQ(std::ranges::count(ops_in(flash), "Attention"), 18);
  EXPECT_FALSE(contains(ops_in(flash), "Softmax"));
  EXPECT_EQ(matmul_flops(flash), matmul_flops(eager));
  EXPECT_EQ(parameter_count(flash), parameter_count(eager));
}

TEST(Onnx, FunctionsAreInlinedWithTheirCallsScopeAndStage) {
  const Message function = Message()
                               .add(1, "Block")
                               .add(10, "own")
                               .add(4, "in")
                               .add(4, "w")
                               .add(5, "out")
                               .add(7, onnx_node("product", "MatMul", {"in", "w"}))
                               .add(7, onnx_node("out", "Relu", {"product"}));
  const auto call = [](const std::string& name, const std::string& from, const std::string& to, int stage) {
    return Message()
        .add(1, from)
        .add(1, "w")
        .add(2, to)
        .add(3, name)
        .add(4, "Block")
        .add(7, "own")
        .add(10, Message().add(3, stage));
  };
  const Graph graph = onnx_graph({call("/blocks.0/Block", "x", "h", 0), call("/blocks.1/Block", "h", "y", 1)},
                                 {onnx_weight("w", {8, 8})}, Message().add(25, function));
  EXPECT_THAT(ops_in(graph), ElementsAre("MatMul", "Relu", "MatMul", "Relu"));
  EXPECT_EQ(graph[graph[NodeId{2}].scope].path, "blocks.1");
  EXPECT_EQ(graph[NodeId{3}].notes.label, 1);
}

TEST(Onnx, AnIfIsOneBoxThatReadsWhatItsBranchesRead) {
  const Message branch = Message().add(1, onnx_node("inner", "Relu", {"h"})).add(12, Message().add(1, "inner"));
  const Graph graph =
      onnx_graph({onnx_node("h", "Tanh", {"x"}),
                  onnx_node("chosen", "If", {"x"}).add(5, Message().add(1, "then_branch").add(6, branch)),
                  onnx_node("y", "Relu", {"chosen"})},
                 {}, {}, Message().add(13, onnx_value("chosen", {-1, 3})));
  EXPECT_THAT(ops_in(graph), ElementsAre("Tanh", "If", "Relu"));
  EXPECT_EQ(graph[graph[NodeId{2}].outputs[0]].type.shape, (Shape{6, 3}));
  EXPECT_EQ(graph.problems.at(0).code, Code::UnknownOp);
}

TEST(Onnx, AnIfOnAShapeBecomesTheBranchThatRuns) {
  const auto branch = [](const std::string& name, const std::string& op) {
    return Message().add(1, name).add(
        6, Message().add(1, onnx_node("inner", op, {"x"})).add(12, Message().add(1, "inner")));
  };
  for (const auto& [rows, op] : {std::pair{6, "Relu"}, {1, "Tanh"}}) {
    const Graph graph = onnx_graph(
        {onnx_node("shape", "Shape", {"x"}), onnx_node("rows", "Gather", {"shape", "first"}),
         onnx_node("same", "Equal", {"rows", "wanted"}),
         onnx_node("y", "If", {"same"}).add(5, branch("then_branch", "Relu")).add(5, branch("else_branch", "Tanh"))},
        {onnx_integers("first", {0}), onnx_integers("wanted", {rows})});
    EXPECT_THAT(ops_in(graph), ElementsAre(op, "Identity"));
    EXPECT_TRUE(graph.problems.empty());
  }
}

TEST(Onnx, WeightsAreToldFromTablesAndEqualOnesAreNotShared) {
  const Message copy = Message().add(1, "a.bias").add(2, "b.bias").add(3, "Identity_0").add(4, "Identity");
  const Graph graph =
      onnx_graph({copy, onnx_node("p", "Add", {"x", "a.bias"}), onnx_node("q", "Add", {"p", "b.bias"}),
                  onnx_node("r", "Add", {"q", "pos"}), onnx_node("y", "Add", {"r", "cos_1"})},
                 {onnx_weight("a.bias", {8}), onnx_weight("pos", {6, 8}), onnx_weight("cos_1", {6, 8})});
  EXPECT_EQ(parameter_count(graph), 8 + 8 + 48);
}

TEST(Onnx, ScopesComeFromEitherExporter) {
  EXPECT_EQ(onnx::scope_from_name("/transformer/h.6/attn/c_attn/Gemm"), "transformer.h.6.attn.c_attn");
  EXPECT_EQ(onnx::scope_from_name("/layer1/layer1.0/downsample/downsample.0/Conv"), "layer1.0.downsample.0");
  EXPECT_EQ(onnx::scope_from_list("['', 'model', 'model.layers.0', 'add_6']"), "model.layers.0");
  const Graph graph =
      onnx_graph({onnx_node("y", "MatMul", {"x", "head.proj.weight"})}, {onnx_weight("head.proj.weight", {8, 8})});
  EXPECT_EQ(graph[graph[NodeId{0}].scope].path, "head.proj");
}

TEST(Onnx, ExternalDataIsNeverOpened) {
  const Scratch scratch;
  const Path weights = scratch.write("weights.bin", std::string(256, '\0'));
  const Descriptor watcher(inotify_init1(IN_NONBLOCK));
  ASSERT_GE(inotify_add_watch(watcher.get(), weights.c_str(), IN_OPEN), 0);
  const auto opened = [&] {
    std::array<char, 256> events{};
    return read(watcher.get(), events.data(), events.size()) > 0;
  };
  const Message weight =
      onnx_weight("w", {8, 8}).add(13, Message().add(1, "location").add(2, weights.string())).add(14, 1);
  EXPECT_EQ(parameter_count(onnx_graph({onnx_node("y", "MatMul", {"x", "w"})}, {weight})), 64);
  EXPECT_FALSE(opened());
  const FileBytes by_the_test(weights);
  EXPECT_TRUE(opened());
}

TEST(Onnx, FunctionsThatMultiplyAreRefusedByName) {
  const auto level = [](int number) { return fmt::format("F{}", number); };
  const auto function = [&](int number) { return Message().add(1, level(number)).add(4, "in").add(5, "out"); };
  const Message big = Message().add(1, "text").add(4, std::string(1 << 20, 'a'));
  Message functions = Message().add(25, function(0).add(7, onnx_node("out", "Relu", {"in"}).add(5, big)));
  for (int i = 1; i <= 40; ++i)
    functions.add(
        25,
        function(i).add(7, onnx_node("half", level(i - 1), {"in"})).add(7, onnx_node("out", level(i - 1), {"half"})));
  EXPECT_THAT(error_of([&] { onnx_graph({onnx_node("y", level(40), {"x"})}, {}, functions); }),
              HasSubstr("limit of 256 MiB"));
}

TEST(Onnx, AFileThatIsCutOffIsRefused) {
  const FileBytes file(sample("t5_small.onnx"));
  for (const size_t size : {7, 1000, 100'000})
    EXPECT_THAT(error_of([&] { parse_model(file.view().substr(0, size), "t5"); }), HasSubstr("cut off"));
}

}  // namespace
}  // namespace stagecut::test
