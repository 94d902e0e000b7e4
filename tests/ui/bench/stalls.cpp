// The longest that the UI thread is kept from its events, through a tour of the window.
#include <benchmark/benchmark.h>

#include <QAction>
#include <QElapsedTimer>
#include <QLineEdit>
#include <QSpinBox>
#include <QTest>
#include <QTimer>

#include "core/base/lists.h"
#include "tests/support/scenes.h"
#include "tests/ui/bench/desk.h"
#include "ui/window/file_commands.h"

namespace stagecut::ui {
namespace {

using Deed = std::pair<QString, std::function<void()>>;

std::vector<Deed> tour_of(Desk& desk, const Path& model, const test::Scratch& scratch) {
  MainWindow& window = desk.window;
  std::vector<Deed> deeds{{"open", [&desk, model] { desk.open(model); }}};
  const auto actions = [&](std::initializer_list<const char*> names) {
    for (const char* name : names)
      deeds.emplace_back(name, [&window, name] { window.findChild<QAction*>(name)->trigger(); });
  };
  const auto spin = [&](const char* name, int value) {
    deeds.emplace_back(name, [&window, name, value] { window.findChild<QSpinBox*>(name)->setValue(value); });
  };
  const auto key = [&](const char* name, Qt::Key which) {
    deeds.emplace_back(name, [&window, which] { QTest::keyClick(&window.canvas(), which); });
  };
  actions({"Keep as baseline", "Select next boundary"});
  key("move a boundary", Qt::Key_Down);
  key("drop it", Qt::Key_Return);
  deeds.emplace_back("undo", [&desk] { desk.document.undo_stack().undo(); });
  key("select a run", Qt::Key_Escape);
  key("select a run", Qt::Key_Down);
  key("select a run", Qt::Key_Down);
  actions(
      {"Highlight downstream", "Compute", "Open selection", "Open all", "Fit", "Communication", "Stage", "Copy graph"});
  deeds.emplace_back("select everything",
                     [&desk] { desk.document.select_and_reveal({desk.document.outline()->order}); });
  deeds.emplace_back("find", [&window] { window.findChild<QLineEdit*>("Find")->setText("op:MatMul"); });
  deeds.emplace_back("go to a match",
                     [&window] { QTest::keyClick(window.findChild<QLineEdit*>("Find"), Qt::Key_Return); });
  spin("Shards", 2);
  actions({"Transfers", "Collectives", "Rank program", "Problems", "Plans", "Settings", "Inspector", "Timeline",
           "Next pass", "Stop playing", "Re-run cut", "Dark theme", "Dark theme", "Presentation mode",
           "Presentation mode", "Fold all"});
  spin("Micro-batches", 512);
  deeds.emplace_back("save", [&window, path = scratch / "saved.plan.json"] { window.files().save_to(path); });
  deeds.emplace_back("export the report",
                     [&window, path = scratch / "report.svg"] { window.files().export_report(path, nullptr); });
  actions({"Reload model"});
  deeds.emplace_back("open another", [&desk] { desk.open(test::sample("gpt2")); });
  return deeds;
}

/// In milliseconds, from the deed until all that it set off is done.
double longest_stall_of(Desk& desk, const std::function<void()>& deed) {
  const auto busy = [&] {
    return desk.document.job().busy() || std::ranges::any_of(desk.window.findChildren<Job*>(), &Job::busy);
  };
  QElapsedTimer since;
  since.start();
  deed();
  qint64 longest = since.nsecsElapsed();
  for (int quiet = 0; quiet < 3; quiet = busy() ? 0 : quiet + 1) {
    since.restart();
    QApplication::processEvents();
    longest = std::max(longest, since.nsecsElapsed());
    QThread::msleep(2);
  }
  return static_cast<double>(longest) / 1e6;
}

void longest_stall(benchmark::State& state, bool many) {
  const test::Scratch scratch;
  const Path model =
      many ? scratch.write("many.graph.json", test::block_chain(kManyOperators, 40, true)) : large_model();
  Desk desk;
  QApplication::processEvents();
  while (state.KeepRunning()) {
    auto stalls = mapped(tour_of(desk, model, scratch), [&](const Deed& deed) {
      return std::pair(longest_stall_of(desk, deed.second), deed.first.toStdString());
    });
    std::ranges::sort(stalls, std::greater<>());
    state.SetIterationTime(stalls.front().first / 1000);
    stalls.resize(3);
    state.SetLabel(
        join(mapped(stalls, [](const auto& stall) { return fmt::format("{} {:.0f} ms", stall.second, stall.first); }),
             ", "));
  }
}

BENCHMARK_CAPTURE(longest_stall, llama_70b, false)->Iterations(1)->UseManualTime()->Unit(benchmark::kMillisecond);
BENCHMARK_CAPTURE(longest_stall, many_operators, true)->Iterations(1)->UseManualTime()->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace stagecut::ui
