#include <gmock/gmock.h>

#include "core/base/lists.h"
#include "core/sharding/notation.h"
#include "tests/core/proof/interpreter.h"
#include "tests/support/drafts.h"

namespace stagecut::test {
namespace {

struct OpCase {
  std::string op;
  Types inputs;
  Attrs attrs;
  int results = 1;
  int learners = 9;  ///< how many of its first operands have a gradient, if they are floats
};

std::ostream& operator<<(std::ostream& out, const OpCase& each) {
  return out << each.op;
}

Type floats(Shape shape) {
  return {std::move(shape)};
}
Type integers(Shape shape) {
  return {std::move(shape), DType::Int64};
}

std::vector<OpCase> product_cases() {
  const Attrs same3 = {{"pads", Ints{1, 1, 1, 1}}};
  return {
      {"MatMul", {floats({4, 8}), floats({8, 4})}},
      {"BatchMatMul", {floats({2, 1, 4, 2}), floats({2, 6, 4})}, {{"transpose_a", Ints{1}}, {"transpose_b", Ints{1}}}},
      {"Gemm", {floats({4, 8}), floats({4, 8}), floats({4})}, {{"transB", Ints{1}}}},
      {"Einsum", {floats({2, 4, 2}), floats({2, 2, 4})}, {{"equation", "bij,bjk->kb"}}},
      {"Conv", {floats({2, 2, 8, 4}), floats({2, 2, 3, 3}), floats({2})}, same3},
      {"Conv2D", {floats({1, 2, 8, 8}), floats({2, 2, 3, 3})}, {{"stride", Ints{2}}, {"pad_mode", "same"}}},
      {"Conv", {floats({1, 1, 8, 4}), floats({1, 1, 3, 3})}, {{"dilations", Ints{2, 1}}, {"pads", Ints{2, 1, 2, 1}}}},
      {"Conv", {floats({1, 2, 8, 4}), floats({2, 2, 1, 1})}, {{"strides", Ints{2}}}},
      {"Conv", {floats({2, 4, 4, 4}), floats({4, 2, 3, 3})}, {{"group", Ints{2}}, {"pads", Ints{1}}}},
      {"ConvTranspose", {floats({2, 2, 4, 2}), floats({2, 4, 2, 2}), floats({4})}, {{"strides", Ints{2}}}},
      {"Attention", {floats({2, 4, 4, 2}), floats({2, 2, 4, 2}), floats({2, 2, 4, 2})}, {{"is_causal", Ints{1}}}},
      {"Attention", {floats({2, 2, 4, 2}), floats({2, 2, 6, 2}), floats({2, 2, 6, 2}), floats({2, 1, 4, 6})}},
      {"Attention",
       {floats({2, 4, 8}), floats({2, 4, 4}), floats({2, 4, 4})},
       {{"q_num_heads", Ints{4}}, {"kv_num_heads", Ints{2}}}},
      {"RotaryEmbedding", {floats({2, 2, 4, 4}), floats({4, 2}), floats({4, 2})}, {}, 1, 1},
      {"Dispatch", {floats({2, 8, 2}), floats({2, 8, 2})}, {{"experts", Ints{4}}}},
      {"Combine", {floats({4, 8, 2}), floats({2, 8, 2})}},
  };
}

std::vector<OpCase> mixer_cases() {
  const Type queries = floats({2, 4, 4, 2});
  const Type keys = floats({2, 2, 4, 2});
  const Type x = floats({2, 3, 4});
  const Type heads = floats({2, 3, 4, 2});
  const Type groups = floats({2, 3, 2, 2});
  const Type each = floats({4});
  return {
      {"Attention", {queries, keys, keys}, {{"is_causal", Ints{1}}, {"window", Ints{2}}}},
      {"Attention", {queries, keys, keys}, {{"chunk", Ints{2}}}},
      {"Attention", {queries, keys, keys, each}, {{"is_causal", Ints{1}}, {"sinks", Ints{1}}}},
      {"SparseIndex", {floats({2, 4, 2, 2}), floats({2, 4, 2}), floats({2, 4, 2})}, {{"chosen", Ints{2}}}},
      {"CausalConv", {x, floats({4, 2}), each}},
      {"SelectiveScan", {x, x, floats({4, 2}), floats({2, 3, 2}), floats({2, 3, 2}), each}},
      {"StateSpaceScan", {heads, groups, groups, x, each, each, each}},
      {"GatedDeltaRule", {heads, groups, groups, x, each, each, x}},
      {"GroupedMatMul", {floats({8, 2}), floats({2, 2, 4})}},
  };
}

std::vector<OpCase> pointwise_cases() {
  const Type x = floats({4, 2, 4});
  const Type channel = floats({2});
  std::vector<OpCase> cases = {
      {"Relu", {x}},
      {"Cast", {x}, {{"dst_type", "float16"}}},
      {"Dropout", {x}},
      {"DropoutDoMask", {x, x}, {}, 1, 1},
      {"VirtualDataset", {x, floats({4, 2})}, {}, 2},
      {"Add", {floats({4, 1, 4}), floats({2, 1})}},
      {"Less", {x, floats({4})}},
      {"AssignSub", {x, x}},
      {"SigmoidCrossEntropyWithLogits", {x, x}},
      {"Where", {{{4, 1, 4}, DType::Bool}, x, floats({})}},
      {"BiasAdd", {x, channel}},
      {"PReLU", {x, channel}},
      {"LayerNorm", {x, floats({2, 4}), floats({2, 4})}, {{"begin_norm_axis", Ints{2}}}},
      {"RMSNorm", {x, floats({4})}},
      {"BatchNorm", {floats({2, 2, 4, 2}), channel, channel, channel, channel}, {{"is_training", Ints{1}}}},
      {"BatchNorm", {floats({2, 2, 4, 2}), channel, channel, channel, channel}},
      {"SoftmaxCrossEntropyWithLogits", {floats({4, 4}), floats({4, 4})}},
      {"SparseSoftmaxCrossEntropyWithLogits", {floats({4, 4}), integers({4})}},
      {"TopK", {x}, {{"k", Ints{2}}}, 2},
  };
  for (const char* op : {"Softmax", "LogSoftmax", "L2Normalize", "CumSum"})
    cases.push_back({op, {x}, {{"axis", Ints{1}}}});
  for (const char* op : {"ReduceSum", "ReduceMean", "ReduceMax", "ReduceMin"})
    cases.push_back({op, {x}, {{"axis", Ints{0, 2}}}});
  for (const char* op : {"ArgMaxWithValue", "ArgMinWithValue"}) cases.push_back({op, {x}, {{"axis", Ints{1}}}, 2});
  for (const char* op : {"MaxPool", "AvgPool"})
    cases.push_back({op, {floats({2, 2, 8, 4})}, {{"kernel_size", Ints{2}}, {"strides", Ints{2}}}});
  for (const char* reduction : {"mean", "sum", "none"})
    cases.push_back({"SoftmaxCrossEntropyLoss", {x, integers({4, 2})}, {{"axis", Ints{-1}}, {"reduction", reduction}}});
  return cases;
}

std::vector<OpCase> shape_cases() {
  const Type x = floats({4, 2, 4});
  return {
      {"Gather", {floats({4, 4}), integers({4, 2})}},
      {"Gather", {floats({4}), integers({2})}},
      {"Gather", {x, integers({2})}, {{"axis", Ints{2}}}},
      {"OneHot", {integers({4})}, {{"depth", Ints{4}}}},
      {"OneHot", {integers({4})}, {{"depth", Ints{8}}, {"axis", Ints{0}}}},
      {"Reshape", {x}, {{"shape", Ints{2, -1, 2}}}},
      {"Reshape", {floats({6, 4, 2})}, {{"shape", Ints{4, 6, 2}}}},
      {"Flatten", {x}},
      {"Squeeze", {floats({4, 1, 4})}},
      {"ExpandDims", {x}, {{"axis", Ints{1}}}},
      {"Transpose", {x}, {{"perm", Ints{2, 0, 1}}}},
      {"Expand", {floats({4, 1})}, {{"shape", Ints{2, 4, 4}}}},
      {"Tile", {x}, {{"repeats", Ints{1, 2, 1}}}},
      {"StridedSlice", {x}, {{"begin", Ints{0, 1}}, {"end", Ints{4, 2}}, {"shrink_axis_mask", Ints{2}}}},
      {"Concat", {x, floats({4, 4, 4})}, {{"axis", Ints{1}}}},
      {"Concat", {x, x}},
      {"Split", {x}, {{"axis", Ints{2}}}, 2},
      {"Split", {x}, {{"split", Ints{1, 3}}}, 2},
  };
}

/// Its first operand is data that has a gradient. The others are too, or else they are weights.
Solution one_operator(const OpCase& each, int shards, bool with_weights = false) {
  Sketch sketch;
  const Strings operands = mapped(indices(length(each.inputs)), [&](int i) {
    const auto& [shape, dtype, known] = each.inputs[i];
    const std::string name = fmt::format("in{}", i);
    if (!is_float(dtype) || i >= each.learners) return sketch.input(name, shape, dtype);
    if (with_weights && i > 0) return sketch.weight(name, shape);
    return sketch.op(name, "Add", {sketch.input(name + "x", shape), sketch.weight(name + "w", shape)});
  });
  sketch.op("op", each.op, operands, each.attrs, each.results);
  return plan_for(sketch.model, fmt::format("stages=1 devices={} search=batch micro-batches=1", shards));
}

Solution with_last_strategy(const Solution& solution, const Strategy& strategy) {
  Table<NodeId, Strategy> strategies(solution.graph->nodes.size());
  strategies.back() = strategy;
  return with_strategies(solution, strategies);
}

void expect_every_strategy_trains_alike(const std::vector<OpCase>& cases) {
  constexpr int kShards = 4;
  for (const OpCase& each : cases) {
    for (int with_weights = 0; with_weights < std::min(length(each.inputs), 2); ++with_weights) {
      Dice dice(1);
      const Solution solution = one_operator(each, kShards, with_weights > 0);
      const Graph& graph = *solution.graph;
      const Exercise exercise = random_exercise(graph, 1, dice, 4);
      const Outcome expected = train_whole(graph, exercise);
      EXPECT_LT(gradient_error(graph, exercise, expected, dice), 1e-5) << each;

      const Form form = form_of(graph, graph.find_node("op"));
      const auto strategies = every_strategy(form, kShards);
      EXPECT_GT(length(strategies), 1) << each;
      for (const Strategy& strategy : strategies) {
        const std::string text = strategy_text(form.rule, form.call, strategy, kShards);
        EXPECT_EQ(disagreement(with_last_strategy(solution, strategy), exercise, expected), "") << each << text;
        EXPECT_EQ(parse_strategy(form.rule, form.call, text, kShards), strategy) << each << text;
      }
    }
  }
}

TEST(Proof, EveryStrategyOfProductsTrainsLikeTheWhole) {
  expect_every_strategy_trains_alike(product_cases());
}

TEST(Proof, EveryStrategyOfScansAndMaskedAttentionTrainsLikeTheWhole) {
  expect_every_strategy_trains_alike(mixer_cases());
}

TEST(Proof, EveryStrategyOfPointwiseOperatorsAndReductionsTrainsLikeTheWhole) {
  expect_every_strategy_trains_alike(pointwise_cases());
}

TEST(Proof, EveryStrategyOfLookupsAndViewsTrainsLikeTheWhole) {
  expect_every_strategy_trains_alike(shape_cases());
}

TEST(Proof, CatchesARuleThatSplitsTheAxisOfASoftmax) {
  const Solution solution = one_operator({"Softmax", {floats({4, 4})}}, 2);
  const Strategy across_the_axis{{{1, 2, {1, 2}}}};
  EXPECT_FALSE(is_legal(form_of(*solution.graph, solution.graph->find_node("op")).rule, across_the_axis, 2));
  EXPECT_EQ(disagreement(with_last_strategy(solution, across_the_axis)), "op differs on rank 0");
}

}  // namespace
}  // namespace stagecut::test
