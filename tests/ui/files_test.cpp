#include <QApplication>
#include <QClipboard>
#include <QElapsedTimer>
#include <QFile>
#include <QLineEdit>
#include <QMessageBox>
#include <QMimeData>
#include <QScopeGuard>
#include <QSemaphore>
#include <QSpinBox>
#include <QWindow>

#include "core/solve/save.h"
#include "tests/ui/window_fixture.h"
#include "ui/document/edits.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/text.h"
#include "ui/window/file_commands.h"

namespace stagecut::ui {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

TEST_F(Window, ASavedPlanAndAnExportedReportBothRestoreADrag) {
  open_llama({{"layers", "4,4,4"}});
  grab_boundary(0, 1);
  release();
  EXPECT_TRUE(window.isWindowModified());
  window.files().save_to(scratch / "mine.plan.json");
  settle();
  EXPECT_FALSE(window.isWindowModified());
  for (const char* name : {"report.svg", "report.png", "report.pdf"}) {
    window.files().export_report(scratch / name, canvas().keeper().scene());
    settle();
  }
  EXPECT_EQ(QImage(qt((scratch / "report.png").string())).width(), 1960);
  EXPECT_TRUE(FileBytes(scratch / "report.pdf").view().starts_with("%PDF"));
  for (const char* name : {"mine.plan.json", "report.svg"}) {
    open_llama({{"stages", "2"}});
    open(scratch / name);
    EXPECT_THAT(layer_counts(), ElementsAre(5, 3, 4));
    EXPECT_THAT(solution().plan.cut.locked, ElementsAre(0));
  }
}

TEST_F(Window, ABadFileOrSettingIsNamedAndTheDocumentIsKept) {
  open_llama({{"layers", "4,4,4"}});
  window.show_panel("Settings");
  QTest::keyClicks(&child<QLineEdit>("--devices"), "7\r");
  settle();
  EXPECT_THAT(text_of("Message"), HasSubstr("7"));
  EXPECT_EQ(child<QLineEdit>("--devices").text(), "");
  window.files().open({scratch.write("broken.graph.json", R"({"nodes": [)")});
  settle();
  ASSERT_NE(window.findChild<QMessageBox*>(), nullptr);
  EXPECT_THAT(window.findChild<QMessageBox*>()->text().toStdString(), HasSubstr("broken.graph.json"));
  EXPECT_THAT(layer_counts(), ElementsAre(4, 4, 4));
}

TEST_F(Window, APlanWhoseModelIsGoneOffersToLocateIt) {
  open_llama({{"layers", "2,10"}});
  save_plan(solution(), scratch / "mine.plan.json");
  std::filesystem::rename(scratch / "config.json", scratch / "moved.json");
  open(test::sample("mlp.graph.json"));
  window.files().open({scratch / "mine.plan.json"});
  settle();
  will_choose(scratch / "moved.json");
  press("Locate the model…");
  EXPECT_THAT(layer_counts(), ElementsAre(2, 10));
}

TEST_F(Window, ADroppedFileOpens) {
  QMimeData data;
  data.setUrls({QUrl::fromLocalFile(qt(scratch.write("mein Modell ä.json", test::llama_config(5)).string()))});
  QDragEnterEvent enter({600, 400}, Qt::CopyAction, &data, Qt::LeftButton, {});
  QDropEvent drop({600, 400}, Qt::CopyAction, &data, Qt::LeftButton, {});
  QApplication::sendEvent(window.windowHandle(), &enter);
  QApplication::sendEvent(window.windowHandle(), &drop);
  settle();
  ASSERT_TRUE(document.is_open());
  EXPECT_EQ(document.graph().layers.size(), 5);
}

TEST_F(Window, AModelThatFailsWithGuessedDimensionsAsksForThem) {
  window.files().open({scratch.write("wide.graph.json", R"({"inputs": [{"name": "x", "shape": ["batch", "features"]}],
      "parameters": [{"name": "w", "shape": [48, 8]}], "nodes": [{"name": "fc", "op": "MatMul", "inputs": ["x", "w"]}]})")});
  settle();
  child<QSpinBox>("features").setValue(48);
  window.findChild<QDialog*>()->accept();
  settle();
  ASSERT_TRUE(document.is_open());
  EXPECT_EQ(document.graph().dims.at("features"), 48);
}

TEST_F(Window, SavingASampleAsksForANewName) {
  window.files().open({test::sample("mistakes.plan.json")});
  settle();
  ASSERT_EQ(document.plan_path(), "");
  will_choose(scratch / "mine.plan.json");
  trigger("Save plan");
  EXPECT_EQ(open_solution({scratch / "mine.plan.json"}).plan.cut.pieces, solution().plan.cut.pieces);
}

TEST_F(Window, AnEditDuringASaveAndASaveThatFailsBothLeaveThePlanUnsaved) {
  open_llama({{"layers", "4,4,4"}});
  window.files().save_to(scratch / "mine.plan.json");
  toggle_lock(document, 0);
  settle();
  EXPECT_TRUE(window.isWindowModified());
  window.files().save_to(scratch / "no such folder" / "mine.plan.json");
  settle();
  EXPECT_TRUE(window.isWindowModified());
  EXPECT_THAT(window.findChild<QMessageBox*>()->text().toStdString(), HasSubstr("no such folder"));
}

TEST_F(Window, AnEditThatIsStillBeingSolvedIsSavedAndIsAskedAbout) {
  open_llama({{"layers", "4,4,4"}, {"search", "batch"}});
  child<QSpinBox>("Shards").setValue(2);
  window.files().save_to(scratch / "mine.plan.json");
  settle();
  EXPECT_EQ(open_solution({scratch / "mine.plan.json"}).plan.setup.shards, 2);
  child<QSpinBox>("Shards").setValue(4);
  QTimer::singleShot(0, [&] { window.findChild<QMessageBox*>()->button(QMessageBox::Save)->click(); });
  EXPECT_TRUE(window.close());
  EXPECT_EQ(open_solution({scratch / "mine.plan.json"}).plan.setup.shards, 4);
}

TEST_F(Window, ClosingWaitsForAnExport) {
  open_llama({});
  window.files().export_report(scratch / "report.svg", nullptr);
  EXPECT_TRUE(window.close());
  EXPECT_THAT(read_text(scratch / "report.svg"), HasSubstr("</svg>"));
}

TEST_F(Window, TheNoteOfGuessedDimensionsGoesWhenTheyAreSet) {
  open_llama({});
  ASSERT_TRUE(child<QWidget>("Message").isVisible());
  trigger("Dimensions");
  child<QSpinBox>("batch").setValue(2);
  window.findChild<QDialog*>()->accept();
  settle();
  EXPECT_EQ(document.graph().micro_batch_size, 2);
  EXPECT_FALSE(child<QWidget>("Message").isVisible());
}

TEST_F(Window, ClosingDuringASearchStopsIt) {
  QSemaphore started;
  bool stopped = false;
  {
    Document other;
    MainWindow second(other);
    second.show();
    other.open([&](const Progress& progress) -> Solution {
      started.release();
      const auto note = qScopeGuard([&] { stopped = true; });
      for (;; QThread::msleep(1)) progress.check();
    });
    started.acquire();
    EXPECT_TRUE(second.close());
  }
  EXPECT_TRUE(stopped);
}

TEST_F(Window, WithoutGraphvizTheGraphIsStillDrawnAndANoteSaysWhy) {
  const auto restore = qScopeGuard([path = qgetenv("PATH")] { qputenv("PATH", path); });
  qputenv("PATH", (scratch / "").c_str());
  open_llama({});
  trigger("Open all");
  EXPECT_THAT(text_of("Message"), HasSubstr("Graphviz"));
  EXPECT_THAT(test::words_of(canvas().picture()()), HasSubstr("down_proj"));
}

TEST_F(Window, EachViewExportsAndCopiesAlone) {
  open_llama({{"layers", "4,4,4"}});
  will_choose(scratch / "timeline.svg");
  trigger("Export timeline");
  EXPECT_THAT(read_text(scratch / "timeline.svg"),
              testing::AllOf(HasSubstr("warm-up"), testing::Not(HasSubstr("lm_head"))));
  trigger("Copy graph");
  EXPECT_FALSE(QApplication::clipboard()->image().isNull());
  EXPECT_THAT(QApplication::clipboard()->mimeData()->data("image/svg+xml").toStdString(), HasSubstr("lm_head"));
}

TEST_F(Window, ClosingAsksAboutUnsavedChanges) {
  open_llama({{"layers", "4,4,4"}});
  grab_boundary(0, 1);
  release();
  for (const auto answer : {QMessageBox::Cancel, QMessageBox::Discard}) {
    QTimer::singleShot(0, [&] { window.findChild<QMessageBox*>()->button(answer)->click(); });
    EXPECT_EQ(window.close(), answer == QMessageBox::Discard);
  }
}

TEST_F(Window, AModelThatChangesOnDiskIsReloadedUnderItsPlan) {
  open_llama({{"layers", "4,4,4"}});
  grab_boundary(0, 1);
  release();
  const auto before = solution().graph;
  scratch.write("config.json", test::llama_config(12, 8192));
  for (const QDeadlineTimer patience(60'000); solution().graph == before && !patience.hasExpired();) settle();
  ASSERT_NE(solution().graph, before);
  settle();
  EXPECT_THAT(text_of("Message"), HasSubstr("read again"));
  EXPECT_THAT(layer_counts(), ElementsAre(5, 3, 4));
}

TEST_F(Window, OnlyACrashLeavesAPlanToRecover) {
  open_llama({{"layers", "4,4,4"}});
  grab_boundary(0, 1);
  release();
  const QString folder = qt((scratch / "recovery").string());
  Document other;
  const Recovery next(other, folder);
  {
    Recovery running(document, folder);
    running.setParent(&window);
    running.flush();
    settle();
    EXPECT_EQ(next.orphan(), "") << "its window is still alive";
    for (const auto& file : std::filesystem::directory_iterator(scratch / "recovery")) {
      if (file.path().extension() == ".json") std::filesystem::copy_file(file, scratch / "left");
    }
  }
  EXPECT_EQ(next.orphan(), "");
  std::filesystem::rename(scratch / "left", scratch / "recovery/crashed.plan.json");
  open_llama({{"stages", "2"}});
  open(next.orphan().toStdString());
  EXPECT_THAT(layer_counts(), ElementsAre(5, 3, 4));
}

TEST_F(Window, AJobNamesEachTaskOnceEvenWithoutAPercentage) {
  Job job(&window);
  QStringList tasks;
  QObject::connect(&job, &Job::progressed, [&](const QString& task, double) { tasks << task; });
  job.start(
      [](const Progress& progress) {
        for (const char* task : {"Reading", "Reading", "Cutting"}) progress.report(task, 0);
        return 0;
      },
      [](int) {});
  settle();
  EXPECT_EQ(tasks, QStringList({"Reading", "Cutting"}));
}

TEST_F(Window, OnlyTheNewestJobDelivers) {
  Job job(&window);
  QSemaphore started;
  QSemaphore gate;
  std::vector<int> delivered;
  const auto deliver = [&](int value) { delivered.push_back(value); };
  job.start(
      [&](const Progress&) {
        started.release();
        gate.acquire();
        return 1;
      },
      deliver);
  started.acquire();
  job.start([](const Progress&) { return 2; }, deliver);
  gate.release();
  settle();
  job.start([](const Progress&) { return 3; }, deliver);
  job.cancel();
  settle();
  EXPECT_THAT(delivered, ElementsAre(2));
}

TEST_F(Window, NamesStayTextInRichText) {
  open(scratch.write(
      "odd.graph.json",
      R"({"name": "<b>%1&", "inputs": [{"name": "x", "shape": [4]}], "nodes": [{"name": "<i>%2</i>", "op": "Relu", "inputs": ["x"]}]})"));
  EXPECT_THAT(text_of("Summary"), HasSubstr("<b>%1&"));
  click(centre_of("<i>%2</i>"));
  EXPECT_THAT(text_of("Summary"), HasSubstr("<i>%2</i>"));
}

}  // namespace
}  // namespace stagecut::ui
