#include <QClipboard>
#include <QFileInfo>
#include <QGuiApplication>
#include <QMenuBar>

#include "core/write/report.h"
#include "ui/dialogs/dialogs.h"
#include "ui/document/edits.h"
#include "ui/document/known_files.h"
#include "ui/graph/canvas.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/pictures.h"
#include "ui/widgets/text.h"
#include "ui/window/file_commands.h"
#include "ui/window/main_window.h"

namespace stagecut::ui {

void MainWindow::add_file_menu() {
  QMenu* menu = menus_->addMenu(tr("&File"));
  start_actions_ +=
      add_action(menu, tr("&Open…"), QKeySequence::Open, Needs::Nothing, [this] { files_->choose_and_open(); });
  start_actions_ += add_action(menu, tr("Paste a la&unch…"), QKeySequence::Paste, Needs::Nothing,
                               [this] { files_->paste_launch(QGuiApplication::clipboard()->text()); });
  start_actions_ +=
      add_action(menu, tr("&New model…"), QKeySequence::New, Needs::Nothing, [this] { files_->new_model(); });
  start_actions_ +=
      add_action(menu, tr("New sc&hedule"), {"Ctrl+Shift+N"}, Needs::Nothing, [this] { show_page(Page::Whiteboard); });
  QMenu* runs = menu->addMenu(tr("Open a measure&d run"));
  add_action(runs, tr("From &files…"), {"Ctrl+M"}, Needs::Nothing, [this] { files_->runs().choose_files(); });
  add_action(runs, tr("From a f&older…"), {}, Needs::Nothing, [this] { files_->runs().choose_folder(); });
  const auto list = [this](QMenu& files, const QString& path, const QString& title) {
    files.addAction(as_label(title), this, [this, path] { files_->open({path.toStdString()}); });
  };
  add_live_menu(menu, tr("Open &recent"), [list](QMenu& files) {
    for (const QString& path : recent_files()) list(files, path, path);
  });
  add_live_menu(menu, tr("Open sa&mple"), [list](QMenu& files) {
    for (const Sample& sample : samples())
      list(files, sample.path, QFileInfo(sample.path).fileName() + ": " + sample.about);
  });
  add_action(menu, tr("Re&load model"), {Qt::Key_F5}, Needs::Model,
             [this] { document_.solution().model_path.empty() ? files_->reopen_launch() : reload_model(document_); });
  menu->addSeparator();
  add_action(menu, tr("&Save plan"), QKeySequence::Save, Needs::Document, [this] { files_->save(); });
  add_action(menu, tr("Save plan &as…"), {"Ctrl+Shift+S"}, Needs::Document, [this] { files_->save_as(); });
  menu->addSeparator();
  add_action(menu, tr("&Export report…"), {"Ctrl+E"}, Needs::Model, [this] {
    const Path path = files_->ask_report_path();
    if (!path.empty()) files_->export_report(path, canvas().keeper().current_scene());
  });
  add_action(menu, tr("Export &trainer settings…"), {"Ctrl+Shift+E"}, Needs::Model,
             [this] { open_export_dialog(document_, this); });
  add_picture_menus(menu);
  menu->addSeparator();
  add_action(menu, tr("Start &page"), {}, Needs::Nothing, [this] { show_page(Page::Start); });
  add_action(menu, tr("&Back to the model"), {}, Needs::Document, [this] { show_page(Page::Graph); });
  add_action(menu, tr("&Quit"), {"Ctrl+Q"}, Needs::Nothing, [this] { close(); });
}

void MainWindow::add_picture_menus(QMenu* menu) {
  QMenu* exports = menu->addMenu(tr("Export p&icture"));
  QMenu* copies = menu->addMenu(tr("&Copy picture"));
  for (const auto& [title, view] : {std::pair{tr("Report"), ReportView::Whole},
                                    {tr("Graph"), ReportView::Graph},
                                    {tr("Stages"), ReportView::Stages},
                                    {tr("Timeline"), ReportView::Timeline},
                                    {tr("Memory"), ReportView::Memory},
                                    {tr("Slices"), ReportView::Slices}}) {
    const auto take = [this, view]() -> Picture {
      return [solution = document_.solution(), options = ReportOptions{.baseline = document_.baseline(),
                                                                       .only = view,
                                                                       .scene = canvas().keeper().current_scene(),
                                                                       .embeds_plan = false}] {
        return draw_report(solution, options);
      };
    };
    const std::string name = title.toLower().toStdString();
    add_action(copies, title, {}, Needs::Model, [this, name, take] {
      copy_picture(this, name, take());
    })->setObjectName("Copy " + qt(name));
    if (view != ReportView::Whole)
      add_action(exports, title + "…", {}, Needs::Model, [this, name, take] {
        export_picture(this, name, take());
      })->setObjectName("Export " + qt(name));
  }
}

}  // namespace stagecut::ui
