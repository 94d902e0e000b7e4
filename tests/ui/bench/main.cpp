#include <benchmark/benchmark.h>

#include <QFile>

#include "tests/ui/bench/desk.h"
#include "ui/widgets/theme.h"

int main(int argc, char** argv) {
  using namespace stagecut::ui;
  const stagecut::test::Scratch home;
  qputenv("QT_QPA_PLATFORM", "offscreen");
  for (const char* name : {"XDG_CONFIG_HOME", "XDG_DATA_HOME"}) qputenv(name, (home / name).c_str());
  qputenv("QT_LOGGING_RULES", "default.warning=false");  // the offscreen platform lists all that it lacks
  benchmark::Initialize(&argc, argv);
  const QApplication application(argc, argv);
  apply_theme(false);
  if (argc == 3 && (argv[1] == kShowFolded || argv[1] == kShowOpen)) {
    const Desk desk(argv[2], argv[1] == kShowOpen);
    // getrusage would count the memory of the process that started this one.
    QFile status("/proc/self/status");
    status.open(QIODevice::ReadOnly);
    fmt::print("{}\n", QString(status.readAll()).section("VmHWM:", 1).section("kB", 0, 0).toInt());
    return std::fflush(stdout);
  }
  benchmark::RunSpecifiedBenchmarks();
}
