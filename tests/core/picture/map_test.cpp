#include "core/base/lists.h"
#include "core/graph/queries.h"
#include "core/picture/draw_map.h"
#include "core/picture/holdings.h"
#include "core/picture/scene/captions.h"
#include "core/picture/scene/drag_stops.h"
#include "tests/support/drafts.h"
#include "tests/support/helpers.h"
#include "tests/support/scenes.h"

namespace stagecut {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

/// What the map has in a window of 1366 x 768.
constexpr Size kLaptopRoom{750, 405};

StageMap map_of(const Solution& solution, MapMeasure measure = MapMeasure::Time) {
  return make_stage_map(solution, std::make_shared<const Outline>(make_outline(*solution.graph)),
                        {kLaptopRoom, measure});
}

Strings contents_of(const Solution& solution) {
  const Outline outline = make_outline(*solution.graph);
  return mapped(solution.plan.setup.piece_ids(),
                [&](PieceId piece) { return piece_contents(solution, outline, piece); });
}

TEST(Map, EveryLayerOf128PiecesIsNumberedOnALaptopAndNoCellsOverlap) {
  for (const auto& [stages, chunks] : {std::pair{"16", "8"}, {"64", "2"}, {"128", "1"}}) {
    const Solution solution = test::solve_text(
        test::llama_config(128), {{"stages", stages}, {"chunks", chunks}, {"micro-batches", stages}, {"cut", "even"}});
    const StageMap map = map_of(solution);
    EXPECT_LE(map.size.height, stages == std::string("128") ? 2 * kLaptopRoom.height : kLaptopRoom.height) << stages;
    const std::string words = test::words_of(draw_map({map, solution, kLightPalette}));
    for (int layer = 0; layer < 128; ++layer) EXPECT_THAT(words, HasSubstr(std::to_string(layer) + "\n"));
    for (const MapPiece& piece : map.pieces) {
      for (const MapCell& cell : piece.cells) {
        EXPECT_EQ(map.cell_at(cell.rect.centre()), &cell);
        EXPECT_EQ(map.stage_at(cell.rect.centre()), solution.plan.setup.stage_of(cell.piece));
      }
    }
  }
}

TEST(Map, APiecesCellsAddUpToItsTimeAndARecomputedLayerIsWider) {
  const Solution solution = test::solve_text(test::llama_config(8), {{"layers", "4,4"}, {"recompute-layers", "1"}});
  const StageMap map = map_of(solution);
  for (const PieceId piece : map.pieces.ids()) {
    double sum_s = 0;
    for (const MapCell& cell : map.pieces[piece].cells) sum_s += cell.value;
    const PieceFigures& figures = solution.analysis->pieces[piece];
    EXPECT_NEAR(sum_s, figures.forward_s + figures.backward_s, 1e-12);
  }
  const std::vector<MapCell>& cells = map.pieces[PieceId{1}].cells;
  EXPECT_GT(cells[0].rect.width, 1.15 * cells[1].rect.width);
}

TEST(Map, ACheapTowerDoesNotMakeItsStageLookTheSlowest) {
  const Solution solution = test::plan_for_sample("qwen2_5_vl_7b", "stages=4 cut=even freeze=model.visual");
  const StageMap map = map_of(solution);
  ASSERT_EQ(solution.analysis->slowest_stage, StageId{3});
  EXPECT_GT(map.pieces[PieceId{3}].rect.width, map.pieces[PieceId{0}].rect.width);
}

TEST(Map, HoldingsAddUpToTheLedger) {
  for (const auto& [model, options] : {std::pair{"gpt2", "stages=2 chunks=3 devices=8 replicas=2 zero=1"},
                                       {"gpt2", "stages=3 recompute=full"},
                                       {"t5_small.onnx", "stages=5 granularity=op"},
                                       {"unet.graph.json", "stages=4 schedule=gpipe"}}) {
    const Solution solution = test::plan_for_sample(model, options);
    for (const StageId stage : solution.plan.setup.stage_ids()) {
      double bytes = 0;
      for (const Holding& holding : holdings_of(solution, stage)) bytes += holding.bytes;
      const Memory& memory = solution.analysis->stages[stage].memory;
      const double expected = memory.weights + memory.gradients + memory.optimizer + memory.activations;
      EXPECT_NEAR(bytes, expected, 1e-3 * expected) << options << ", stage " << stage.index;
    }
  }
}

TEST(Map, NamesTheKindsOfLayerAndOpensATower) {
  const Tiling hybrid = make_outline(*test::plan_for_sample("nemotron_h_8b", "cut=even").graph).tiling;
  EXPECT_THAT(hybrid.kinds, testing::UnorderedElementsAre("state space", "MLP", "attention"));
  const Solution vision = test::plan_for_sample("qwen2_5_vl_7b", "layers=14,14");
  EXPECT_THAT(contents_of(vision), ElementsAre("patch_embed, visual.blocks.0-31, merger, embed_tokens, layers.0-13",
                                               "layers.14-27, lm_head, loss"));
}

TEST(Map, EveryStopIsALegalCutAndOnlyATrainerThatRunsEmptyPiecesGetsOne) {
  for (const bool megatron : {false, true}) {
    const Solution solution =
        test::solve_text(test::llama_config(8), {{"layers", "2,2,2,2"}, {"trainer", megatron ? "megatron" : "none"}});
    const DragStops stops(map_of(solution), solution, 1);
    std::vector<int> counts;
    for (int stop = 0; stop < stops.count(); ++stop) {
      const Solution moved = stops.moved(solution, stop);
      EXPECT_THAT(moved.analysis->problems, Not(Contains(testing::Field(&Problem::code, Code::BackwardEdge))));
      EXPECT_EQ(stops.nearest(stops.position(stop)), stop);
      counts.push_back(length(moved.analysis->pieces[PieceId{1}].layers));
    }
    EXPECT_EQ(counts, megatron ? indices(5) : (std::vector{1, 2, 3}));
  }
}

TEST(Map, MarksWhatMovedAndWhatIsCutThrough) {
  const auto plan = [](const char* layers) { return test::solve_text(test::llama_config(6), {{"layers", layers}}); };
  const Solution before = plan("2,4");
  const Solution after = plan("3,3");
  const StageMap map = map_of(after);
  const MapShot shot{map, after, kLightPalette, &before};
  EXPECT_THAT(cell_tip(shot, map.pieces[PieceId{0}].cells.back()),
              AllOf(HasSubstr("layers.2"), HasSubstr("moved from stage 1")));
  EXPECT_THAT(cell_tip(shot, map.pieces[PieceId{1}].cells.front()), Not(HasSubstr("moved")));
  EXPECT_THAT(test::words_of(draw_map(shot)), AllOf(HasSubstr("moved"), Not(HasSubstr("cut through"))));

  const Solution inside = test::solve_text(test::llama_config(2), {{"stages", "4"}, {"granularity", "op"}});
  EXPECT_THAT(test::words_of(draw_map({map_of(inside), inside, kLightPalette})), HasSubstr("cut through"));
}

TEST(Scene, GlueIsSmallAndWorkIsWide) {
  const Solution solution = test::solve_text(test::llama_config(4, 128'000), {{"stages", "1"}});
  const Scene scene = test::scene_of(solution, false);
  const auto rect_of = [&](const char* name) {
    return scene[scene.leaves[match_nodes(*solution.graph, name).back()]].rect;
  };
  EXPECT_LT(2 * rect_of("model.norm").height, rect_of("model.layers.0").height);
  EXPECT_GT(rect_of("lm_head").width, rect_of("model.layers.0").width);
  EXPECT_GT(rect_of("model.layers.0").width, rect_of("model.norm").width);
}

}  // namespace
}  // namespace stagecut
