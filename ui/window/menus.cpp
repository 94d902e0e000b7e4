#include <QActionGroup>
#include <QDockWidget>
#include <QMenuBar>
#include <QMessageBox>
#include <QSettings>
#include <QStatusBar>
#include <QTabWidget>

#include "core/base/embedded.h"
#include "core/picture/scene/captions.h"
#include "ui/dialogs/dialogs.h"
#include "ui/dialogs/manual_dialog.h"
#include "ui/document/edits.h"
#include "ui/document/known_files.h"
#include "ui/graph/graph_pane.h"
#include "ui/inspector/settings_panel.h"
#include "ui/learn/lesson_bar.h"
#include "ui/panels/outline_panel.h"
#include "ui/panels/problems_panel.h"
#include "ui/widgets/banner.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/pictures.h"
#include "ui/widgets/text.h"
#include "ui/widgets/theme.h"
#include "ui/window/file_commands.h"
#include "ui/window/main_window.h"
#include "ui/window/plan_bar.h"

namespace stagecut::ui {

QAction* MainWindow::add_action(QMenu* menu, const QString& text, const QKeySequence& keys, Needs needs,
                                const std::function<void()>& run) {
  QAction* action = menu->addAction(text, keys, this, run);
  action->setObjectName(action->iconText().remove(u'…'));
  actions_.emplace_back(action, needs);
  return action;
}

void MainWindow::enable_actions() {
  const Selection& selection = document_.selection();
  const bool shown = document_.is_open() && page() == Page::Graph;
  const std::array met{true,
                       lesson_->is_running(),
                       document_.is_open(),
                       shown || page() == Page::Whiteboard,
                       shown,
                       shown && !selection.nodes.empty(),
                       shown && !selection_name(document_).empty(),
                       shown && selection.boundary >= 0,
                       shown && document_.baseline().has_value(),
                       shown && document_.solution().model->launch != nullptr};
  for (const auto& [action, needs] : actions_) action->setEnabled(met[static_cast<int>(needs)]);
}

void MainWindow::add_edit_menu() {
  QMenu* menu = menus_->addMenu(tr("&Edit"));
  QAction* undo = undo_group_.createUndoAction(this, tr("&Undo"));
  QAction* redo = undo_group_.createRedoAction(this, tr("&Redo"));
  undo->setShortcut(QKeySequence::Undo);
  redo->setShortcuts({{"Ctrl+Shift+Z"}, {"Ctrl+Y"}});
  menu->addActions({undo, redo});
  menu->addSeparator();
  add_action(menu, tr("&Find"), QKeySequence::Find, Needs::Model, [this] {
    outline_->parentWidget()->show();
    outline_->focus_find();
  });
  connect(outline_, &OutlinePanel::find_left, this, [this] { canvas().setFocus(); });
  menu->addSeparator();
  QMenu* destinations = add_live_menu(menu, tr("&Move to stage"), [this](QMenu& pieces) {
    const Setup& setup = document_.solution().plan.setup;
    for (const PieceId piece : setup.piece_ids())
      pieces.addAction(qt(band_title(setup, piece)), this, [this, piece] { move_selection(document_, piece); });
  });
  actions_.emplace_back(destinations->menuAction(), Needs::Nodes);
  graph_menu_->addActions(
      {destinations->menuAction(),
       add_action(menu, tr("Keep module &together in automatic cuts"), {}, Needs::Name,
                  [this] { keep_selection_together(document_); }),
       add_action(menu, tr("&Hold on this stage in automatic cuts"), {}, Needs::Nodes,
                  [this] { hold_selection(document_); }),
       add_action(menu, tr("Free&ze or train again"), {}, Needs::Nodes, [this] { toggle_frozen(document_); })});
  menu->addSeparator();
  add_action(menu, tr("Select next &boundary"), {Qt::Key_B}, Needs::Model, [this] { graph_->select_boundary(1); });
  add_action(menu, tr("Select &previous boundary"), {"Shift+B"}, Needs::Model, [this] { graph_->select_boundary(-1); });
  graph_menu_->addAction(add_action(menu, tr("&Lock or free boundary"), {Qt::Key_L}, Needs::Boundary, [this] {
    graph_->drop();
    toggle_lock(document_, document_.selection().boundary);
  }));
  add_action(menu, tr("Free &all boundaries"), {"Shift+L"}, Needs::Model, [this] { free_all_boundaries(document_); });
  graph_menu_->addSeparator();
}

void MainWindow::add_view_menu() {
  QMenu* menu = menus_->addMenu(tr("&View"));
  graph_menu_->addAction(add_action(menu, tr("Switch between graph and &map"), {Qt::Key_M}, Needs::Model, [this] {
    graph_->choose_map(!graph_->shows_map());
    if (document_.selection() != Selection{} && !graph_->shows_map()) canvas().reveal_selection();
  }));
  QMenu* widths = menu->addMenu(tr("Map's &widths by"));
  add_action(widths, tr("Time taken"), {}, Needs::Model, [this] { graph_->set_measure(MapMeasure::Time); });
  add_action(widths, tr("Memory held"), {}, Needs::Model, [this] { graph_->set_measure(MapMeasure::Memory); });
  menu->addSeparator();
  graph_menu_->addActions(
      {add_action(menu, tr("&Open selection"), {Qt::Key_E}, Needs::Nodes, [this] { graph_->open_selection(); }),
       add_action(menu, tr("Fo&ld selection"), {Qt::Key_C}, Needs::Nodes, [this] { canvas().fold_selection(); })});
  graph_->add_button(
      add_action(menu, tr("Open &all"), {"Shift+E"}, Needs::Model, [this] { canvas().keeper().fold_all(true); }));
  graph_->add_button(
      add_action(menu, tr("Fold all"), {"Shift+C"}, Needs::Model, [this] { canvas().keeper().fold_all(false); }));
  menu->addSeparator();
  graph_->add_button(add_action(menu, tr("&Fit"), {Qt::Key_Space}, Needs::Model, [this] { canvas().fit(); }));
  add_action(menu, tr("&Go to selection"), {Qt::Key_F}, Needs::Model, [this] { canvas().reveal_selection(); });
  add_action(menu, tr("Zoom &in"), {}, Needs::Model, [this] {
    canvas().zoom(1.25);
  })->setShortcuts({{"+"}, {"="}, {"Ctrl++"}, {"Ctrl+="}});
  add_action(menu, tr("&Zoom out"), {}, Needs::Model, [this] {
    canvas().zoom(0.8);
  })->setShortcuts({{"-"}, {"Ctrl+-"}});
  add_action(menu, tr("Actual size"), {"Ctrl+0"}, Needs::Model, [this] { canvas().zoom(1 / canvas().camera().scale); });
  menu->addSeparator();
  auto* reaches = new QActionGroup(this);
  reaches->setExclusionPolicy(QActionGroup::ExclusionPolicy::ExclusiveOptional);
  for (const auto& [text, key, reach] : {std::tuple{tr("Highlight &upstream"), Qt::Key_U, Reach::Upstream},
                                         {tr("Highlight &downstream"), Qt::Key_D, Reach::Downstream}}) {
    QAction* action = add_action(menu, text, {key}, Needs::Model, [this, reaches, reach] {
      canvas().keeper().set_reach(reaches->checkedAction() != nullptr ? reach : Reach::None);
    });
    action->setCheckable(true);
    graph_menu_->addAction(reaches->addAction(action));
  }
  QMenu* colors = menu->addMenu(tr("&Colour by"));
  for (const auto& [text, heat] : {std::pair{tr("Stage"), Heat::None},
                                   {tr("Compute"), Heat::Compute},
                                   {tr("Communication"), Heat::Communication},
                                   {tr("Memory"), Heat::Memory}}) {
    add_action(colors, text, {}, Needs::Model, [this, heat] { graph_->set_heat(heat); });
  }
  graph_menu_->addSeparator();
  add_picture_actions(*graph_menu_, this, "graph", [this] { return graph_->picture(); });
  menu->addSeparator();
  add_panel_actions(menu->addMenu(tr("&Panels")));
  QAction* dark = add_action(menu, tr("Dark &theme"), {}, Needs::Nothing, [this] {
    const bool wanted = &palette_of(*this) != &kDarkPalette;
    QSettings().setValue("dark", wanted);
    apply_theme(wanted);
  });
  dark->setCheckable(true);
  connect(menu, &QMenu::aboutToShow, this, [this, dark] { dark->setChecked(&palette_of(*this) == &kDarkPalette); });
}

void MainWindow::add_panel_actions(QMenu* menu) {
  add_action(menu, tr("Graph"), {"Ctrl+G"}, Needs::Model, [this] { canvas().setFocus(); });
  int number = 0;
  for (const QTabWidget* tabs : {bottom_tabs_, side_tabs_}) {
    for (int i = 0; i < tabs->count(); ++i)
      add_action(menu, tabs->tabText(i), {QString("Ctrl+%1").arg(++number)}, Needs::Model,
                 [this, title = tabs->tabText(i)] {
                   show_panel(title);
                   focus_within(*findChild<QWidget*>(title + " panel"));
                 });
  }
  menu->addSeparator();
  for (const QDockWidget* dock : findChildren<QDockWidget*>()) {
    menu->addAction(dock->toggleViewAction());
    actions_.emplace_back(dock->toggleViewAction(), Needs::Model);
  }
  add_action(menu, tr("Reset layout"), {}, Needs::Model, [this] { restoreState(first_layout_); });
}

void MainWindow::add_plan_menu() {
  QMenu* menu = menus_->addMenu(tr("&Plan"));
  QAction* cut = add_action(menu, tr("&Re-run cut"), {"Ctrl+R"}, Needs::Model, [this] {
    graph_->drop();
    document_.revise(tr("Re-run cut"), [](Request&) {}, {.cut = true});
  });
  QAction* search = add_action(menu, tr("&Search strategies"), {"Ctrl+Shift+R"}, Needs::Model, [this] {
    document_.revise(tr("Search strategies"), [](Request&) {}, {.strategies = true});
  });
  plan_bar_->add_button(cut, tr("Balance the stages again, keeping the locked boundaries"));
  plan_bar_->add_button(search, tr("Find the best strategies for all operators that are not pinned"));
  add_action(menu, tr("Choose a strategy to &pin"), {Qt::Key_S}, Needs::Nodes, [this] {
    show_panel(tr("Inspector"));
    auto* strategies = findChild<QWidget*>(tr("Strategies"));
    if (strategies->isVisible()) strategies->setFocus();
    if (!strategies->isVisible())
      statusBar()->showMessage(tr("  Strategies belong to one operator, on a stage with several shards."), 6000);
  });
  connect(findChild<ProblemsPanel*>(), &ProblemsPanel::setting_wanted, this, [this](const QString& name) {
    show_panel(tr("Settings"));
    findChild<SettingsPanel*>()->go_to(name);
  });
  add_action(menu, tr("Cancel &work"), {"Ctrl+."}, Needs::Nothing, [this] { document_.job().cancel(); });
  menu->addSeparator();
  add_action(menu, tr("&Enter a split…"), {"Ctrl+L"}, Needs::Model, [this] { open_split_dialog(document_, this); });
  add_action(menu, tr("The la&unch's settings…"), {}, Needs::Launch, [this] { files_->show_launch_settings(); });
  add_action(menu, tr("&Dimensions…"), {"Ctrl+D"}, Needs::Model, [this] { open_dims_dialog(document_, this); });
  add_action(menu, tr("&Hardware…"), {}, Needs::Model,
             [this] { open_hardware_dialog(document_, data_folder("hardware").toStdString(), this); });
  QAction* combine = add_action(menu, tr("&Combine parallel branches"), {}, Needs::Model, [this] {
    set_plan_option(document_, "combine",
                    document_.solution().plan.request.graph.combine ? Strings{} : Strings{"true"});
  });
  combine->setCheckable(true);
  connect(menu, &QMenu::aboutToShow, this,
          [this, combine] { combine->setChecked(document_.solution().plan.request.graph.combine); });
  menu->addSeparator();
  add_action(menu, tr("Keep as &baseline"), {"Ctrl+B"}, Needs::Model,
             [this] { document_.set_baseline(document_.solution()); });
  add_action(menu, tr("Compare with a sa&ved plan…"), {}, Needs::Model, [this] { files_->choose_baseline(); });
  add_action(menu, tr("C&lear baseline"), {"Ctrl+Shift+B"}, Needs::Baseline,
             [this] { document_.set_baseline(std::nullopt); });
}

void MainWindow::add_help_menu() {
  QMenu* menu = menus_->addMenu(tr("&Help"));
  add_action(menu, tr("&Manual"), {Qt::Key_F1}, Needs::Nothing, [this] { open_manual(this); });
  add_action(menu, tr("&Keys"), {"?"}, Needs::Nothing, [this] { open_keys_dialog(*menus_, this); });
  QAction* hints = add_action(menu, tr("What to &try"), {}, Needs::Model, [this] {
    banner_->inform(tr("Try dragging a boundary between two stages: every figure follows."),
                    {{tr("Open your launch…"), [this] { files_->choose_and_open(); }},
                     {tr("Take lesson 1"), [this] { lesson_actions_.front()->trigger(); }}});
  });
  // The first start opens a sample.
  connect(&document_, &Document::opened, this, [this, hints] {
    const bool is_first = is_sample(document_.solution().model_path) && !QSettings().value("welcomed").toBool();
    if (!is_first || !banner_->isHidden() || lesson_->is_running()) return;
    QSettings().setValue("welcomed", true);
    hints->trigger();
  });
  add_action(menu, tr("&About"), {}, Needs::Nothing, [this] {
    QMessageBox::about(this, "Stagecut",
                       tr("Stagecut %1\nAn inspector for pipeline-parallel training plans.").arg(qt(version())));
  });
}

}  // namespace stagecut::ui
