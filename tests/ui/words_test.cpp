// The window speaks as people do: TP and VPP, and never a command-line flag.
#include <QLineEdit>
#include <QSettings>
#include <QSpinBox>
#include <QTextBrowser>

#include "core/options/options.h"
#include "tests/ui/window_fixture.h"
#include "ui/document/setting_words.h"

namespace stagecut::ui {
namespace {

using testing::HasSubstr;

TEST(SettingWords, TheTrainersWordsFindTheRightSettingFirst) {
  for (const auto& [query, name] : {std::pair{"fsdp", "zero"},
                                    {"virtual", "chunks"},
                                    {"tensor parallel", "shards"},
                                    {"micro batch size", "micro-batch-size"},
                                    {"distributed optimizer", "zero"},
                                    {"--global-batch-size", "global-batch"},
                                    {"busiest", "routing-skew"}}) {
    ASSERT_FALSE(find_settings(query).empty()) << query;
    EXPECT_EQ(find_settings(query).front(), name) << query;
  }
  for (const Option& option : plan_options()) EXPECT_NE(setting_title(option.name), option.name);
}

TEST(SettingWords, OurFlagsBecomeTitlesAndATrainersStay) {
  EXPECT_EQ(joined(without_flags("set it with --dim NAME=N, not --window-size --")),
            "set it with “Dimensions”, not --window-size --");
  EXPECT_EQ(joined(without_flags(Problem{.code = Code::LaunchRefused, .message = "--sequence-parallel"})),
            "--sequence-parallel");
}

TEST_F(Window, TheBarMultipliesToTheDevicesAndTheGlobalBatch) {
  open_llama({{"stages", "2"}, {"micro-batches", "4"}});
  for (const auto& [box, value] : {std::pair{"Shards", 2},
                                   {"Context shards", 2},
                                   {"Replicas", 3},
                                   {"Chunks on a stage", 2},
                                   {"Samples in a micro-batch", 2},
                                   {"Tokens in a sample", 512}}) {
    child<QSpinBox>(box).setValue(value);
    settle();
  }
  EXPECT_EQ(text_of("Device count"), "= 24 devices");
  EXPECT_EQ(child<QSpinBox>("Shards").value(), 2);
  EXPECT_EQ(solution().plan.setup.pieces(), 4);
  EXPECT_EQ(document.graph().dims.at("sequence"), 512);
  EXPECT_EQ(child<QSpinBox>("Samples in a step").value(), 2 * 4 * 3);
  child<QSpinBox>("Samples in a step").setValue(48);
  settle();
  EXPECT_EQ(child<QSpinBox>("Micro-batches").value(), 8);
}

TEST_F(Window, TheArrowsSkipNumbersThatDoNotDivide) {
  open_llama({{"stages", "2"}, {"replicas", "4"}, {"global-batch", "32"}});
  child<QSpinBox>("Replicas").stepUp();
  settle();
  EXPECT_EQ(solution().plan.setup.replicas, 8);
  EXPECT_EQ(solution().plan.setup.micro_batches, 4);
}

TEST_F(Window, AllOfTheBarShowsOnHalfAScreen) {
  open(test::sample("deepseek_v3"), {{"cut", "even"}, {"micro-batches", "4"}});
  for (const int width : {1366, 944}) {  // the docks make way as it narrows
    window.resize(width, 500);
    settle();
  }
  EXPECT_EQ(window.size(), QSize(944, 500));
  for (const QWidget* control : child<QWidget>("Plan bar").findChildren<QWidget*>()) {
    if (control->accessibleName().isEmpty()) continue;

    EXPECT_EQ(control->visibleRegion(), QRegion(control->rect())) << control->objectName().toStdString();
  }
}

TEST_F(Window, AProblemOffersTheControlThatItNames) {
  open_llama({});
  window.show_panel("Problems");
  settle();
  EXPECT_THAT(text_of("Problems"), testing::Not(HasSubstr("--")));
  follow_link("Problems", "setting:dim");
  EXPECT_EQ(window.focusWidget(), &child<QWidget>("--dim"));
}

TEST_F(Window, TheInspectorOffersAShorterStep) {
  open_llama({{"layers", "1,11"}});
  const double before_s = solution().analysis->step_s;
  follow_link("Summary", "speedup:0");
  EXPECT_LT(solution().analysis->step_s, before_s);
  EXPECT_EQ(document.undo_stack().count(), 1);
}

TEST_F(Window, EscapeInFindGivesTheKeysBackToTheGraph) {
  open_llama({});
  find_and_select("layers.3.mlp.up_proj");
  QTest::keyClick(&child<QLineEdit>("Find"), Qt::Key_Escape);
  settle();
  EXPECT_EQ(window.focusWidget(), &canvas());
  EXPECT_EQ(document.selection().nodes.size(), 1);
}

TEST_F(Window, OnlyTheFirstStartSaysWhatToTryAndHelpOpensTheManual) {
  QSettings().remove("welcomed");
  open(test::sample("mlp.graph.json"));
  EXPECT_TRUE(child<QWidget>("Take lesson 1").isVisible());
  open(test::sample("mlp.graph.json"));
  EXPECT_FALSE(child<QWidget>("Take lesson 1").isVisible());
  trigger("Manual");
  EXPECT_THAT(child<QTextBrowser>("Manual page").toPlainText().toStdString(), testing::StartsWith("The window"));
}

}  // namespace
}  // namespace stagecut::ui
