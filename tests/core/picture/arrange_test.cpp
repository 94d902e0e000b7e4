#include "core/picture/scene/arrange.h"

#include "core/base/lists.h"
#include "core/picture/scene/child_process.h"
#include "core/picture/text_width.h"
#include "tests/support/helpers.h"

namespace stagecut {
namespace {

using namespace std::chrono_literals;

Sketch diamond() {
  return {{{100, 40}, {60, 40}, {200, 90}, {100, 40}}, {{0, 1}, {0, 2}, {0, 3}, {1, 3}, {2, 3}}};
}

void expect_sound(const Sketch& sketch, const Arranged& placed) {
  const auto rect = [&](int i) {
    return Rect{placed.corners[i].x, placed.corners[i].y, sketch.sizes[i].width, sketch.sizes[i].height};
  };
  for (int i = 0; i < length(sketch.sizes); ++i) {
    for (int j = 0; j < i; ++j) EXPECT_FALSE(rect(i).meets(rect(j)));
  }
  for (int i = 0; i < length(sketch.arrows); ++i) {
    const auto [from, to] = sketch.arrows[i];
    EXPECT_LT(rect(from).bottom(), rect(to).y);
    EXPECT_TRUE(rect(from).grown(2).contains(placed.curves[i].front()));
    EXPECT_TRUE(rect(to).grown(2).contains(placed.curves[i].back()));
  }
}

TEST(Arrange, GraphvizPlacesSeveralSketchesInOneRun) {
  const Sketch first = diamond();
  const Sketch second{{{50, 20}, {50, 20}, {50, 20}}, {{0, 2}, {1, 2}}};
  const auto placed = arrange_with_graphviz(std::array{&first, &second}, "dot", 60s, {});
  ASSERT_EQ(placed.size(), 2);
  expect_sound(first, placed[0]);
  expect_sound(second, placed[1]);
}

TEST(Arrange, RowsStandInWhenGraphvizIsMissingOrTalksNonsense) {
  for (const char* program : {"no-such-program", "false", "echo"}) {
    const auto placed = Arranger(program).arrange(std::array{diamond()});
    expect_sound(diamond(), *placed.front());
    EXPECT_EQ(placed.front()->corners, arrange_in_rows(diamond()).corners);
    EXPECT_TRUE(placed.front()->makeshift);
  }
}

TEST(Arrange, RowsStandInWhenGraphvizCrashesOrHangs) {
  const test::Scratch scratch;
  for (const char* body : {"kill -SEGV $$", "exec sleep 1000", "exec sleep 1000 >&- <&-"}) {
    const Path program = scratch.write("dot", fmt::format("#!/bin/sh\n{}\n", body));
    std::filesystem::permissions(program, std::filesystem::perms::owner_all);
    const auto placed = Arranger(program.string(), 50ms).arrange(std::array{diamond()});
    expect_sound(diamond(), *placed.front());
    EXPECT_TRUE(placed.front()->makeshift) << body;
  }
}

TEST(Arrange, EqualSketchesArePlacedOnce) {
  Arranger arranger;
  const auto placed = arranger.arrange(std::array{diamond(), diamond()});
  EXPECT_EQ(placed[0], placed[1]);
  EXPECT_EQ(arranger.arrange(std::array{diamond()})[0], placed[0]);
}

TEST(ChildProcess, PassesMoreThanABufferBothWays) {
  const std::string text(3'000'000, 'x');
  EXPECT_TRUE(run_filter({"cat"}, text, 60s) == text);
}

TEST(ChildProcess, IsKilledWhenItTakesTooLongOrIsCancelled) {
  EXPECT_EQ(run_filter({"sleep", "1000"}, "", 30ms), std::nullopt);
  const std::stop_source stop;
  stop.request_stop();
  EXPECT_THROW(run_filter({"sleep", "1000"}, "", 1000s, {stop.get_token()}), Cancelled);
}

TEST(TextWidth, ElidesAndWrapsWithinTheWidthAtWholeCharacters) {
  EXPECT_DOUBLE_EQ(text_width("Hi", {1000}), 722 + 222);
  EXPECT_EQ(elided("層層層層", {10}, 31), "層層…");
  EXPECT_EQ(elided_left("model.layers.7", {10}, 50), "….layers.7");
  EXPECT_EQ(elided("fits", {10}, 100), "fits");
  EXPECT_THAT(wrapped("00 00 0000000", {10}, 31), testing::ElementsAre("00 00", "00000", "00"));
  EXPECT_THAT(wrapped("00 00 0000000", {10}, 31, 2), testing::ElementsAre("00 00", "000…"));
  EXPECT_THAT(wrapped("needs 13.0 GiB.", {10}, 55), testing::ElementsAre("needs", "13.0 GiB."));
}

}  // namespace
}  // namespace stagecut
