#include <QMenuBar>

#include "ui/learn/board_files.h"
#include "ui/learn/lesson_bar.h"
#include "ui/learn/saving.h"
#include "ui/learn/step_dialog.h"
#include "ui/learn/whiteboard.h"
#include "ui/panels/playback_bar.h"
#include "ui/widgets/banner.h"
#include "ui/widgets/file_dialogs.h"
#include "ui/widgets/text.h"
#include "ui/window/main_window.h"

namespace stagecut::ui {

MainWindow& MainWindow::open_lesson(Lesson lesson) {
  MainWindow* window = this;
  // A lesson gets a window of its own, so that it can never cost anyone their work.
  const bool unused = !document_.is_open() && !document_.job().busy() && whiteboard_->undo_stack().count() == 0 &&
                      board_files_->path().empty();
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

void MainWindow::add_lesson_step_from_page() {
  const Path path =
      ask_save_path_ending(this, tr("Choose a lesson, or name a new one"), "my.lesson.json", "lesson.json", true);
  if (path.empty()) return;
  const bool on_model = page() != Page::Whiteboard;
  const Figures figures = on_model ? figures_of(document_.solution()) : whiteboard_->figures();
  open_step_dialog(figures, on_model, this, [this, path, on_model](const StepDraft& draft) {
    if (on_model) {
      add_lesson_step(path, document_.solution(), draft);
    } else {
      add_lesson_step(path, whiteboard_->board(), draft);
    }
    banner_->inform(tr("Added a step to %1.").arg(qt(path.string())),
                    {{tr("Run the lesson"), [this, path] { open_lesson_file(path); }}});
  });
}

void MainWindow::title_lesson_actions() {
  int number = 0;
  for (const Lesson& lesson : built_in_lessons()) {
    QAction* action = lesson_actions_[number++];
    action->setText(QString("%1%2  %3%4")
                        .arg(number < 10 ? "&" : "")
                        .arg(number)
                        .arg(as_label(qt(lesson.title)), is_finished(lesson) ? "  ✓" : ""));
  }
}

void MainWindow::add_learn_menu() {
  QMenu* menu = menus_->addMenu(tr("&Learn"));
  for (const Lesson& lesson : built_in_lessons())
    lesson_actions_ += add_action(menu, qt(lesson.title), {}, Needs::Nothing, [this, lesson] { open_lesson(lesson); });
  title_lesson_actions();
  connect(menu, &QMenu::aboutToShow, this, &MainWindow::title_lesson_actions);
  menu->addSeparator();
  add_action(menu, tr("&Open a lesson…"), {}, Needs::Nothing, [this] {
    const Path path = ask_open_path(this, tr("Open a lesson"), {}, tr("Lessons (*.json)"));
    if (!path.empty()) open_lesson_file(path);
  });
  add_action(menu, tr("&Add this plan to a lesson…"), {}, Needs::Page, [this] { add_lesson_step_from_page(); });
  menu->addSeparator();
  add_action(menu, tr("Ne&xt step"), {"Alt+Right"}, Needs::Lesson, [this] { lesson_->advance(1); });
  add_action(menu, tr("Pre&vious step"), {"Alt+Left"}, Needs::Lesson, [this] { lesson_->advance(-1); });
  add_action(menu, tr("Show a so&lution"), {}, Needs::Lesson, [this] { lesson_->show_solution(); });
  add_action(menu, tr("Start the step a&gain"), {}, Needs::Lesson, [this] { lesson_->start_step_again(); });
  add_action(menu, tr("Save ans&wers…"), {}, Needs::Lesson, [this] { lesson_->answers().save(); });
  add_action(menu, tr("Op&en answers…"), {}, Needs::Lesson, [this] { lesson_->open_answers(); });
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
