#include "core/graph/layers.h"

#include <gmock/gmock.h>

#include "core/base/lists.h"
#include "core/graph/queries.h"
#include "tests/support/drafts.h"

namespace stagecut::test {
namespace {

using testing::ElementsAre;

/// As torchvision nests MobileNetV3: a stem, and blocks that each hold a list of three chains.
Model mobile_net(int blocks) {
  Sketch sketch;
  std::string x = sketch.input("x", {4, 64});
  const auto chain = [&](const std::string& path) {
    x = sketch.op(path + ".1.op", "Relu", {sketch.linear(path + ".0.op", x)});
  };
  chain("features.0");
  for (int block = 1; block <= blocks; ++block) {
    const std::string skip = x;
    for (int part = 0; part < 3; ++part) chain(fmt::format("features.{}.block.{}", block, part));
    x = sketch.op(fmt::format("features.{}.add", block), "Add", {skip, x});
  }
  return sketch.model;
}

std::string all_layers(const Graph& graph) {
  return layers_text(graph, indices(length(graph.layers)));
}

TEST(Layers, AreBlocksAndNeitherTheirPartsNorTheStem) {
  EXPECT_EQ(all_layers(*plan_for(mobile_net(4)).graph), "features.1-4");
}

TEST(Layers, ASplitThatCountsThePartsOfBlocksKeepsItsMeaning) {
  const Solution solution = plan_for(mobile_net(4), "layers=5,7");
  EXPECT_THAT(pieces_of(solution, "features.2.block.1.0.op"), ElementsAre(0));
  EXPECT_THAT(pieces_of(solution, "features.2.block.2.0.op"), ElementsAre(1));
}

TEST(Layers, ModulesThatShareOnlyANameAreNone) {
  Sketch sketch;
  const std::string first = sketch.op("conv1.op", "MatMul", {sketch.input("x", {4, 8}), sketch.weight("a", {8, 16})});
  sketch.op("conv2.op", "MatMul", {first, sketch.weight("b", {16, 32})});
  EXPECT_THAT(plan_for(sketch.model, "stages=1").graph->layers, testing::IsEmpty());
}

TEST(Layers, OfASequentialAreNamedForWhatTheyDo) {
  Sketch sketch;
  sketch.linear("1.fc.op", sketch.linear("0.fc.op", sketch.input("x", {4, 64})));
  EXPECT_EQ(all_layers(*plan_for(sketch.model, "stages=1").graph), "Linear block 0-1");
}

}  // namespace
}  // namespace stagecut::test
