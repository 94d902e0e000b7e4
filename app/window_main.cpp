#include <CLI/CLI.hpp>

#include <QApplication>
#include <QIcon>
#include <QSettings>

#include <clocale>
#include <iostream>

#include "app/plan_arguments.h"
#include "core/base/embedded.h"
#include "ui/document/known_files.h"
#include "ui/widgets/theme.h"
#include "ui/window/file_commands.h"
#include "ui/window/main_window.h"

int main(int argc, char** argv) {
  using namespace stagecut;

  CLI::App command("Shows a pipeline-parallel training plan in a window. Without a model, it opens a sample.",
                   "stagecut");
  command.set_version_flag("--version", "stagecut " + std::string(version()));
  const PlanArguments arguments(command);
  if (const auto status = parse_arguments(command, argc, argv)) return *status;
  Opening opening;
  try {
    opening = arguments.opening();
  } catch (const Error& error) {
    std::cerr << "stagecut: " << error.what() << '\n';
    return 2;
  }
  if (!ui::has_display()) {
    std::cerr << "stagecut: there is no display; `stagecut-cli report MODEL -o report.svg` draws a plan without one\n";
    return 2;
  }

  // Qt would take options of its own from the arguments, and set the C library's locale.
  int only_the_name = 1;
  const QApplication application(only_the_name, argv);
  std::setlocale(LC_NUMERIC, "C");
  QApplication::setOrganizationName("stagecut");
  QApplication::setApplicationName("stagecut");
  QApplication::setWindowIcon(ui::application_icon());
  ui::apply_theme(QSettings().value("dark", QApplication::palette().base().color().lightness() < 128).toBool());

  std::error_code ignored;
  const Path showcase = ui::samples_folder() / "showcase.plan.json";
  if (opening.is_empty() && std::filesystem::exists(showcase, ignored)) opening.path = showcase;

  ui::Document document;
  ui::MainWindow window(document);
  window.show();
  if (!opening.is_empty()) window.files().open(opening);
  window.files().offer_recovery();
  return QApplication::exec();
}
