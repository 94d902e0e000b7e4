#include <QApplication>
#include <QMenu>
#include <QMessageBox>
#include <QScrollBar>
#include <QTimer>
#include <QToolButton>

#include "core/base/lists.h"
#include "core/learn/board_file.h"
#include "core/learn/draw_board.h"
#include "core/picture/timeline_blocks.h"
#include "core/solve/open.h"
#include "core/solve/save.h"
#include "tests/ui/window_fixture.h"
#include "ui/learn/whiteboard.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/paint.h"
#include "ui/widgets/theme.h"

namespace stagecut::ui {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

/// Passes are dragged by their place on the screen.
class Passes : public Window {
 protected:
  Whiteboard& whiteboard() { return child<Whiteboard>("Whiteboard"); }
  bool on_board() { return whiteboard().isVisible(); }
  TimelineView& view() { return child<TimelineView>(on_board() ? "Schedule timeline" : "Timeline"); }
  Timeline timeline() { return on_board() ? run_board(whiteboard().board()).timeline : solution().analysis->timeline; }

  void start_board(const OptionValues& options) {
    trigger("New schedule");
    whiteboard().start(with_options({}, options));
    settle();
  }

  Rect rect_of(int piece, Pass pass, int micro_batch) {
    return block_rect(timeline(), view().axis(), find_block(timeline(), {PieceId{piece}, pass, micro_batch}));
  }

  QPoint pixel(Point point) { return to_qt(point * magnification_of(view())).toPoint(); }

  /// Carries a backward pass to just before a forward pass, without letting go.
  void carry(int piece, int backward, int forward) {
    const Rect target = rect_of(piece, Pass::Forward, forward);
    held_at_ = pixel({target.x + 1, target.centre().y});
    QTest::mousePress(&view(), Qt::LeftButton, {}, pixel(rect_of(piece, Pass::Backward, backward).centre()));
    QTest::mouseMove(&view(), held_at_);
    settle();
  }

  void let_go() {
    QTest::mouseRelease(&view(), Qt::LeftButton, {}, held_at_);
    settle();
  }

  void type(std::initializer_list<Qt::Key> keys, Qt::KeyboardModifiers modifiers = {}) {
    for (const Qt::Key each : keys) QTest::keyClick(&view(), each, modifiers);
    settle();
  }

  void choose_in_view_menu(const QString& text) {
    QMenu& menu = *view().findChild<QToolButton*>()->menu();
    Q_EMIT menu.aboutToShow();
    const QList<QAction*> actions = menu.actions();
    const auto action = std::ranges::find(actions, text, &QAction::text);
    ASSERT_NE(action, actions.end());
    (*action)->trigger();
    settle();
  }

