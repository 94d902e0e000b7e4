#include "core/base/lists.h"
#include "core/learn/board_file.h"
#include "core/learn/figures.h"
#include "core/picture/draw_timeline.h"
#include "core/schedule/edit_order.h"
#include "core/write/svg.h"
#include "tests/support/helpers.h"
#include "tests/support/scenes.h"

namespace stagecut {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

TEST(Board, GPipeAndOneFOneBTakeTheSameTimeAndDifferentMemory) {
  const Figures figures = figures_of(Board{.schedule = "gpipe", .rival = "1f1b"});
  EXPECT_EQ(with_figures("{step} {rival_step} {held} {rival_held}", figures), "33 33 8 4");
  EXPECT_NEAR(figures.at("bubble").value, figures.at("formula").value, 1e-12);
  EXPECT_EQ(held_at(run_board({.schedule = "gpipe"}).timeline.stages[StageId{0}], 2.5).size(), 3);
}

// DeepSeek's table gives p + 1 micro-batches held, and the idle time (p / 2 - 1)(F&B + B - 3W), where F&B is at most
// F + B. No order can idle less than the p / 2 - 1 forward passes before the middle stages start.
TEST(Board, DualPipeKeepsToThePublishedBubbleAndMemory) {
  for (const int stages : {2, 4, 6, 8}) {
    const BoardRun run = run_board(
        with_options({}, {{"stages", std::to_string(stages)}, {"micro-batches", "20"}, {"schedule", "dualpipe"}}));
    EXPECT_EQ(run.hang, "");
    const int lead = (stages / 2) - 1;
    EXPECT_THAT(run.timeline.length - (20 * 3), AllOf(testing::Ge(lead), testing::Le(lead * (3 + 2 - 3))));
    EXPECT_EQ(run.most_held(), stages + 1);
  }
  EXPECT_THAT(test::error_of([] { run_board({.micro_batches = 7, .schedule = "dualpipe"}); }), HasSubstr("even"));
}

TEST(Board, NoChoiceOfChunksAndPlacementHangsOrLosesWork) {
  for (const std::string& schedule : board_schedules()) {
    for (const std::string chunks : {"1", "2", "3"}) {
      for (const std::string placement : {"loop", "v"}) {
        const Board board = with_options({}, {{"stages", "2"},
                                              {"micro-batches", "2"},
                                              {"schedule", schedule},
                                              {"chunks", chunks},
                                              {"placement", placement}});
        SCOPED_TRACE(board_text(board));
        const BoardRun run = run_board(board);
        EXPECT_EQ(run.hang, "");
        EXPECT_NEAR(run.timeline.busy(), 2 * 2 * 3, 1e-9);
        EXPECT_EQ(run.schedule.stage_of_piece == zigzag_placement(2, board.chunks),
                  !board.is_two_way() && (placement == "v" || chunks == "1"));
        EXPECT_EQ(parse_board(board_text(board)), board);
      }
    }
  }
}

TEST(Board, AnEditedOrderSurvivesItsFile) {
  for (const std::string schedule : {"zb-v", "dualpipe", "gpipe"}) {
    Board board = with_options({}, {{"schedule", schedule}, {"forward", "1,2,0.5,1"}});
    board.order = with_pass_moved(with_all_split(run_board(board).schedule, true), {StageId{1}, 3}, 2);
    EXPECT_EQ(parse_board(board_text(board)), board) << schedule;
  }
}

TEST(Board, PyTorchsCsvOpensAndExports) {
  const test::Scratch scratch;
  const std::string csv = "0F0,0F1,0B0,0B1\r\n1F0,1I0,1F1,1I1,1W0,1W1\r\n";
  EXPECT_EQ(board_csv(read_board(scratch.write("order.csv", csv))), csv);
  EXPECT_THAT(test::error_of([&] { read_board(scratch.write("bad.csv", "0F0,0B0,0F1")); }),
              AllOf(HasSubstr("bad.csv"), HasSubstr("lacks 0B1")));
  EXPECT_THAT(test::error_of([] { board_csv({.schedule = "dualpipe"}); }), HasSubstr("both ways"));
}

TEST(Board, AnOrderThatHangsKeepsEveryPassInView) {
  const BoardRun run = run_board(with_options({}, {{"order", "0F0,0B0,0F1,0B1\n1F0,1F1,1B0,1B1"}}));
  EXPECT_THAT(run.hang, HasSubstr("0B0 on stage 0 waits for 1B0"));
  for (const StageTimeline& row : run.timeline.stages) EXPECT_EQ(row.blocks.size(), 4);
}

TEST(Board, SplittingAndJoiningUndoEachOther) {
  const Schedule whole = run_board({}).schedule;
  const Schedule split = with_split_toggled(whole, PieceId{2}, 5);
  EXPECT_EQ(place_of(split, {PieceId{2}, Pass::InputGrad, 5}), place_of(whole, {PieceId{2}, Pass::Backward, 5}));
  EXPECT_EQ(with_split_toggled(split, PieceId{2}, 5), whole);
  EXPECT_EQ(with_all_split(with_all_split(split, true), false), whole);
}

TEST(Slides, AComparisonHasNamesStepsAndMemory) {
  const Board board{.schedule = "gpipe", .rival = "1f1b"};
  EXPECT_THAT(test::words_of(draw_slide(slide_of(board, run_with_rival(board), {}), kLightPalette)),
              AllOf(HasSubstr("gpipe\nstep 33, bubble 27%, at most 8 micro-batches held"),
                    HasSubstr("1f1b\nstep 33, bubble 27%, at most 4 micro-batches held"),
                    HasSubstr("Peak memory\n4\n3\n2\n1\n")));
}

TEST(Slides, TheMachineShowsWhatEachDeviceHoldsAndRuns) {
  const BoardRun run = run_board(with_options({}, {{"stages", "2"}, {"schedule", "zb-v"}}));
  const auto words = [&](std::optional<double> moment) {
    return test::words_of(draw_devices(run.devices, run.timeline, {600, 200}, kLightPalette, moment));
  };
  EXPECT_THAT(words(std::nullopt),
              testing::ContainsRegex("Layer 0\n[0-9\n]*Layer 3\n[0-9\n]*Layer 1\n[0-9\n]*Layer 2\n"));
  EXPECT_THAT(words(0.7), HasSubstr("Layer 0: F1\n0\n1\nLayer 3\nLayer 1: F0\n0\nLayer 2\n"));
}

TEST(Slides, AFilmKeepsWhatStaysOnceAndHasNoScript) {
  const auto frame = [](int number) {
    Drawing drawing{.size = {100, 100}};
    drawing.text({}, "<still>", {});
    drawing.text({}, number < 3 ? "early" : "late", {});
    drawing.text({}, "in front", {});
    return drawing;
  };
  const std::string svg = to_animated_svg(4, frame, 2, "film", kLightPalette.paper);
  EXPECT_EQ(svg.find("&lt;still&gt;"), svg.rfind("&lt;still&gt;"));
  EXPECT_THAT(svg,
              testing::ContainsRegex("<g display=\"none\"><animate[^>]*keyTimes=\"0;0;0.75\"[^>]*><text[^>]*>early"));
  EXPECT_THAT(svg, testing::ContainsRegex("<g><animate[^>]*keyTimes=\"0;0.75;1\"[^>]*><text[^>]*>late"));
  EXPECT_LT(svg.find("late<"), svg.find("in front"));
  EXPECT_THAT(svg, Not(HasSubstr("script")));
}

TEST(Slides, EachColouringHasItsColoursInTheLegend) {
  const Timeline timeline = run_board({.micro_batches = 4, .schedule = "zb-h1"}).timeline;
  const TimeAxis axis{{1000, timeline_height(4)}, 0, timeline.length, false};
  for (const Colouring colouring : {Colouring::Stage, Colouring::Pass, Colouring::MicroBatch}) {
    std::vector<Color> in_legend;
    std::vector<Color> in_rows;
    for (const Mark& mark : draw_timeline(timeline, axis, kLightPalette, {colouring}).marks) {
      if (mark.kind == MarkKind::Box && mark.rect.width > 2 && mark.rect.height > 4)
        intern(mark.rect.y > axis.plot().bottom() ? in_legend : in_rows, mark.fill);
    }
    EXPECT_EQ(in_rows.size(), colouring == Colouring::Pass ? 3 + 1 : (3 * 4) + 1) << "with the bubbles' colour";
    EXPECT_THAT(in_legend, testing::UnorderedElementsAreArray(in_rows));
  }
}

}  // namespace
}  // namespace stagecut
