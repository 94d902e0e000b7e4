#include <QApplication>
#include <QCheckBox>
#include <QDialog>
#include <QDockWidget>
#include <QInputDialog>
#include <QLineEdit>
#include <QPlainTextEdit>
#include <QTabBar>
#include <QTextBrowser>
#include <QTimer>

#include "core/base/lists.h"
#include "core/learn/marking.h"
#include "tests/ui/window_fixture.h"
#include "ui/learn/whiteboard.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/text.h"
#include "ui/widgets/theme.h"
#include "ui/window/file_commands.h"

namespace stagecut::ui {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

TEST_F(Window, PlaybackMovesTheMicroBatchesAndTheMemoryBars) {
  open_llama({{"layers", "4,4,4"}});
  for (int i = 0; i < 2; ++i) trigger("Next pass");
  EXPECT_THAT(test::words_of(draw_graph(canvas().shot())), HasSubstr("F1\n"));
  EXPECT_THAT(drawn_in("Stage bars"), HasSubstr("Memory now"));
  trigger("Stop playing");
  EXPECT_THAT(drawn_in("Stage bars"), HasSubstr("Peak memory"));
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
        EXPECT_THAT(said(), AllOf(HasSubstr("Done:"), HasSubstr("Why:")));
      }
      if (const auto& prediction = lesson.steps[step].prediction) {
        EXPECT_THAT(said(), Not(HasSubstr("Right:")));
        classroom->findChild<QPushButton*>(qt(prediction->choices[prediction->answer]))->click();
        settle();
        EXPECT_THAT(said(), HasSubstr("Right:"));
      }
      if (step + 1 == length(lesson.steps)) {
        EXPECT_THAT(said(), HasSubstr("finished"));
      }
      classroom->findChild<QPushButton*>("Next")->click();
    }
  }
  EXPECT_EQ(classroom->width(), 1300);
  EXPECT_THAT(layer_counts(), ElementsAre(4, 4, 4));
}

TEST_F(Window, AFileOfOnesOwnEndsTheLessonThatWouldReplaceIt) {
  ASSERT_EQ(&window.open_lesson(built_in_lessons().front()), &window) << "an empty window takes the lesson itself";
  window.files().open({test::sample("mlp.graph.json")});
  settle();
  EXPECT_FALSE(child<QPushButton>("Back").isVisible());
  EXPECT_FALSE(child<QAction>("Next step").isEnabled());
}

TEST_F(Window, AStepShowsOnlyWhatItNeedsAndKeepsItsAnswer) {
  window.open_lesson(built_in_lessons().front());
  settle();
  EXPECT_FALSE(child<QWidget>("Plan bar").isVisible());
  EXPECT_FALSE(child<QWidget>("Inspector panel").isVisible());
  child<QSpinBox>("Lesson stages").setValue(2);
  settle();
  EXPECT_THAT(layer_counts(), ElementsAre(16, 16));
  trigger("Next step");
  EXPECT_FALSE(child<QWidget>("Whiteboard stages").isVisible());
  trigger("Previous step");
  EXPECT_THAT(text_of("Lesson text"), HasSubstr("Done:"));
  trigger("Start the step again");
  EXPECT_THAT(text_of("Lesson text"), HasSubstr("To do:"));

  window.files().open({test::sample("mlp.graph.json")});
  settle();
  EXPECT_TRUE(child<QWidget>("Plan bar").isVisible());
  EXPECT_TRUE(child<QWidget>("Inspector panel").isVisible());
  EXPECT_TRUE(child<QTabWidget>("Bottom panels").isTabVisible(0));
}

TEST_F(Window, ALockedBoundarySpringsBackAndStartingAgainCanBeUndone) {
  const Lesson balance = built_in_lessons()[3];
  window.resize(1300, 900);
  window.open_lesson(balance);
  settle();
  grab_boundary(2, 1);
  release();
  EXPECT_THAT(layer_counts(), ElementsAre(4, 4, 4, 4));

  for (int i = 0; i < 2; ++i) trigger("Next step");
  trigger("Show a solution");
  trigger("Start the step again");
  EXPECT_THAT(layer_counts(), ElementsAre(4, 4, 4, 4));
  document.undo_stack().undo();
  EXPECT_THAT(layer_counts(), ElementsAre(5, 5, 5, 1));

  window.open_lesson(built_in_lessons()[1]);
  window.open_lesson(balance);
  settle();
  for (int i = 0; i < 2; ++i) trigger("Next step");
  EXPECT_THAT(layer_counts(), ElementsAre(5, 5, 5, 1)) << "the answer outlasts another lesson";
}

TEST_F(Window, HomeworkIsSetAnsweredAndMarked) {
  const Path lesson = scratch / "week.lesson.json";
  trigger("New schedule");
  will_choose(scratch / "week");
  trigger("Add this plan to a lesson");
  child<QPlainTextEdit>("Text").setPlainText("<b>{held}</b> are held.");
  QTest::keyClick(&child<QPlainTextEdit>("Text"), Qt::Key_Tab);
  EXPECT_FALSE(child<QPlainTextEdit>("Text").toPlainText().contains('\t'));
  child<QPlainTextEdit>("Task").setPlainText("Get the bubble to {bubble.most}.");
  child<QComboBox>("Goal 1").setCurrentIndex(child<QComboBox>("Goal 1").findData("bubble"));
  child<QLineEdit>("Goal 1 most").setText("20%");
  child<QCheckBox>("Lock micro-batches").setChecked(false);
  window.findChild<QDialog*>()->accept();
  settle();

  window.files().open({lesson});
  settle();
  EXPECT_THAT(text_of("Lesson text"), AllOf(HasSubstr("<b>4</b> are held."), HasSubstr("To do:")));
  EXPECT_FALSE(child<QWidget>("Whiteboard stages").isVisible());
  child<QSpinBox>("Whiteboard micro-batches").setValue(12);
  EXPECT_THAT(text_of("Lesson text"), HasSubstr("Done:"));
  QTimer::singleShot(0, [&] {
    window.findChild<QInputDialog*>()->setTextValue("A student");
    window.findChild<QInputDialog*>()->accept();
  });
  will_choose(scratch / "mine");
  trigger("Save answers");
  const MarkSheet sheet = mark_answers(read_lesson(lesson), std::vector{scratch / "mine.answers.json"}).at(0);
  EXPECT_EQ(sheet.student, "A student");
  EXPECT_EQ(sheet.steps.at(0).grade, Grade::Right);
}

TEST_F(Window, LeavingPresentationModeAfterOtherLessonsRestoresEveryFont) {
  const std::vector<Lesson> lessons = built_in_lessons();
  window.resize(1300, 800);
  window.open_lesson(lessons[0]);
  settle();
  trigger("Presentation mode");
  for (const int number : {1, 3, 4}) {
    window.open_lesson(lessons[number]);
    settle();
  }
  EXPECT_GT(magnification_of(child<QWidget>("Transfers")), 1.3);
  trigger("Presentation mode");
  for (const QWidget* widget : window.findChildren<QWidget*>()) {
    if (!widget->isVisible()) continue;
    EXPECT_LT(magnification_of(*widget), 1.3)
        << widget->metaObject()->className() << widget->objectName().toStdString();
  }
}

}  // namespace
}  // namespace stagecut::ui
