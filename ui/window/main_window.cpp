#include "ui/window/main_window.h"

#include <QCloseEvent>
#include <QMenuBar>
#include <QMimeData>
#include <QScreen>
#include <QSettings>
#include <QStackedWidget>
#include <QTabWidget>

#include "core/base/lists.h"
#include "ui/document/setting_words.h"
#include "ui/graph/graph_pane.h"
#include "ui/learn/board_files.h"
#include "ui/learn/lesson_bar.h"
#include "ui/learn/whiteboard.h"
#include "ui/panels/playback_bar.h"
#include "ui/panels/time_panels.h"
#include "ui/widgets/banner.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/text.h"
#include "ui/widgets/theme.h"
#include "ui/window/file_commands.h"
#include "ui/window/plan_bar.h"
#include "ui/window/start_page.h"
#include "ui/window/verdict_bar.h"

namespace stagecut::ui {

MainWindow::MainWindow(Document& document)
    : document_(document),
      menus_(new QMenuBar),
      verdict_(new VerdictBar(document_)),
      banner_(new Banner),
      graph_(new GraphPane(document_)),
      plan_bar_(new PlanBar(document_)),
      files_(new FileCommands(document_, *banner_, this,
                              [this](const Path& path) {
                                if (stagecut::lower(path.string()).ends_with(".lesson.json")) {
                                  open_lesson_file(path);
                                } else {
                                  board_files_->open(path);
                                }
                              })),
      pages_(new QStackedWidget),
      whiteboard_(new Whiteboard),
      board_files_(new BoardFiles(*whiteboard_)),
      lesson_(new LessonBar(document_, *whiteboard_)),
      graph_menu_(new QMenu(this)) {
  style_window(*this);
  setAcceptDrops(true);
  setWindowTitle("Stagecut");
  addToolBar(plan_bar_);
  setStatusBar(verdict_);
  auto* top = new QWidget;
  fill_column(top, {menus_, lesson_});
  setMenuWidget(top);
  auto* centre = new QWidget;
  fill_column(centre, {banner_, pages_})->setStretch(1, 1);
  undo_group_.addStack(&document_.undo_stack());
  undo_group_.addStack(&whiteboard_->undo_stack());
  setCentralWidget(centre);
  resize(QSize(1600, 1000).boundedTo(screen()->availableSize() - QSize(16, 64)));
  add_docks();
  add_file_menu();
  add_edit_menu();
  add_view_menu();
  add_plan_menu();
  add_learn_menu();
  add_help_menu();
  pages_->addWidget(graph_);
  pages_->addWidget(new StartPage(start_actions_, lesson_actions_, [this](const Path& path) { files_->open({path}); }));
  pages_->addWidget(make_scrolling(whiteboard_));  // so that it asks no width of the window while it is hidden
  observe_document();
  connect(&canvas(), &Canvas::menu_requested, this, [this](const QPoint& at) { graph_menu_->popup(at); });
  connect(&time_range_, &TimeRange::moment_changed, &canvas(), [this] {
    canvas().set_moment(time_range_.moment_of(axis_length(document_)));
    if (!time_range_.moment() || bottom_tabs_->isVisible()) return;
    bottom_tabs_->parentWidget()->show();  // it has the controls
    if (!bottom_tabs_->isTabVisible(bottom_tabs_->currentIndex())) show_panel(tr("Timeline"));
    QTimer::singleShot(0, &canvas(), &Canvas::fit);
  });
  connect(&canvas().keeper(), &SceneKeeper::scene_changed, this, [this] {
    if (canvas().keeper().scene()->makeshift && !std::exchange(told_of_graphviz_, true))
      banner_->inform(qt(kMakeshiftNote));
  });
  connect(lesson_, &LessonBar::step_set_up, this, &MainWindow::follow_lesson);
  connect(lesson_, &LessonBar::stopped, this, [this] { show_page(page()); });
  connect(board_files_, &BoardFiles::about_to_show, this, [this] {
    lesson_->stop();
    show_page(Page::Whiteboard);
  });
  connect(board_files_, &BoardFiles::path_changed, this, &MainWindow::show_title);
  connect(&whiteboard_->undo_stack(), &QUndoStack::cleanChanged, this, &MainWindow::show_title);

  const QSettings settings;
  restoreGeometry(settings.value("geometry").toByteArray());
  restoreState(settings.value("docks").toByteArray());
  show_page(Page::Start);
}

void MainWindow::observe_document() {
  connect(&document_, &Document::about_to_show, this, [this] { show_page(Page::Graph); });
  connect(&document_, &Document::opened, this, [this] {
    time_range_.set(0, 1);
    make_room_for_stages();
    make_room_for_timelines();
    playback_->stop();
    if (has_errors(document_.solution().analysis->problems) && !lesson_->is_running()) show_panel(tr("Problems"));
    follow_document();
    canvas().setFocus();
  });
  connect(&document_, &Document::changed, this, &MainWindow::follow_document);
  connect(&document_, &Document::saved, this, &MainWindow::follow_document);
  connect(&document_.undo_stack(), &QUndoStack::cleanChanged, this, &MainWindow::follow_document);
  connect(&document_, &Document::figures_changed, this, &MainWindow::show_problem_count);
  connect(&document_, &Document::selection_changed, this, &MainWindow::enable_actions);
  connect(&document_, &Document::baseline_changed, this, &MainWindow::enable_actions);
  connect(&document_, &Document::baseline_changed, this, &MainWindow::make_room_for_timelines);
  connect(&document_, &Document::edit_failed, this, [this](const QString& message) {
    banner_->warn(tr("Not changed: %1").arg(qt(joined(without_flags(message.toStdString())))));
  });
}

MainWindow::~MainWindow() {
  // Views act as they are hidden, which must happen while all that they use is still here.
  hide();
  whiteboard_->undo_stack().disconnect(this);
}

Canvas& MainWindow::canvas() {
  return graph_->canvas();
}

MainWindow::Page MainWindow::page() const {
  return static_cast<Page>(pages_->currentIndex());
}

void MainWindow::show_page(Page page) {
  if (page != Page::Graph) playback_->stop();
  if (page == Page::Whiteboard) banner_->hide();
  if (page != Page::Whiteboard) whiteboard_->playback().stop();

  if (page == Page::Start) title_lesson_actions();
  pages_->setCurrentIndex(static_cast<int>(page));

  QUndoStack* edits = page == Page::Whiteboard ? &whiteboard_->undo_stack() : &document_.undo_stack();
  undo_group_.setActiveStack(page == Page::Start ? nullptr : edits);
  verdict_->show_figures(page == Page::Graph);
  enable_actions();
  arrange_docks();
  show_title();
  if (page == Page::Whiteboard) whiteboard_->setFocus();
  if (page == Page::Start) pages_->currentWidget()->setFocus();
}

void MainWindow::follow_lesson() {
  if (lesson_->step().model.empty()) {
    board_files_->forget_path();
    return show_page(Page::Whiteboard);
  }
  arrange_docks();
  canvas().start_with_overview();
}

void MainWindow::follow_document() {
  enable_actions();
  if (banner_->is_warning()) banner_->hide();
  show_title();
}

void MainWindow::show_title() {
  if (lesson_->is_running()) return;
  const bool on_board = page() == Page::Whiteboard;
  std::string name = (on_board ? board_files_->path() : document_.plan_path()).filename().string();
  if (name.empty() && on_board) name = "Whiteboard";
  if (name.empty() && document_.is_open()) name = document_.graph().name;
  setWindowTitle(name.empty() ? "Stagecut[*]" : qt(printable(name)).replace("[*]", "[*][*]") + "[*] – Stagecut");
  setWindowModified(on_board ? !whiteboard_->undo_stack().isClean() : document_.is_modified());
}

bool MainWindow::event(QEvent* event) {
  // The inspector takes the full height only where that leaves room for the tabs below.
  if (event->type() == QEvent::Resize || event->type() == QEvent::LayoutRequest) {
    setCorner(Qt::BottomRightCorner, width() >= 1500 ? Qt::RightDockWidgetArea : Qt::BottomDockWidgetArea);
  }
  if (event->type() == QEvent::Resize) magnify();
  // Space fits the graph, unless a control that it would press has the focus.
  const bool on_control =
      qobject_cast<QAbstractButton*>(focusWidget()) != nullptr || qobject_cast<QComboBox*>(focusWidget()) != nullptr;
  if (event->type() == QEvent::ShortcutOverride && on_control &&
      static_cast<QKeyEvent*>(event)->key() == Qt::Key_Space) {
    event->accept();
    return true;
  }
  return QMainWindow::event(event);
}

void MainWindow::closeEvent(QCloseEvent* event) {
  files_->finish_exports();
  if (!lesson_->answers().settle_unsaved_answers()) return event->ignore();
  if (lesson_->is_running()) return;
  if (!files_->settle_unsaved_changes() || !board_files_->settle_unsaved_changes()) return event->ignore();
  QSettings settings;
  settings.setValue("geometry", saveGeometry());

  settings.setValue("docks", working_layout_.isEmpty() ? saveState() : working_layout_);
}

void MainWindow::dragEnterEvent(QDragEnterEvent* event) {
  const QMimeData& dragged = *event->mimeData();
  if (dragged.hasUrls() ? dragged.urls().value(0).isLocalFile() : dragged.hasText()) event->acceptProposedAction();
}

void MainWindow::dropEvent(QDropEvent* event) {
  event->acceptProposedAction();
  // A question about unsaved changes must not hold up the program that the file was dragged from.
  const QMimeData& dragged = *event->mimeData();
  const auto paths = mapped(dragged.urls(), [](const QUrl& url) { return Path(url.toLocalFile().toStdString()); });
  QTimer::singleShot(0, this, [this, paths, text = dragged.text()] {
    if (paths.empty()) {
      files_->paste_launch(text);
    } else {
      files_->open_dropped(paths);
    }
  });
}

}  // namespace stagecut::ui
