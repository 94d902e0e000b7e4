#include <QApplication>
#include <QTextBrowser>

#include "core/base/lists.h"
#include "tests/ui/window_fixture.h"
#include "ui/learn/whiteboard.h"
#include "ui/widgets/controls.h"
#include "ui/window/file_commands.h"

namespace stagecut::ui {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

TEST_F(Window, PlaybackMovesTheMicroBatchesAndTheMemoryBars) {
  open_llama({{"layers", "4,4,4"}});
  for (int i = 0; i < 2; ++i) trigger("Next pass");
  EXPECT_THAT(test::words_of(draw_graph(canvas().shot())), HasSubstr("F1\n"));
  EXPECT_THAT(drawn_in("Stage bars"), HasSubstr("Memory now"));
  trigger("Stop playing");
  EXPECT_THAT(drawn_in("Stage bars"), HasSubstr("Peak memory"));
}

TEST_F(Window, AWhiteboardTimeCanBeDragged) {
  trigger("New schedule");
  auto& bars = child<QWidget>("Stage times");
  const Board& board = child<Whiteboard>("Whiteboard").board();
  const QPoint end(qRound(kBoardBarLeft + (3 * board_bar_scale(board))), qRound(TimeAxis::kTop + 8));
  const QPoint twice(qRound(kBoardBarLeft + (6 * board_bar_scale(board))), end.y());
  QTest::mousePress(&bars, Qt::LeftButton, {}, end);
  QTest::mouseMove(&bars, twice);
  QTest::mouseRelease(&bars, Qt::LeftButton, {}, twice);
  EXPECT_THAT(board.forward, ElementsAre(2, 1, 1, 1));
}

TEST_F(Window, EveryLessonRunsToItsEndWithoutTouchingTheUsersPlan) {
  open_llama({{"layers", "4,4,4"}});
  const std::unique_ptr<MainWindow> classroom(&window.open_lesson(built_in_lessons().front()));
  classroom->resize(1300, 700);
  const auto said = [&] { return classroom->findChild<QTextBrowser*>("Lesson text")->toPlainText().toStdString(); };
  for (const Lesson& lesson : built_in_lessons()) {
    ASSERT_EQ(&classroom->open_lesson(lesson), classroom.get());
    for (int step = 0; step < length(lesson.steps); ++step) {
      settle();
      EXPECT_THAT(said(), HasSubstr(fmt::format("step {} of", step + 1)));
      EXPECT_TRUE(classroom->findChild<QWidget*>("Ring")->isVisible()) << said();
      if (lesson.steps[step].task) {
        EXPECT_THAT(said(), HasSubstr("To do:"));
        classroom->findChild<QPushButton*>("Show a solution")->click();
        settle();
        EXPECT_THAT(said(), HasSubstr("Done:"));
      }
      classroom->findChild<QPushButton*>("Next")->click();
    }
  }
  EXPECT_EQ(classroom->width(), 1300);
  EXPECT_THAT(layer_counts(), ElementsAre(4, 4, 4));
}

TEST_F(Window, TheWhiteboardHasItsOwnUndoAndLeavesTheModelAlone) {
  open_llama({{"layers", "4,4,4"}});
  grab_boundary(0, 1);
  release();
  trigger("New schedule");
  EXPECT_EQ(drawn_in("Verdict"), "");
  child<QSpinBox>("Whiteboard stages").setValue(6);
  for (int i = 0; i < 2; ++i) QTest::keyClick(&window, Qt::Key_Z, Qt::ControlModifier);
  EXPECT_EQ(child<Whiteboard>("Whiteboard").board(), Board{});
  EXPECT_THAT(layer_counts(), ElementsAre(5, 3, 4));
}

TEST_F(Window, AFileOfOnesOwnEndsTheLessonThatWouldReplaceIt) {
  ASSERT_EQ(&window.open_lesson(built_in_lessons().front()), &window) << "an empty window takes the lesson itself";
  window.files().open({test::sample("mlp.graph.json")});
  settle();
  EXPECT_FALSE(child<QPushButton>("Back").isVisible());
  EXPECT_FALSE(child<QAction>("Next step").isEnabled());
}

}  // namespace
}  // namespace stagecut::ui
