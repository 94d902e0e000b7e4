#include <QClipboard>
#include <QFileInfo>
#include <QGuiApplication>
#include <QMenuBar>

#include "core/learn/board_file.h"
#include "core/schedule/schedule_csv.h"
#include "core/write/report.h"
#include "ui/dialogs/dialogs.h"
#include "ui/document/edits.h"
#include "ui/document/known_files.h"
#include "ui/graph/canvas.h"
#include "ui/learn/board_files.h"
#include "ui/learn/lesson_bar.h"
#include "ui/learn/saving.h"
#include "ui/learn/whiteboard.h"
#include "ui/panels/time_panels.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/file_dialogs.h"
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
  add_action(menu, tr("Open a board or a CS&V schedule…"), {}, Needs::Nothing,
             [this] { board_files_->choose_and_open(); });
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
  add_action(menu, tr("Re&load model"), {Qt::Key_F5}, Needs::Model, [this] {
    if (document_.solution().model_path.empty()) {
      files_->reopen_launch();
    } else {
      reload_model(document_);
    }
  });
  menu->addSeparator();
  add_save_actions(menu);
  menu->addSeparator();
  add_action(menu, tr("&Export report…"), {"Ctrl+E"}, Needs::Model, [this] {
    const Path path = files_->ask_report_path();
    if (!path.empty()) files_->export_report(path, canvas().keeper().current_scene());
  });
  add_action(menu, tr("Export &trainer settings…"), {"Ctrl+Shift+E"}, Needs::Model,
             [this] { open_export_dialog(document_, this); });
  add_action(menu, tr("Export the order for P&yTorch…"), {}, Needs::Page, [this] {
    const Path path = ask_save_path_ending(this, tr("Export the order for PyTorch"), "schedule.csv", "csv");
    if (path.empty()) return;
    reporting_errors(this, [&] {
      write_file(path, page() == Page::Whiteboard ? board_csv(whiteboard_->board())
                                                  : schedule_csv(*document_.solution().plan.setup.schedule));
    });
  });
  add_picture_menus(menu);
  menu->addSeparator();
  add_action(menu, tr("Start &page"), {}, Needs::Nothing, [this] { show_page(Page::Start); });
  add_action(menu, tr("&Back to the model"), {}, Needs::Document, [this] { show_page(Page::Graph); });
  add_action(menu, tr("&Quit"), {"Ctrl+Q"}, Needs::Nothing, [this] { close(); });
}

/// They save what is on show. In a lesson, Save is for the student's answers.
void MainWindow::add_save_actions(QMenu* menu) {
  QAction* save = add_action(menu, tr("&Save plan"), QKeySequence::Save, Needs::Page, [this] {
    if (lesson_->takes_answers()) {
      lesson_->answers().save();
    } else if (page() == Page::Whiteboard) {
      board_files_->save();
    } else {
      files_->save();
    }
  });
  QAction* save_as = add_action(menu, tr("Save plan &as…"), {"Ctrl+Shift+S"}, Needs::Page, [this] {
    if (page() == Page::Whiteboard) {
      board_files_->save_as();
    } else {
      files_->save_as();
    }
  });
  connect(menu, &QMenu::aboutToShow, this, [this, save, save_as] {
    save->setText(page() == Page::Whiteboard ? tr("&Save board") : tr("&Save plan"));
    if (lesson_->takes_answers()) save->setText(tr("&Save answers…"));
    save_as->setText(page() == Page::Whiteboard ? tr("Save board &as…") : tr("Save plan &as…"));
  });
}

void MainWindow::add_picture_menus(QMenu* menu) {
  QMenu* exports = menu->addMenu(tr("Export p&icture"));
  QMenu* copies = menu->addMenu(tr("&Copy picture"));
  const auto slide = [this] {
    return page() == Page::Whiteboard ? whiteboard_->slide() : slide_of(document_, time_range_.look());
  };
  const auto slide_picture = [slide]() -> Picture {
    return [shown = slide()] { return draw_slide(shown, kLightPalette); };
  };
  add_action(copies, tr("Slide"), {}, Needs::Page, [this, slide_picture] {
    copy_picture(this, "slide", slide_picture());
  })->setObjectName("Copy slide");
  add_action(exports, tr("Slide…"), {}, Needs::Page, [this, slide_picture] {
    export_picture(this, "slide", slide_picture());
  })->setObjectName("Export slide");
  add_action(exports, tr("Playback as an animated SVG…"), {}, Needs::Page,
             [this, slide] { export_film(this, slide()); });
  add_action(exports, tr("Playback as numbered frames…"), {}, Needs::Page,
             [this, slide] { export_frames(this, slide()); });
  exports->addSeparator();
  for (const auto& [title, view] : {std::pair{tr("Report"), ReportView::Whole},
                                    {tr("Map"), ReportView::Map},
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
