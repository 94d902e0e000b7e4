#include <QApplication>
#include <QClipboard>
#include <QDialog>
#include <QLineEdit>
#include <QPlainTextEdit>
#include <QTextBrowser>
#include <QTreeView>

#include "core/base/lists.h"
#include "core/graph/queries.h"
#include "core/picture/scene/captions.h"
#include "core/plan/options.h"
#include "tests/ui/window_fixture.h"
#include "ui/learn/whiteboard.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/text.h"

namespace stagecut::ui {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;

void click_row(QTreeView& table, int row) {
  table.scrollTo(table.model()->index(row, 0));
  QTest::mouseClick(table.viewport(), Qt::LeftButton, {}, table.visualRect(table.model()->index(row, 0)).center());
}

TEST_F(Window, QuickEditsInThePlanBarAllTakeEffect) {
  open_llama({{"layers", "4,4,4"}, {"search", "batch"}});
  child<QSpinBox>("Shards").setValue(2);
  child<QSpinBox>("Stages").setValue(4);
  child<QSpinBox>("Micro-batches").setValue(8);
  settle();
  const stagecut::Setup& setup = solution().plan.setup;
  EXPECT_THAT((std::array{setup.stages, setup.shards, setup.micro_batches}), ElementsAre(4, 2, 8));
  key(Qt::Key_Z, Qt::ControlModifier);
  EXPECT_EQ(child<QSpinBox>("Stages").value(), 3);
}

TEST_F(Window, FewerStagesKeepAStatedSplitAsChunksAndUndoWorksFromTheSpinBox) {
  open_llama({{"layers", "1,5,4,2"}});
  auto& stages = child<QSpinBox>("Stages");
  stages.setFocus();
  stages.selectAll();
  QTest::keyClicks(&stages, "2\r");
  settle();
  EXPECT_EQ(solution().plan.setup.chunks, 2);
  EXPECT_THAT(layer_counts(), ElementsAre(1, 5, 4, 2));
  QTest::keyClick(&stages, Qt::Key_Z, Qt::ControlModifier);
  EXPECT_EQ(solution().plan.setup.stages, 4);
}

TEST_F(Window, ARunOfLayersCanBeHeldOnItsStage) {
  open_llama({{"layers", "2,6,4"}});
  click(centre_of("model.layers.4"));
  trigger("Hold on this stage in automatic cuts");
  EXPECT_EQ(solution().plan.request.cut.labels.size(), 6);
  press("Re-run cut");
  EXPECT_THAT(layer_counts(), ElementsAre(2, 6, 4));
}

TEST_F(Window, EveryPlanOptionHasAControl) {
  open_llama({});
  window.show_panel("Settings");
  for (const Option& option : plan_options())
    EXPECT_NE(window.findChild<QWidget*>(qt("--" + option.name)), nullptr) << option.name;
  EXPECT_EQ(child<QLineEdit>("--micro-batches").placeholderText(), "16");
  child<QWidget>("--inference").setFocus();
  QTest::keyClick(&child<QWidget>("--inference"), Qt::Key_Space);
  settle();
  EXPECT_FALSE(solution().plan.setup.training);
}

TEST_F(Window, APastedSplitSetsTheStagesAndABadOneKeepsTheDialog) {
  open_llama({});
  trigger("Enter a split");
  child<QPlainTextEdit>("Split").setPlainText("three, then nine");
  window.findChild<QDialog*>()->accept();
  EXPECT_NE(text_of("Error"), "");
  child<QPlainTextEdit>("Split").setPlainText("3,8");
  window.findChild<QDialog*>()->accept();
  settle();
  EXPECT_THAT(text_of("Error"), HasSubstr("11"));
  EXPECT_TRUE(child<QPlainTextEdit>("Split").isVisible());
  child<QPlainTextEdit>("Split").setPlainText("Et*3|t*9L");
  window.findChild<QDialog*>()->accept();
  settle();
  EXPECT_THAT(layer_counts(), ElementsAre(3, 9));
}

TEST_F(Window, NewModelOpensTheSizesThatWereTyped) {
  trigger("New model");
  child<QSpinBox>("Layers").setValue(6);
  child<QSpinBox>("Sequence length").setValue(256);
  window.findChild<QDialog*>()->accept();
  settle();
  EXPECT_EQ(document.graph().layers.size(), 6);
  EXPECT_EQ(document.graph().dims.at("sequence"), 256);
}

TEST_F(Window, ExportOffersTheNearestPlanThatATrainerCanRun) {
  open_llama({{"layers", "4,4,4"}, {"schedule", "zb-h2"}});
  trigger("Export trainer settings");
  EXPECT_THAT(text_of("Remarks"), HasSubstr("zb-h2"));
  press("Use the nearest plan");
  EXPECT_EQ(solution().plan.setup.schedule_kind, ScheduleKind::OneFOneB);
}

TEST_F(Window, TheRankProgramShowsItsCommunication) {
  open_llama({{"layers", "6,6"}, {"devices", "4"}, {"search", "megatron"}});
  window.show_panel("Rank program");
  child<QSpinBox>("Rank").setValue(3);
  settle();
  EXPECT_THAT(rows_of("Rank program"), Contains(testing::AllOf(Contains("Receive"), Contains(HasSubstr("rank 1")))));
  EXPECT_THAT(rows_of("Rank program"), Contains(testing::AllOf(Contains("AllReduce"), Contains("ranks 2-3"))));
}

TEST_F(Window, ARankedPlanAppliesWithAClickAndIsComparedWithTheBaseline) {
  open_llama({{"layers", "1,11"}});
  trigger("Keep as baseline");
  window.show_panel("Plans");
  press("Rank plans");
  ASSERT_GT(rows_of("Plans").size(), 1);
  click_row(child<QTreeView>("Plans"), 0);
  settle();
  EXPECT_LT(solution().analysis->step_s, document.baseline()->analysis->step_s);
  EXPECT_THAT(text_of("Summary"), HasSubstr("Against the baseline"));
  EXPECT_THAT(drawn_in("Verdict"), HasSubstr("(−"));
}

TEST_F(Window, JobMakeDeepSeekFitAndCopyTheMegatronFlags) {
  open(test::sample("deepseek_v3"), {{"trainer", "megatron"},
                                     {"hardware", "h100"},
                                     {"devices", "1024"},
                                     {"stages", "16"},
                                     {"replicas", "64"},
                                     {"expert-parallel", "64"},
                                     {"dim", "sequence=4096"}});
  ASSERT_FALSE(solution().analysis->fits);
  follow_link("Problems", "show:0");
  EXPECT_THAT(text_of("Summary"), HasSubstr("Memory of one device"));
  follow_link("Problems", "fix:0");
  EXPECT_TRUE(solution().analysis->fits);
  trigger("Export trainer settings");
  press("Copy");
  EXPECT_THAT(QApplication::clipboard()->text().toStdString(), HasSubstr("--expert-model-parallel-size 64"));
}

TEST_F(Window, JobFindWhatCrossesT5AndSendTheLeast) {
  open(test::sample("t5_small.onnx"), {{"layers", "8,4"}});
  window.show_panel("Transfers");
  key(Qt::Key_B);
  const auto crossing = std::ranges::count_if(solution().analysis->transfers,
                                              [](const Transfer& transfer) { return transfer.crosses(0); });
  EXPECT_EQ(length(rows_of("Transfers")), crossing);
  QTest::keyClick(&child<QTreeView>("Transfers"), Qt::Key_C, Qt::ControlModifier);
  EXPECT_EQ(QApplication::clipboard()->text().count('\n'), crossing + 1);

  const DragStops stops(*canvas().keeper().scene(), 0);
  const auto landings = weigh_landings(stops, solution(), 100);
  const auto least =
      std::ranges::min_element(landings, {}, [](const auto& entry) { return entry.second.crossing_bytes; });
  EXPECT_LT(least->second.crossing_bytes, crossing_bytes(*solution().analysis, 0));
  key(Qt::Key_Space);
  grab_boundary(0, least->first - stops.origin());
  release();
  EXPECT_EQ(crossing_bytes(*solution().analysis, 0), least->second.crossing_bytes);
}

TEST_F(Window, JobPinAMatMulSearchTheRestAndFindTheDearestRedistribution) {
  open(test::sample("llama3_70b"), {{"stages", "8"}, {"devices", "64"}, {"cut", "even"}, {"memory", "1000GiB"}});
  find_and_select("layers.7.mlp.up_proj");
  const NodeId node = document.selection().nodes.at(0);
  const Strategy before = solution().plan.strategies->of[node];
  click_row(child<QTreeView>("Strategies"), 2);
  press("Pin");
  press("Search strategies");
  EXPECT_EQ(solution().plan.strategies->sources[node], Source::Pinned);
  EXPECT_NE(solution().plan.strategies->of[node], before);

  window.show_panel("Collectives");
  settle();
  click_row(child<QTreeView>("Collectives"), 0);
  EXPECT_THAT(rows_of("Collectives").at(0),
              Contains(HasSubstr(display_name(document.graph(), document.selection().nodes.at(0)))));
  while (document.undo_stack().canUndo()) document.undo_stack().undo();
  EXPECT_EQ(solution().plan.strategies->of[node], before);
}

TEST_F(Window, PlaybackMovesTheMicroBatchesAndTheMemoryBars) {
  open_llama({{"layers", "4,4,4"}});
  for (int i = 0; i < 3; ++i) trigger("Next pass");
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
  const auto said = [&] { return classroom->findChild<QTextBrowser*>("Lesson text")->toPlainText().toStdString(); };
  for (const Lesson& lesson : built_in_lessons()) {
    ASSERT_EQ(&classroom->open_lesson(lesson), classroom.get());
    for (int step = 0; step < length(lesson.steps); ++step) {
      settle();
      EXPECT_THAT(said(), HasSubstr(fmt::format("step {} of", step + 1)));
      if (lesson.steps[step].task) {
        EXPECT_THAT(said(), HasSubstr("To do:"));
        classroom->findChild<QPushButton*>("Show a solution")->click();
        settle();
        EXPECT_THAT(said(), HasSubstr("Done:"));
      }
      classroom->findChild<QPushButton*>("Next")->click();
    }
  }
  EXPECT_THAT(layer_counts(), ElementsAre(4, 4, 4));
}

}  // namespace
}  // namespace stagecut::ui
