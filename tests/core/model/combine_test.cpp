#include "core/base/lists.h"
#include "core/ops/registry.h"
#include "core/rewrite/bind.h"
#include "tests/support/drafts.h"
#include "tests/support/helpers.h"

namespace stagecut::test {
namespace {

using testing::ElementsAre;

Sketch siblings() {
  Sketch sketch;
  sketch.input("x", {8, 8});
  for (const auto& [name, width] : {std::pair{"q", 8}, {"k", 2}, {"v", 2}})
    sketch.op(name, "MatMul", {"x", sketch.weight(std::string("w") + name, {8, width})});
  return sketch;
}

Ints product_widths(const Model& model, const std::string& options = "") {
  const Graph graph = *plan_for(model, "combine " + options).graph;
  Ints widths;
  for (const Node& node : graph.nodes) {
    if (node.op == "MatMul") widths.push_back(graph[node.outputs[0]].type.shape[1]);
  }
  std::ranges::sort(widths);
  return widths;
}

TEST(Combine, MergesUnequalWidthsAndKeepsTheWork) {
  EXPECT_THAT(product_widths(siblings().model), ElementsAre(12));
  EXPECT_EQ(matmul_flops(*plan_for(siblings().model, "combine").graph),
            matmul_flops(*plan_for(siblings().model).graph));
}

TEST(Combine, MergesSiblingsBehindEqualElementwiseOperators) {
  Sketch sketch;
  sketch.input("x", {8, 8});
  for (const auto& [name, op] : {std::pair<std::string, std::string>{"a", "Relu"}, {"b", "Relu"}, {"c", "Tanh"}})
    sketch.op(name, "MatMul", {sketch.op(name + "_in", op, {"x"}), sketch.weight("w" + name, {8, 4})});
  EXPECT_THAT(product_widths(sketch.model), ElementsAre(4, 8));
  EXPECT_EQ(std::ranges::count(plan_for(sketch.model, "combine").graph->nodes, "Relu", &Node::op), 1);
}

TEST(Combine, LeavesGroupsOfFewerBranchesThanItIsTold) {
  for (const auto& [least, products] : {std::pair{3, 1}, {4, 3}}) {
    const Graph graph = bind_model(siblings().model, {.combine = true, .combine_least = least});
    EXPECT_EQ(std::ranges::count(graph.nodes, "MatMul", &Node::op), products);
  }
}

TEST(Combine, NeverCrossesALabelOrAPin) {
  Sketch labelled = siblings();
  labelled.notes().label = 1;
  EXPECT_THAT(product_widths(labelled.model), ElementsAre(2, 10));
  EXPECT_THAT(product_widths(siblings().model, "assign=q=0"), ElementsAre(4, 8));
  EXPECT_THAT(product_widths(siblings().model, "pin=k=((1,1),(1,1))"), ElementsAre(2, 10));
}

TEST(Combine, LeavesABranchThatDependsOnAnother) {
  Sketch sketch = siblings();
  sketch.op("dependent", "MatMul", {"x", "q"});
  EXPECT_THAT(product_widths(sketch.model), ElementsAre(8, 12));
}

TEST(Combine, StopsAtANodeWithASecondReaderAndAtASoftmax) {
  for (const std::string op : {"Relu", "Softmax"}) {
    Sketch sketch = siblings();
    for (const std::string name : {"q", "k", "v"}) sketch.op(name + "2", op, {name});
    if (op == "Relu") sketch.op("second", "Tanh", {"k"});
    const Graph graph = *plan_for(sketch.model, "combine").graph;
    EXPECT_EQ(std::ranges::count(graph.nodes, op, &Node::op), 3);
  }
}

}  // namespace
}  // namespace stagecut::test
