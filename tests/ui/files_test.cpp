#include <QApplication>
#include <QElapsedTimer>
#include <QFile>
#include <QLineEdit>
#include <QMessageBox>
#include <QSemaphore>

#include "tests/ui/window_fixture.h"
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
  open(scratch.write("broken.graph.json", R"({"nodes": [)"));
  EXPECT_THAT(window.findChild<QMessageBox*>()->text().toStdString(), HasSubstr("broken.graph.json"));
  EXPECT_THAT(layer_counts(), ElementsAre(4, 4, 4));
}

TEST_F(Window, APlanWhoseModelIsGoneOffersToLocateIt) {
  open_llama({});
  save_plan(solution(), scratch / "mine.plan.json");
  std::filesystem::remove(scratch / "config.json");
  window.files().open({scratch / "mine.plan.json"});
  settle();
  EXPECT_TRUE(child<QPushButton>("Locate the model…").isVisible());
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