 private:
  QPoint held_at_;
};

TEST_F(Passes, SixDragsTurnGPipeIntoOneFOneB) {
  window.open_lesson(built_in_lessons()[8]);
  for (int i = 0; i < 2; ++i) trigger("Next step");
  for (const int stage : {2, 1, 0}) {
    for (int backward = 0; backward <= stage; ++backward) {
      EXPECT_THAT(text_of("Lesson text"), HasSubstr("To do:"));
      carry(stage, backward, backward + 3 - stage);
      let_go();
    }
  }
  EXPECT_EQ(whiteboard().board().order, make_schedule(ScheduleKind::OneFOneB, 3, 1, 4));
  EXPECT_THAT(text_of("Lesson text"), HasSubstr("Done:"));
  EXPECT_EQ(whiteboard().undo_stack().count(), 6);
}

TEST_F(Passes, FiguresFollowADragAndEscapeGivesItUp) {
  start_board({{"stages", "1"}, {"micro-batches", "2"}, {"schedule", "gpipe"}});
  carry(0, 0, 1);
  EXPECT_THAT(text_of("Schedule figures"), HasSubstr("at most 1 micro-batch held"));
  type({Qt::Key_Escape});
  let_go();
  EXPECT_THAT(text_of("Schedule figures"), HasSubstr("at most 2 micro-batches held"));
  EXPECT_EQ(whiteboard().undo_stack().count(), 0);
}

TEST_F(Passes, AMoveThatWouldHangDrawsItsCycleAndIsNotMade) {
  start_board({{"stages", "2"}, {"micro-batches", "2"}, {"schedule", "gpipe"}});
  const auto arrows = [&] { return std::ranges::count(view().drawing().marks, MarkKind::Polygon, &Mark::kind); };
  carry(0, 0, 1);
  let_go();
  EXPECT_THAT(text_of("Whiteboard message"),
              HasSubstr("0B0 on stage 0 waits for 1B0 on stage 1, which comes after 1F1"));
  EXPECT_EQ(arrows(), 4);
  EXPECT_FALSE(whiteboard().board().order);
  type({Qt::Key_Escape});
  EXPECT_EQ(arrows(), 0);
}

TEST_F(Passes, TheKeyboardSelectsSplitsAndMoves) {
  start_board({{"stages", "2"}, {"micro-batches", "2"}});
  type({Qt::Key_Return, Qt::Key_Down, Qt::Key_Right});
  EXPECT_THAT(text_of("Whiteboard message"), HasSubstr("1B0: backward of micro-batch 0"));
  type({Qt::Key_X, Qt::Key_Right});
  type({Qt::Key_Right, Qt::Key_Right, Qt::Key_Right}, Qt::ShiftModifier);
  EXPECT_THAT(board_csv(whiteboard().board()), HasSubstr("\n1F0,1I0,1F1,1B1,1W0\r"));
  for (int i = 0; i < 3; ++i) type({Qt::Key_Z}, Qt::ControlModifier);
  EXPECT_FALSE(whiteboard().board().order);
}

TEST_F(Passes, AStagesTimeCanBeDragged) {
  start_board({});
  auto& bars = child<QWidget>("Stage times");
  const auto end_at = [&](double time) {
    return pixel({kBoardBarLeft + (time * board_bar_scale({})), rect_of(0, Pass::Forward, 0).centre().y});
  };
  QTest::mousePress(&bars, Qt::LeftButton, {}, end_at(3));
  QTest::mouseMove(&bars, end_at(6));
  QTest::mouseRelease(&bars, Qt::LeftButton, {}, end_at(6));
  EXPECT_EQ(board_option(whiteboard().board(), "forward"), "2,1,1,1");
}

TEST_F(Passes, TheWhiteboardHasItsOwnUndoAndItsOwnFile) {
  open_llama({{"layers", "4,4,4"}});
  grab_boundary(0, 1);
  release();
  trigger("New schedule");
  EXPECT_EQ(drawn_in("Verdict"), "");
  child<QSpinBox>("Whiteboard stages").setValue(6);
  will_choose(scratch / "mine");
  trigger("Save plan");
  EXPECT_EQ(read_board(scratch / "mine.board.json").stages(), 6);
  EXPECT_TRUE(window.windowTitle().startsWith("mine.board.json"));
  EXPECT_TRUE(document.is_modified());
  window.activateWindow();
  settle();
  for (int i = 0; i < 2; ++i) QTest::keyClick(&window, Qt::Key_Z, Qt::ControlModifier);
  EXPECT_EQ(whiteboard().board(), Board{});
  ASSERT_TRUE(window.isWindowModified());
  EXPECT_THAT(layer_counts(), ElementsAre(5, 3, 4));

  QTimer::singleShot(0, [&] { window.findChild<QMessageBox*>()->button(QMessageBox::Discard)->click(); });
  document.undo_stack().setClean();
  EXPECT_TRUE(window.close());
  EXPECT_EQ(read_board(scratch / "mine.board.json").stages(), 6);
}

TEST_F(Passes, ACsvThatHangsOpensAndCanBeMended) {
  will_choose(scratch.write("order.csv", "0F0,0B0,0F1,0B1\n1F0,1F1,1B0,1B1\n"));
  trigger("Open a board or a CSV schedule");
  EXPECT_THAT(text_of("Whiteboard message"), HasSubstr("hangs"));
  carry(1, 0, 1);
  let_go();
  will_choose(scratch / "mended.csv");
  trigger("Export the order for PyTorch");
  EXPECT_EQ(read_text(scratch / "mended.csv"), "0F0,0B0,0F1,0B1\n1F0,1B0,1F1,1B1\n");
}

TEST_F(Passes, AComparisonAndItsPlaybackExport) {
  start_board({{"stages", "2"}, {"micro-batches", "1"}, {"schedule", "gpipe"}, {"compare", "zb-h1"}});
  for (const auto& [action, name] : {std::pair{"Export slide", "slide.svg"},
                                     {"Playback as an animated SVG", "film.svg"},
                                     {"Playback as numbered frames", "frame.svg"}}) {
    will_choose(scratch / name);
    trigger(action);
  }
  EXPECT_THAT(read_text(scratch / "slide.svg"),
              AllOf(HasSubstr(">gpipe<"), HasSubstr(">zb-h1<"), HasSubstr("step 6,")));
  EXPECT_THAT(read_text(scratch / "film.svg"), HasSubstr("<animate"));
  EXPECT_THAT(read_text(scratch / "frame-002.svg"), HasSubstr("Layers 2-3: F0"));
}

TEST_F(Passes, APlansPassesMoveTooAndTheOrderIsSaved) {
  open_llama({{"layers", "6,6"}, {"micro-batches", "3"}, {"schedule", "gpipe"}});
  const auto in_flight = [](const Solution& plan) { return plan.analysis->timeline.stages.back().peak_in_flight; };
  const Solution before = solution();
  carry(1, 0, 1);
  EXPECT_EQ(in_flight(document.shown()), 2);
  let_go();
  EXPECT_EQ(&document.shown(), &solution());
  EXPECT_LT(solution().analysis->stages.back().memory.peak(), before.analysis->stages.back().memory.peak());
  save_plan(solution(), scratch / "mine.plan.json");
  EXPECT_EQ(in_flight(open_solution({scratch / "mine.plan.json"})), 2);

  choose_in_view_menu("Compare with the searched order");
  EXPECT_EQ(document.baseline()->plan.setup.schedule_kind, ScheduleKind::Auto);
  EXPECT_EQ(document.baseline()->plan.cut.pieces, solution().plan.cut.pieces);
  document.undo_stack().undo();
  EXPECT_EQ(solution().analysis, before.analysis);
}

TEST_F(Passes, ManyStagesScrollAndTheCriticalPathShows) {
  open(scratch.write("config.json", test::llama_config(48)),
       {{"stages", "48"}, {"cut", "even"}, {"micro-batches", "4"}});
  EXPECT_THAT(drawn_in("Timeline"), AllOf(HasSubstr("Stage 1\n"), Not(HasSubstr("Stage 47\n")), HasSubstr("bubble\n")));
  type({Qt::Key_Return});
  for (int i = 0; i < 47; ++i) QTest::keyClick(&view(), Qt::Key_Down);
  EXPECT_THAT(drawn_in("Timeline"), HasSubstr("Stage 47\n"));
  choose_in_view_menu("Show the critical path");
  EXPECT_THAT(drawn_in("Timeline"), HasSubstr("critical path"));
  window.show_panel("Memory");
  EXPECT_THAT(drawn_in("Memory"), AllOf(HasSubstr("the fullest"), HasSubstr("others")));
}

}  // namespace
}  // namespace stagecut::ui
