#include "core/base/lists.h"
#include "core/base/units.h"
#include "core/ops/registry.h"
#include "core/rewrite/bind.h"
#include "tests/support/drafts.h"
#include "tests/support/helpers.h"

namespace stagecut::test {
namespace {

using testing::HasSubstr;

Graph graph_of(const std::string& op, const std::vector<Shape>& shapes, const Attrs& attrs = {}) {
  Sketch sketch;
  sketch.op("op", op,
            mapped(indices(length(shapes)), [&](int i) { return sketch.input(fmt::format("in{}", i), shapes[i]); }),
            attrs);
  return bind_model(sketch.model, {});
}

std::string result_of(const std::string& op, const std::vector<Shape>& shapes, const Attrs& attrs = {}) {
  const Graph graph = graph_of(op, shapes, attrs);
  return join(mapped(graph[NodeId{0}].outputs, [&](TensorId id) { return shape_text(graph[id].type); }), " ");
}

std::string rule_text(const std::string& op, const std::vector<Shape>& shapes, const Attrs& attrs = {}) {
  return to_string(rule_of(graph_of(op, shapes, attrs), NodeId{0}));
}

TEST(Ops, EveryOneHasShapesAndARule) {
  for (const OpDef& def : all_ops()) {
    EXPECT_TRUE(def.infer != nullptr && def.rule != nullptr) << def.name;
    EXPECT_EQ(find_op(lower(def.name)), &def);
  }
}

TEST(Ops, ResizeCanKeepTheAspectRatio) {
  const auto resized = [](const std::string& policy) {
    return result_of("Resize", {{1, 3, 20, 40}},
                     {{"sizes", Ints{30, 30}}, {"axes", Ints{2, 3}}, {"keep_aspect_ratio_policy", policy}});
  };
  EXPECT_EQ(resized("stretch"), "[1,3,30,30]");
  EXPECT_EQ(resized("not_larger"), "[1,3,15,30]");
  EXPECT_EQ(resized("not_smaller"), "[1,3,30,60]");
}

TEST(Ops, InferShapes) {
  EXPECT_EQ(result_of("MatMul", {{2, 1, 3, 4}, {5, 4, 6}}), "[2,5,3,6]");
  EXPECT_EQ(result_of("MatMul", {{4}, {2, 4, 6}}), "[2,6]");
  EXPECT_EQ(result_of("Einsum", {{2, 3, 4}, {2, 4, 5}}, {{"equation", "...ij,...jk"}}), "[2,3,5]");
  EXPECT_EQ(result_of("Conv", {{1, 3, 224, 224}, {64, 3, 7, 7}}, {{"strides", Ints{2, 2}}, {"pads", Ints{3, 3, 3, 3}}}),
            "[1,64,112,112]");
  EXPECT_EQ(result_of("Conv2D", {{1, 3, 9, 9}, {4, 3, 2, 2}}, {{"stride", Ints{1, 1, 2, 2}}, {"pad_mode", "SAME"}}),
            "[1,4,5,5]");
  EXPECT_EQ(result_of("ConvTranspose", {{1, 4, 5}, {4, 2, 3}}, {{"strides", Ints{2}}, {"output_padding", Ints{1}}}),
            "[1,2,12]");
  EXPECT_EQ(result_of("MaxPool", {{1, 1, 6, 6}},
                      {{"kernel_shape", Ints{3, 3}}, {"strides", Ints{2, 2}}, {"ceil_mode", Ints{1}}}),
            "[1,1,3,3]");
  EXPECT_EQ(result_of("ReduceSum", {{2, 3}}, {{"axes", Ints{1}}}), "[2,1]");
  EXPECT_EQ(result_of("ReduceSum", {{2, 3}}, {{"axis", Ints{1}}}), "[2]");
  EXPECT_EQ(result_of("Reshape", {{2, 3, 4}}, {{"shape", Ints{0, -1}}}), "[2,12]");
  EXPECT_EQ(result_of("Slice", {{10}}, {{"starts", Ints{-1}}, {"ends", Ints{INT64_MIN}}, {"steps", Ints{-3}}}), "[4]");
  EXPECT_EQ(result_of("Split", {{7, 2}}, {{"num_outputs", Ints{3}}}), "[3,2] [3,2] [1,2]");
  EXPECT_EQ(result_of("Pad", {{2, 3}}, {{"paddings", Ints{0, 1, 2, 2}}}), "[3,7]");
  EXPECT_EQ(result_of("Resize", {{1, 2, 5, 5}}, {{"scales", Values{1, 1, 1.5, 2}}}), "[1,2,7,10]");
  EXPECT_EQ(result_of("TopK", {{2, 9}}, {{"k", Ints{3}}}), "[2,3] [2,3]");
  EXPECT_EQ(result_of("LSTM", {{7, 2, 5}, {2, 12, 5}, {2, 12, 3}}), "[7,2,2,3]");
}

TEST(Ops, RulesAreTables) {
  EXPECT_EQ(rule_text("MatMul", {{4, 8}, {2, 8}}, {{"transpose_b", Ints{1}}}), "(a,b),(c,b)->(a,c) a=4 b=8:sum c=2");
  EXPECT_EQ(rule_text("Add", {{4, 1}, {8}}), "(a,_),(b)->(a,b) a=4 b=8");
  EXPECT_EQ(rule_text("Combine", {{0, 4, 4}, {0, 4, 4}}), "(_,_,a),(_,_,_)->(_,_,a) a=4");
  EXPECT_EQ(rule_text("Softmax", {{4, 8}}), "(a,b)->(a,b) a=4 b=8:fixed");
  EXPECT_EQ(rule_text("Reshape", {{2, 32, 7}}, {{"shape", Ints{64, 7}}}), "(a,b,c)->(ab,c) a=2 b=32 c=7");
  EXPECT_EQ(rule_text("Split", {{4, 24}}, {{"axis", Ints{1}}, {"num_outputs", Ints{3}}}),
            "(a,bc)->(a,c),(a,c),(a,c) a=4 b=3:fixed c=8");
  EXPECT_EQ(rule_text("Conv", {{2, 3, 8}, {4, 3, 3}}, {{"pads", Ints{1, 1}}}),
            "(a,b,c),(d,b,_)->(a,d,c) a=2 b=3:sum c=8:halo2 d=4");
}

TEST(Ops, CountTwoFlopsForEachMultiplyAdd) {
  EXPECT_EQ(matmul_flops(graph_of("MatMul", {{2, 3, 4}, {4, 5}})), 2 * 2 * 3 * 4 * 5);
  EXPECT_EQ(matmul_flops(graph_of("Conv", {{1, 4, 5, 5}, {6, 2, 3, 3}}, {{"group", Ints{2}}})), 2 * 6 * 9 * 2 * 9);
  EXPECT_EQ(matmul_flops(graph_of("Attention", {{1, 4, 8, 2}, {1, 2, 8, 2}, {1, 2, 8, 2}})), 2 * 2 * 4 * 8 * 8 * 2);
}

TEST(Ops, ErrorsNameTheNodeAndTheNumbers) {
  EXPECT_EQ(error_of([] { graph_of("MatMul", {{4, 8}, {7, 2}}); }),
            "node 'op' (MatMul): [4,8] cannot be multiplied by [7,2]: the inner dimensions are 8 and 7");
  EXPECT_THAT(error_of([] { graph_of("Reshape", {{4, 8}}, {{"shape", Ints{5, -1}}}); }),
              HasSubstr("[4,8] cannot be reshaped to [5,-1]"));
  EXPECT_THAT(error_of([] { graph_of("Softmax", {{4, 8}}, {{"axis", Ints{2}}}); }), HasSubstr("axis 2 is outside"));
  EXPECT_THAT(error_of([] { graph_of("Add", {{4}}); }), HasSubstr("it needs 2 inputs"));
}

}  // namespace
}  // namespace stagecut::test
