#include "core/base/lists.h"
#include "core/graph/queries.h"
#include "core/picture/draw_graph.h"
#include "core/picture/scene/captions.h"
#include "core/picture/scene/drag_stops.h"
#include "core/picture/scene/find.h"
#include "tests/support/helpers.h"
#include "tests/support/scenes.h"

namespace stagecut {
namespace {

using test::scene_of;
using test::solve_text;
using testing::ElementsAre;
using testing::HasSubstr;

Strings titles_in(const Solution& solution, const Scene& scene, int piece) {
  Strings titles;
  for (int i = 0; i < scene.band(PieceId{piece}).children; ++i) {
    const BoxId id = scene.band(PieceId{piece}).child(i);
    if (scene[id].kind != BoxKind::Port) titles.push_back(box_title(solution, scene, id));
  }
  return titles;
}

int routes_of_kind(const Scene& scene, RouteKind kind) {
  return static_cast<int>(std::ranges::count(scene.routes, kind, &Route::kind));
}

TEST(Scene, ALargeModelOpensWithRunsOfLayersBetweenItsEmbeddingAndHead) {
  const Solution solution = solve_text(test::llama_config(12), {{"layers", "5,7"}});
  const Scene scene = scene_of(solution, false);
  EXPECT_THAT(titles_in(solution, scene, 0), ElementsAre("model.embed_tokens", "layers.0-4"));
  EXPECT_THAT(titles_in(solution, scene, 1), ElementsAre("layers.5-11", "model.norm", "lm_head", "loss"));
  EXPECT_EQ(routes_of_kind(scene, RouteKind::Direct), 1);
}

TEST(Scene, ALayerThatSpansTwoPiecesHasABoxInEach) {
  const Solution solution =
      solve_text(test::block_chain(30, 10, true), {{"assign", "block.0=0"}, {"assign", "block.1.back=1"}});
  const Scene scene = scene_of(solution, false);
  EXPECT_THAT(titles_in(solution, scene, 0), ElementsAre("block.0", "block.1"));
  EXPECT_THAT(titles_in(solution, scene, 1), ElementsAre("block.1", "block.2"));
  EXPECT_EQ(box_detail(solution, scene, scene.band(PieceId{1}).child(0)), "5 of its 10 operators");
}

TEST(Scene, AGraphWithoutScopesFoldsByItsPeriod) {
  const Solution solution = solve_text(test::block_chain(2200, 11, false), {{"stages", "1"}});
  const Scene scene = scene_of(solution, false);
  EXPECT_LE(scene.band(PieceId{0}).children, 4);
  EXPECT_GE(std::ranges::max(scene.boxes, {}, &Box::repeats).repeats, 198);
}

TEST(Scene, NoLevelOfAGraphWithoutStructureIsWide) {
  const Solution solution = solve_text(test::tangled_graph(1, 4000), {{"stages", "1"}});
  for (const Group& group : make_outline(*solution.graph).groups) {
    if (group.parent) {
      EXPECT_LE(group.children, 64);
    }
  }
}

TEST(Scene, SkipsBackwardEdgesAndTiedWeightsHaveTheirOwnRails) {
  const std::string chain = test::block_chain(4, 4, false);
  EXPECT_EQ(routes_of_kind(scene_of(solve_text(test::block_chain(8, 4, false),
                                               {{"assign", "n1=0"}, {"assign", "n5=1"}, {"assign", "n7=2"}}),
                                    true),
                           RouteKind::Skip),
            1);
  EXPECT_EQ(
      routes_of_kind(scene_of(solve_text(chain, {{"assign", "n1=1"}, {"assign", "n2=0"}}), true), RouteKind::Backward),
      1);
  EXPECT_EQ(routes_of_kind(scene_of(solve_text(R"({"model_type": "gpt2", "n_layer": 4})", {{"stages", "2"}}), false),
                           RouteKind::Weight),
            1);
}

void expect_well_formed(const Solution& solution, const Scene& scene) {
  for (const NodeId node : solution.graph->nodes.ids()) {
    EXPECT_TRUE(contains(scene.nodes_of(scene.leaves[node]), node));
    EXPECT_EQ(scene.band_at(scene[scene.leaves[node]].rect.centre().y), solution.analysis->placement.home(node));
    EXPECT_EQ(scene.box_at(scene[scene.leaves[node]].rect.centre()), scene.leaves[node]);
    solution.graph->for_producers(node, [&](NodeId producer) {
      if (scene.leaves[producer] == scene.leaves[node]) return;
      EXPECT_LT(scene[scene.leaves[producer]].rect.bottom(), scene[scene.leaves[node]].rect.y);
    });
  }
  for (const Box& box : scene.boxes) {
    if (!box.parent) continue;
    EXPECT_TRUE(scene[box.parent].rect.grown(1).contains(box.rect.corner()));
    EXPECT_TRUE(scene[box.parent].rect.grown(1).contains({box.rect.right(), box.rect.bottom()}));
  }
}

double height_of(const Scene& scene, NodeId node) {
  const BoxId box = scene.leaves[node];
  int repeat = 0;
  while (scene[box].kind == BoxKind::Run && !contains(scene.nodes_of(box, repeat), node)) ++repeat;
  return scene.slat(box, repeat).centre().y;
}

TEST(Scene, OnRandomGraphsDataFlowsDownAndEveryStopIsALegalCut) {
  for (unsigned seed = 0; seed < 24; ++seed) {
    SCOPED_TRACE(seed);
    const Solution solution =
        solve_text(test::tangled_graph(seed, 24), {{"stages", "3"}, {"granularity", "op"}, {"cut", "even"}});
    const Scene scene = scene_of(solution, seed % 2 == 0, seed < 4 ? "dot" : "false");
    expect_well_formed(solution, scene);
    const DragStops stops(scene, static_cast<int>(seed / 2 % 2));
    for (int stop = 0; stop < stops.count(); ++stop) {
      const Solution moved = stops.moved(solution, stop);
      EXPECT_FALSE(has_errors(moved.analysis->problems));
      EXPECT_EQ(stops.nearest(stops.position(stop)), stop);
      for (const NodeId node : scene.nodes) {
        EXPECT_EQ(moved.analysis->placement.home(node).index <= stops.boundary(),
                  height_of(scene, node) < stops.position(stop));
      }
    }
  }
}

TEST(DragStops, AFoldedRunHasANotchForEachLayer) {
  const Solution solution = solve_text(test::llama_config(12), {{"layers", "4,4,4"}});
  const DragStops stops(scene_of(solution, false), 0);
  const Solution moved = stops.moved(solution, stops.origin() + 3);
  EXPECT_EQ(piece_contents(moved, make_outline(*moved.graph), PieceId{0}), "embed_tokens, layers.0-6");
  EXPECT_EQ(stops.origin() + 3, stops.count() - 1) << "the next stage keeps a layer";
  EXPECT_THAT(moved.plan.cut.locked, ElementsAre(0));
}

TEST(DragStops, MendingABackwardEdgeLocksOnlyTheDraggedBoundary) {
  const Solution solution = solve_text(
      test::block_chain(5, 9, false), {{"assign", "n1=0"}, {"assign", "n2=1"}, {"assign", "n4=0"}, {"assign", "n5=2"}});
  const DragStops stops(scene_of(solution, true), 1);
  EXPECT_THAT(stops.moved(solution, stops.origin() - 1).plan.cut.locked, ElementsAre(1));
}

TEST(DrawGraph, ACollectiveIsBadgedWhereItsResultLeavesAnOpenModule) {
  const Solution solution =
      solve_text(test::llama_config(1), {{"stages", "1"}, {"devices", "2"}, {"search", "megatron"}});
  const Scene scene = scene_of(solution, true);
  Emphasis emphasis = emphasis_of(scene, solution);
  emphasis.heat = heat_of(scene, *solution.costs, Heat::Communication);
  const std::string words = test::words_of(draw_whole_graph(scene, solution, emphasis, kLightPalette, 1200));
  EXPECT_GE(std::ranges::count(split(words, '\n'), "AllReduce"), 3) << "the embedding's, the attention's and the MLP's";
  EXPECT_THAT(words, HasSubstr("Collectives per micro-batch\n0\n" + emphasis.heat.text(emphasis.heat.most)));
}

TEST(DrawGraph, AFrameCostsWhatIsInViewAtAnyScale) {
  const Solution solution = solve_text(test::block_chain(20'000, 20, true), {{"cut", "even"}});
  const Scene scene = scene_of(solution, true);
  const Emphasis emphasis;
  for (const double scale : {2.0, 0.5, 0.13, 0.02, 0.0005}) {
    const Camera camera{scale, {500, 400 - (scene.bounds.centre().y * scale)}};
    const Drawing drawing = draw_graph({scene, solution, emphasis, kLightPalette, camera, {1000, 800}, {}, -1, true});
    EXPECT_GT(drawing.marks.size(), 15) << scale;
    EXPECT_LT(drawing.marks.size(), 1500) << scale;
  }
}

TEST(DrawGraph, ShardedOperatorsShowStrategiesSlicesAndRedistributions) {
  const Solution solution = solve_text(
      R"({"inputs": [{"name": "x", "shape": [64, 32]}], "parameters": [{"name": "w", "shape": [32, 32]}], "nodes": [
      {"name": "a", "op": "MatMul", "inputs": ["x", "w"], "strategy": [[4, 1], [1, 1]]}, {"name": "b", "op": "Relu", "inputs": ["a"], "strategy": [[1, 1]]}]})",
      {{"stages", "1"}, {"devices", "4"}});
  const Scene scene = scene_of(solution, true);
  EXPECT_THAT(test::words_of(draw_whole_graph(scene, solution, emphasis_of(scene, solution), kLightPalette, 900)),
              testing::AllOf(HasSubstr("((4,1),(1,1))"), HasSubstr("slice [16,32]"), HasSubstr("AllGather"),
                             HasSubstr("pinned")));
}

TEST(Find, MatchesNamesOperatorsShapesAndStages) {
  const Solution solution = solve_text(test::llama_config(4, 4000), {{"layers", "1,3"}, {"dim", "sequence=128"}});
  const auto found = [&](std::string_view query) {
    return mapped(find_nodes(solution, query), [&](NodeId node) { return display_name(*solution.graph, node); });
  };
  EXPECT_EQ(found("UP_PROJ").size(), 4);
  EXPECT_THAT(found("up_proj stage:0"), ElementsAre("model.layers.0.mlp.up_proj"));
  EXPECT_THAT(found("layers.2*down op:matmul"), ElementsAre("model.layers.2.mlp.down_proj"));
  EXPECT_THAT(found("128, 4000]"), testing::Contains("lm_head"));
  EXPECT_EQ(found("stage 0"), found("stage:0"));
  EXPECT_THAT(found("nothing-like-this"), testing::IsEmpty());
}

TEST(Scene, AnAllGatherThatReadersShareIsDrawnOnce) {
  const Solution solution =
      test::solve_text(test::llama_config(1), {{"stages", "1"}, {"devices", "2"}, {"sequence-parallel", "true"}});
  const Scene scene = test::scene_of(solution, true);
  const std::string words =
      test::words_of(draw_whole_graph(scene, solution, emphasis_of(scene, solution), kLightPalette, 4000));
  const auto drawn =
      std::ranges::count_if(split(words, '\n'), [](std::string_view line) { return line.starts_with("AllGather"); });
  EXPECT_EQ(drawn, 3);  // for the attention, the MLP and the head
}

}  // namespace
}  // namespace stagecut
