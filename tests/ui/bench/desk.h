#pragma once

#include <QApplication>

#include "core/base/error.h"
#include "core/options/options.h"
#include "tests/support/helpers.h"
#include "ui/graph/canvas.h"
#include "ui/widgets/text.h"
#include "ui/window/main_window.h"

namespace stagecut::ui {

inline constexpr int kManyOperators = 100'000;
inline constexpr QSize kScreen(1920, 1080);

/// STAGECUT_BENCH_MODEL may name another, such as an ONNX export.
inline Path large_model() {
  return qEnvironmentVariable("STAGECUT_BENCH_MODEL", qt(test::sample("llama3_70b").string())).toStdString();
}

/// The whole window, painted in software, with a model in 8 stages and 64 micro-batches.
struct Desk {
  Desk() {
    window.resize(kScreen);
    window.show();
  }
  Desk(const Path& model, bool open_all) : Desk() {
    open(model);
    wait();
    if (open_all) window.canvas().keeper().fold_all(true);
    wait();
  }

  void open(const Path& model) {
    document.open({.path = model, .options = [](Request& request) {
                     set_option(request, "stages", "8");
                     set_option(request, "micro-batches", "64");
                   }});
  }

  /// Until the graph is on the screen.
  void wait() {
    while (document.job().busy() || (document.is_open() && !window.canvas().keeper().is_current()))
      QApplication::processEvents(QEventLoop::WaitForMoreEvents);
    if (!document.is_open()) fail("the model did not open");
    QApplication::processEvents();
  }

  Document document;
  MainWindow window{document};
};

/// Given these and a model, the benchmark's program only opens it, prints its peak memory in KiB, and ends.
inline constexpr std::string_view kShowFolded = "--show-folded";
inline constexpr std::string_view kShowOpen = "--show-open";

}  // namespace stagecut::ui
