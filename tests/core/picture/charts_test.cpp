#include "core/picture/draw_slices.h"
#include "core/picture/draw_timeline.h"
#include "core/picture/timeline_blocks.h"
#include "core/solve/open.h"
#include "core/write/report.h"
#include "core/write/svg.h"
#include "tests/support/helpers.h"
#include "tests/support/scenes.h"

namespace stagecut {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

TEST(DrawTimeline, PointingAtABlockSaysWhatItWaitedFor) {
  const Timeline timeline = run_board({.micro_batches = 2, .schedule = "gpipe"}).timeline;
  const TimeAxis axis{{800, timeline_height(4)}, 0, timeline.length, false};
  const BlockRef block = block_at(timeline, axis, {axis.x_of(2.5), axis.plot().y + (axis.plot().height * 0.6)});
  EXPECT_EQ(block_tip(timeline, axis, block),
            "2F0: forward of micro-batch 0 on stage 2\n2 to 3 (1)\nWaited 2 for 1F0 on stage 1");
  EXPECT_FALSE(block_at(timeline, axis, {axis.x_of(0.5), axis.plot().bottom() - 1}));
}

TEST(DrawTimeline, BlocksTooNarrowToSeeAreMerged) {
  Board board{.micro_batches = 512};
  set_board_option(board, "stages", "64");
  const Timeline timeline = run_board(board).timeline;
  EXPECT_LT(draw_timeline(timeline, {{1200, 400}, 0, timeline.length}, kLightPalette).marks.size(), 65'536 / 4);
}

TEST(DrawSlices, LabelsEachSliceWithItsRanks) {
  const Type type{{4, 8, 16}};
  const Layout layout = layout_from_map(type.shape, {2, 2, 2}, {{2}, {-1}, {1}});
  EXPECT_EQ(test::words_of(draw_slices(type, layout, 8, RankId{8}, 400, kLightPalette)),
            "8-9\n10-11\n12-13\n14-15\n[2,8,8] each: dim 0 in 2; dim 2 in 2\n");
}

TEST(Svg, AVeryTallOneAsksRasterisersForASizeThatTheyCanMake) {
  EXPECT_THAT(to_svg({.size = {1000, 64'000}}, "", {}),
              HasSubstr(R"(width="500" height="32000" viewBox="0 0 1000 64000")"));
}

TEST(Svg, TextStaysText) {
  Drawing drawing{.size = {100, 20}};
  drawing.text({0, 10}, "<script>&\x01\xFF", {});
  drawing.box({0, 0, 1, 1}, {}).text = "</title>";
  EXPECT_THAT(to_svg(drawing, "a<b", {}, "]]></metadata>"),
              AllOf(HasSubstr("&lt;script&gt;&amp;\uFFFD\uFFFD<"), HasSubstr("<title>&lt;/title&gt;"),
                    HasSubstr("a&lt;b"), HasSubstr("]]&gt;&lt;/metadata&gt;")));
}

}  // namespace
}  // namespace stagecut
