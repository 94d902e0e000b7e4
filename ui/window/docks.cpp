// The panels around the graph, and how they make way for other pages and for presenting.
#include <QApplication>
#include <QDockWidget>
#include <QTabBar>
#include <QTabWidget>

#include <cmath>

#include "ui/inspector/inspector.h"
#include "ui/inspector/settings_panel.h"
#include "ui/learn/lesson_bar.h"
#include "ui/panels/outline_panel.h"
#include "ui/panels/plans_panel.h"
#include "ui/panels/playback_bar.h"
#include "ui/panels/problems_panel.h"
#include "ui/panels/program_panel.h"
#include "ui/panels/stages_panel.h"
#include "ui/panels/time_panels.h"
#include "ui/panels/traffic_panels.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/text.h"
#include "ui/widgets/theme.h"
#include "ui/window/main_window.h"
#include "ui/window/plan_bar.h"
#include "ui/window/verdict_bar.h"

namespace stagecut::ui {
namespace {

QTabWidget* make_tabs(const QString& name, std::initializer_list<std::pair<QString, QWidget*>> pages) {
  auto* tabs = named(new QTabWidget, name);
  for (const auto& [title, page] : pages) tabs->addTab(named(page, title + " panel"), title);
  return tabs;
}

}  // namespace

QDockWidget* MainWindow::add_dock(const QString& title, QWidget* content, Qt::DockWidgetArea area) {
  auto* dock = named(new QDockWidget(title), title + " dock");
  dock->setWidget(content);
  // Tabs say what a dock holds better than a title would.
  dock->setTitleBarWidget(content->inherits("QTabWidget") ? new QWidget : make_plain_label(title));
  addDockWidget(area, dock);
  return dock;
}

void MainWindow::add_docks() {
  outline_ = new OutlinePanel(document_);
  side_tabs_ = make_tabs(tr("Side panels"),
                         {{tr("Inspector"), new Inspector(document_)}, {tr("Settings"), new SettingsPanel(document_)}});
  bottom_tabs_ = make_tabs(tr("Bottom panels"), {{tr("Timeline"), new TimelinePanel(document_, time_range_)},
                                                 {tr("Memory"), new MemoryPanel(document_, time_range_)},
                                                 {tr("Transfers"), new TransfersPanel(document_)},
                                                 {tr("Collectives"), new CollectivesPanel(document_)},
                                                 {tr("Rank program"), new ProgramPanel(document_)},
                                                 {tr("Problems"), new ProblemsPanel(document_)},
                                                 {tr("Plans"), new PlansPanel(document_)}});
  playback_ = new PlaybackBar(
      time_range_, [this]() -> const Timeline& { return document_.shown().analysis->timeline; },
      [this] { return axis_length(document_); });
  bottom_tabs_->setCornerWidget(playback_);
  setCorner(Qt::BottomLeftCorner, Qt::LeftDockWidgetArea);

  QDockWidget* outline = add_dock(tr("Outline"), outline_, Qt::LeftDockWidgetArea);
  stages_dock_ = add_dock(tr("Stages"), new StagesPanel(document_, time_range_), Qt::LeftDockWidgetArea);
  QDockWidget* side = add_dock(tr("Inspector and settings"), side_tabs_, Qt::RightDockWidgetArea);
  QDockWidget* bottom = add_dock(tr("Timeline and tables"), bottom_tabs_, Qt::BottomDockWidgetArea);
  outline->setMinimumWidth(280);
  side->setMinimumWidth(300);
  resizeDocks({outline, side}, {290, 320}, Qt::Horizontal);
  resizeDocks({outline, stages_dock_, bottom}, {height() - 440, 320, std::max(190, height() * 22 / 100)}, Qt::Vertical);
  first_layout_ = saveState();
}

void MainWindow::make_room_for_stages() {
  auto* outline = static_cast<QDockWidget*>(outline_->parentWidget());
  // A narrow window starts without the left docks, since the map has the stages' figures too.
  constexpr int kNarrowWindow = 1100;
  if (width() < kNarrowWindow && !lesson_->is_running() && !std::exchange(made_narrow_, true)) {
    outline->hide();
    stages_dock_->hide();
  }
  const int both = outline->height() + stages_dock_->height();
  const int wanted = std::min(120 + (20 * document_.solution().plan.setup.stages), both * 6 / 10);
  if (stages_dock_->height() < wanted) resizeDocks({outline, stages_dock_}, {both - wanted, wanted}, Qt::Vertical);
}

/// A baseline and a measured run each add a timeline below the plan's.
void MainWindow::make_room_for_timelines() {
  constexpr int kAxisAndLegend = 50;
  constexpr int kRow = 9;
  if (!document_.is_open() || lesson_->is_running()) return;
  const int timelines = 1 + (document_.baseline() ? 1 : 0) + (document_.solution().run() != nullptr ? 1 : 0);
  const int each = kAxisAndLegend + (kRow * document_.solution().plan.setup.stages);
  const int wanted = std::min(bottom_tabs_->tabBar()->height() + (timelines * each), height() / 3);
  auto* dock = static_cast<QDockWidget*>(bottom_tabs_->parentWidget());
  if (timelines > 1 && dock->height() < wanted) resizeDocks({dock}, {wanted}, Qt::Vertical);
}

void MainWindow::set_presenting(bool presenting) {
  presenting_ = presenting;
  magnify();
  // Until the layouts have settled, their old least sizes would distort the docks.
  QApplication::sendPostedEvents(nullptr, QEvent::LayoutRequest);
  arrange_docks();
}

void MainWindow::magnify() {
  constexpr double kPresenting = 1.4;
  constexpr double kNaturalWidth = 1300;
  const double factor = presenting_ ? kPresenting : 1;
  for (QWidget* part : std::initializer_list<QWidget*>{centralWidget(), bottom_tabs_, verdict_})
    set_magnification(*part, factor);
  // A lesson's text grows with the window even outside presentation mode, since it is often read from across a room.
  set_magnification(*lesson_, std::max(factor, std::floor(10 * width() / kNaturalWidth) / 10));
}

/// Shows the docks that suit the page, the lesson's step and presenting. The user's own layout is put aside in
/// `working_layout_` while any of those overrides it, and comes back afterwards.
void MainWindow::arrange_docks() {
  const LessonStep step = lesson_->is_running() ? lesson_->step() : LessonStep();
  const bool on_graph = page() == Page::Graph;
  const bool is_bare = !on_graph || presenting_ || step.show;
  const bool is_users_own = !is_bare && !step.controls;
  if (working_layout_.isEmpty() && !is_users_own) working_layout_ = saveState();
  if (!working_layout_.isEmpty() && !is_bare) restoreState(working_layout_);
  for (QTabWidget* tabs : {side_tabs_, bottom_tabs_}) {
    for (int i = 0; i < tabs->count(); ++i) {
      if (tabs->isTabVisible(i) == step.show.has_value()) tabs->setTabVisible(i, !step.show);
    }
  }
  // A step's free controls are in the lesson's bar, and Settings would offer the locked ones too.
  if (step.controls) side_tabs_->setTabVisible(side_tabs_->count() - 1, false);
  if (is_users_own) {
    working_layout_.clear();
  } else {
    plan_bar_->setVisible(on_graph && !step.controls);
  }
  if (is_bare) {
    for (QDockWidget* dock : findChildren<QDockWidget*>()) dock->hide();
  }
  if (on_graph && lesson_->is_running()) show_panels_of(step);
}

void MainWindow::show_panels_of(const LessonStep& step) {
  // A step about the inspector gives it the whole height.
  if (step.panel == "Inspector") bottom_tabs_->parentWidget()->hide();
  if (step.show && step.shows(Sight::Bars)) stages_dock_->show();
  if (step.show && step.shows(Sight::Inspector)) show_panel(tr("Inspector"));
  show_panel(qt(step.panel));
  if (step.show) {
    const int percent = step.point == Sight::Timeline ? 45 : 28;
    resizeDocks({static_cast<QDockWidget*>(bottom_tabs_->parentWidget())}, {height() * percent / 100}, Qt::Vertical);
  }
  TimelineLook look = time_range_.look();
  look.machine = step.show && step.shows(Sight::Machine);
  time_range_.set_look(look);
}

void MainWindow::show_panel(const QString& title) {
  for (QTabWidget* tabs : {side_tabs_, bottom_tabs_}) {
    if (auto* page = tabs->findChild<QWidget*>(title + " panel")) {
      if (!tabs->isTabVisible(tabs->indexOf(page))) tabs->setTabVisible(tabs->indexOf(page), true);
      tabs->setCurrentWidget(page);
      tabs->parentWidget()->show();
    }
  }
}

void MainWindow::show_problem_count() {
  const size_t count = document_.shown().analysis->problems.size();
  const int index = bottom_tabs_->indexOf(bottom_tabs_->findChild<QWidget*>(tr("Problems") + " panel"));
  const QString title = count == 0 ? tr("Problems") : tr("Problems (%1)").arg(count);
  if (bottom_tabs_->tabText(index) != title) bottom_tabs_->setTabText(index, title);
}

}  // namespace stagecut::ui
