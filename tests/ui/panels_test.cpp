#include <QAccessible>
#include <QApplication>
#include <QCheckBox>
#include <QDialog>
#include <QLineEdit>
#include <QPlainTextEdit>
#include <QTreeView>

#include "core/base/lists.h"
#include "core/graph/queries.h"
#include "core/options/options.h"
#include "core/picture/draw_graph.h"
#include "tests/ui/window_fixture.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/text.h"
#include "ui/window/file_commands.h"

namespace stagecut::ui {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;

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

TEST_F(Window, SettingsAreFoundByWhatTheyDo) {
  open_llama({});
  window.show_panel("Settings");
  child<QLineEdit>("Find a setting").setText("optimizer state");
  EXPECT_TRUE(child<QWidget>("--zero").isVisible());
  EXPECT_FALSE(child<QWidget>("--stages").isVisible());
}

TEST_F(Window, EveryControlHasAnAccessibleNameAndNoTwoActionsShareAKey) {
  open_llama({});
  window.show_panel("Settings");
  for (QWidget* widget : window.findChildren<QWidget*>()) {
    if ((widget->focusPolicy() & Qt::TabFocus) == 0 || widget->focusProxy() != nullptr || widget->window() != &window)
      continue;
    if (widget->inherits("QLabel")) continue;  // its text is its name
    EXPECT_NE(QAccessible::queryAccessibleInterface(widget)->text(QAccessible::Name), "")
        << widget->metaObject()->className() << " in " << widget->parentWidget()->objectName().toStdString();
  }
  std::set<QKeySequence> keys;
  for (const QAction* action : window.findChildren<QAction*>()) {
    for (const QKeySequence& each : action->shortcuts())
      EXPECT_TRUE(keys.insert(each).second) << each.toString().toStdString();
  }
}

TEST_F(Window, ManyProblemsOfOneKindAreFolded) {
  open_llama({{"stages", "6"}, {"memory", "1MiB"}});
  EXPECT_THAT(text_of("Problems"), HasSubstr("4 more of this kind, on stages 2-5"));
  follow_link("Problems", "unfold:0");
  EXPECT_THAT(text_of("Problems"), HasSubstr("Stage 5 needs"));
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

TEST_F(Window, EditedHardwareIsUsedAndRemembered) {
  open_llama({{"layers", "4,4,4"}});
  trigger("Hardware");
  child<QComboBox>("Start from").setCurrentText("h100");
  child<QLineEdit>("memory_gib").setText("many");
  window.findChild<QDialog*>()->accept();
  EXPECT_TRUE(window.findChild<QDialog*>()->isVisible());
  child<QLineEdit>("memory_gib").setText("94");
  window.findChild<QDialog*>()->accept();
  settle();
  Hardware expected = hardware_preset("h100");
  expected.name += " (edited)";
  expected.memory_bytes = 94 * 0x1p30;
  EXPECT_EQ(solution().plan.setup.cluster.first(), expected);

  document.undo_stack().setClean();
  window.files().open({scratch.write("other/config.json", test::llama_config(4))});
  settle();
  EXPECT_EQ(document.graph().layers.size(), 4);
  EXPECT_EQ(solution().plan.setup.cluster.first(), expected);
}

TEST_F(Window, AModuleCanBeFrozenAndTrainedAgain) {
  open_llama({{"layers", "4,4,4"}});
  const double all = trainable_parameter_count(document.graph());
  find_and_select("embed_tokens");
  trigger("Freeze or train again");
  EXPECT_EQ(trainable_parameter_count(document.graph()), all - (4096 * 1024));
  EXPECT_THAT(test::words_of(draw_graph(canvas().shot())), HasSubstr("frozen"));
  find_and_select("embed_tokens");
  trigger("Freeze or train again");
  EXPECT_EQ(trainable_parameter_count(document.graph()), all);
}

TEST_F(Window, TheRankProgramShowsOnePhaseOrOnlyTraffic) {
  open_llama({{"layers", "6,6"}, {"replicas", "2"}, {"zero", "1"}});
  window.show_panel("Rank program");
  child<QComboBox>("Phase").setCurrentText("Update");
  window.findChild<QWidget*>("Rank program panel")->findChild<QCheckBox*>()->setChecked(true);
  settle();
  Strings cells;
  for (const Strings& row : rows_of("Rank program")) append(cells, row);
  EXPECT_THAT(cells, testing::Contains(HasSubstr("ReduceScatter")));
  EXPECT_THAT(cells, testing::Not(testing::Contains(HasSubstr("MatMul"))));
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
  click_row("Plans", 0);
  settle();
  EXPECT_LT(solution().analysis->step_s, document.baseline()->analysis->step_s);
  EXPECT_THAT(text_of("Summary"), HasSubstr("Against the baseline"));
  EXPECT_THAT(drawn_in("Verdict"), HasSubstr("(−"));
}

}  // namespace
}  // namespace stagecut::ui
