#pragma once

#include <QMainWindow>
#include <QUndoGroup>

#include "core/learn/lesson.h"
#include "ui/document/document.h"
#include "ui/panels/time_view.h"

class QStackedWidget;
class QTabWidget;

namespace stagecut::ui {

class Banner;
class BoardFiles;
class Canvas;
class FileCommands;
class GraphPane;
class OutlinePanel;
class PlanBar;
class LessonBar;
class PlaybackBar;
class VerdictBar;
class Whiteboard;

/// Puts the views of one document together. docks.cpp arranges the panels, and the menu files have every action.
class MainWindow : public QMainWindow {
 public:
  explicit MainWindow(Document& document);
  ~MainWindow() override;
  Document& document() const { return document_; }
  FileCommands& files() { return *files_; }
  Canvas& canvas();

  /// Brings the panel of this title to the front.
  void show_panel(const QString& title);

  /// Returns the window that runs it: a new one, unless this one is empty or runs a lesson already.
  MainWindow& open_lesson(Lesson lesson);

 protected:
  bool event(QEvent* event) override;
  void closeEvent(QCloseEvent* event) override;
  void dragEnterEvent(QDragEnterEvent* event) override;
  void dropEvent(QDropEvent* event) override;

 private:
  /// What an action needs to be enabled. Document is an open model, and Page is that model or the whiteboard on show.
  /// All from Model on need the model to be on show; Name also needs a selection that selection_name can name.
  /// enable_actions lists the conditions in this order.
  enum class Needs : uint8_t { Nothing, Lesson, Document, Page, Model, Nodes, Name, Boundary, Baseline, Launch };

  enum class Page : uint8_t { Graph, Start, Whiteboard };

  void add_docks();
  QDockWidget* add_dock(const QString& title, QWidget* content, Qt::DockWidgetArea area);
  void follow_document();
  void make_room_for_stages();
  void make_room_for_timelines();
  void observe_document();
  Page page() const;
  void show_page(Page page);
  void show_title();
  void open_lesson_file(const Path& path);
  void add_lesson_step_from_page();
  void title_lesson_actions();
  void follow_lesson();
  void show_panels_of(const LessonStep& step);
  void magnify();
  void set_presenting(bool presenting);
  void arrange_docks();
  void show_problem_count();

  QAction* add_action(QMenu* menu, const QString& text, const QKeySequence& keys, Needs needs,
                      const std::function<void()>& run);
  void add_file_menu();
  void add_save_actions(QMenu* menu);
  void add_picture_menus(QMenu* menu);
  void add_edit_menu();
  void add_view_menu();
  void add_panel_actions(QMenu* menu);
  void add_plan_menu();
  void add_learn_menu();
  void add_help_menu();
  void enable_actions();

  Document& document_;
  TimeRange time_range_;
  QUndoGroup undo_group_;  ///< of the document and the whiteboard
  QMenuBar* menus_;
  VerdictBar* verdict_;
  Banner* banner_;
  GraphPane* graph_;
  PlanBar* plan_bar_;
  FileCommands* files_;
  QStackedWidget* pages_;
  Whiteboard* whiteboard_;
  BoardFiles* board_files_;
  LessonBar* lesson_;
  PlaybackBar* playback_ = nullptr;
  OutlinePanel* outline_ = nullptr;
  QDockWidget* stages_dock_ = nullptr;
  QTabWidget* side_tabs_ = nullptr;
  QTabWidget* bottom_tabs_ = nullptr;
  QMenu* graph_menu_;
  QList<QAction*> start_actions_;
  QList<QAction*> lesson_actions_;
  bool told_of_graphviz_ = false;
  bool made_narrow_ = false;
  std::vector<std::pair<QAction*, Needs>> actions_;
  QByteArray first_layout_;
  bool presenting_ = false;
  QByteArray working_layout_;  ///< the user's own, while the page, a lesson or the presentation has put docks away
};

}  // namespace stagecut::ui
