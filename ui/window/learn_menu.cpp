#include <QApplication>
#include <QDockWidget>
#include <QFileDialog>
#include <QMenuBar>
#include <QPlainTextEdit>
#include <QTabWidget>

#include "ui/dialogs/form_dialog.h"
#include "ui/graph/canvas.h"
#include "ui/learn/lesson_bar.h"
#include "ui/learn/whiteboard.h"
#include "ui/panels/playback_bar.h"
#include "ui/widgets/banner.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/file_dialogs.h"
#include "ui/widgets/text.h"
#include "ui/widgets/theme.h"
#include "ui/window/main_window.h"

namespace stagecut::ui {
namespace {

void ask_for_lesson_step(QWidget* parent, const std::function<void(const Path&, const std::string&)>& add) {
  const QString path =
      QFileDialog::getSaveFileName(parent, QObject::tr("Choose a lesson, or name a new one"), "my.lesson.json",
                                   QObject::tr("Lessons (*.lesson.json)"), nullptr, QFileDialog::DontConfirmOverwrite);
  if (path.isEmpty()) return;
  auto* dialog = new FormDialog(
      QObject::tr("Add a lesson step"),
      QObject::tr("What should the step say? {step}, {bubble} and {peak} stand for live figures."), parent);
  auto* text = named(new QPlainTextEdit, QObject::tr("Text"));
  dialog->form().addRow(QString(), text);
  dialog->ask([add, path, text] { add(path.toStdString(), text->toPlainText().toStdString()); });
}

}  // namespace

MainWindow& MainWindow::open_lesson(Lesson lesson) {
  MainWindow* window = this;
  // A lesson gets a window of its own, so that it can never cost anyone their work.
  const bool unused = !document_.is_open() && !document_.job().busy() && whiteboard_->undo_stack().count() == 0;
  if (!lesson_->is_running() && !unused) {
    auto* document = new Document;
    window = new MainWindow(*document);
    window->setAttribute(Qt::WA_DeleteOnClose);
    connect(window, &QObject::destroyed, document, &QObject::deleteLater);
    window->show();
  }
  window->lesson_->start(std::move(lesson));
  window->enable_actions();
  return *window;
}

void MainWindow::open_lesson_file(const Path& path) {
  reporting_errors(this, [&] { open_lesson(read_lesson(path)); });
}

void MainWindow::add_learn_menu() {
  QMenu* menu = menus_->addMenu(tr("&Learn"));
  int number = 0;
  for (const Lesson& lesson : built_in_lessons()) {
    lesson_actions_ += add_action(menu, QString("&%1  %2").arg(++number).arg(as_label(qt(lesson.title))), {},
                                  Needs::Nothing, [this, lesson] { open_lesson(lesson); });
  }
  menu->addSeparator();
  add_action(menu, tr("&Open a lesson…"), {}, Needs::Nothing, [this] {
    const Path path = ask_open_path(this, tr("Open a lesson"), {}, tr("Lessons (*.json)"));
    if (!path.empty()) open_lesson_file(path);
  });
  add_action(menu, tr("&Add this plan to a lesson…"), {}, Needs::Page, [this] {
    ask_for_lesson_step(this, [this](const Path& path, const std::string& text) {
      page() == Page::Whiteboard ? add_lesson_step(path, whiteboard_->board(), text)
                                 : add_lesson_step(path, document_.solution(), text);
      banner_->inform(tr("Added a step to %1.").arg(qt(path.string())),
                      {{tr("Run the lesson"), [this, path] { open_lesson_file(path); }}});
    });
  });
  add_action(menu, tr("Ne&xt step"), {"Alt+Right"}, Needs::Lesson, [this] { lesson_->advance(1); });
  add_action(menu, tr("Pre&vious step"), {"Alt+Left"}, Needs::Lesson, [this] { lesson_->advance(-1); });
  add_action(menu, tr("Show a so&lution"), {}, Needs::Lesson, [this] { lesson_->show_solution(); });
  menu->addSeparator();
  const auto playing = [this](const std::function<void(PlaybackBar&)>& act) {
    return [this, act] { act(page() == Page::Whiteboard ? whiteboard_->playback() : *playback_); };
  };
  add_action(menu, tr("&Play or pause the step"), {Qt::Key_P}, Needs::Page, playing(&PlaybackBar::play_or_pause));
  add_action(menu, tr("&Next pass"), {"."}, Needs::Page, playing([](PlaybackBar& bar) { bar.step(1); }));
  add_action(menu, tr("P&revious pass"), {","}, Needs::Page, playing([](PlaybackBar& bar) { bar.step(-1); }));
  add_action(menu, tr("&Stop playing"), {"Shift+P"}, Needs::Page, playing(&PlaybackBar::stop));
  QAction* present = add_action(menu, tr("Presentation &mode"), {Qt::Key_F11}, Needs::Nothing, [] {});
  present->setCheckable(true);
  connect(present, &QAction::toggled, this, &MainWindow::set_presenting);
}

}  // namespace stagecut::ui
