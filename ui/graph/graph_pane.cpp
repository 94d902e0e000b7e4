#include "ui/graph/graph_pane.h"

#include <QEvent>
#include <QStackedWidget>
#include <QTabBar>
#include <QToolButton>

#include "core/base/lists.h"
#include "ui/graph/minimap.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/paint.h"
#include "ui/widgets/text.h"
#include "ui/widgets/theme.h"

namespace stagecut::ui {

GraphPane::GraphPane(Document& document)
    : document_(document),
      canvas_(new Canvas(document)),
      map_(new MapView(document)),
      map_area_(make_scrolling(map_)),
      tabs_(named(new QTabBar, tr("Graph or map"))),
      views_(new QStackedWidget),
      coloring_(named(new QComboBox, tr("Colour by"))),
      measure_(named(new QComboBox, tr("Width by"))) {
  path_ = make_rich_label("Breadcrumbs", [this](const QString& target) {
    const GroupId group{target.toInt()};
    if (group.index >= document_.outline()->groups.size()) return;
    const auto nodes = document_.outline()->nodes_of(group);
    document_.select_and_reveal(group == kRootGroup ? Selection{} : Selection{{nodes.begin(), nodes.end()}});
  });
  path_->setWordWrap(false);
  path_->setIndent(24);
  path_->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
  coloring_->addItems({tr("Colour by stage"), tr("Heat: compute"), tr("Heat: communication"), tr("Heat: memory")});
  measure_->addItems({tr("Width by time"), tr("Width by memory")});
  measure_->hide();
  tabs_->addTab(tr("Graph"));
  tabs_->addTab(tr("Map"));
  tabs_->setToolTip(tr("The graph shows what is where. The map shows every stage at once. M switches."));
  tabs_->setDrawBase(false);
  tabs_->setUsesScrollButtons(false);
  tabs_->setFocusPolicy(Qt::NoFocus);
  graph_controls_ = make_row({coloring_});
  graph_controls_->setMinimumWidth(1);  // in a narrow window, the menu has the same
  QWidget* bar = make_row({tabs_, path_, graph_controls_, measure_}, 3);
  static_cast<QHBoxLayout*>(bar->layout())->setStretch(1, 1);
  QWidget* graph = make_row({canvas_, new Minimap(*canvas_)});
  graph->layout()->setSpacing(0);
  views_->addWidget(graph);
  views_->addWidget(map_area_);
  fill_column(this, {bar, views_})->setStretch(1, 1);

  connect(tabs_, &QTabBar::tabBarClicked, this, [this](int index) { choose_map(index == 1); });
  connect(coloring_, &QComboBox::currentIndexChanged, this,
          [this](int index) { canvas_->keeper().set_heat(static_cast<Heat>(index)); });
  connect(measure_, &QComboBox::currentIndexChanged, this,
          [this](int index) { map_->set_measure(static_cast<MapMeasure>(index)); });
  connect(map_, &MapView::opening_requested, this, &GraphPane::open_selection);
  connect(map_, &MapView::menu_requested, canvas_, &Canvas::menu_requested);
  connect(canvas_, &Canvas::overview_wanted, this, [this] {
    is_for_lessons_ = true;
    show_map(false);
  });
  connect(&document, &Document::about_to_show, this, [this] {
    is_chosen_ = false;
    pieces_ = 0;
    show_what_suits_the_plan();
  });
  connect(&document, &Document::changed, this, &GraphPane::show_what_suits_the_plan);
  connect(&document, &Document::reveal_requested, this, &GraphPane::follow_reveal);
  connect(&document, &Document::selection_changed, this, &GraphPane::show_path);
  connect(&document, &Document::graph_changed, this, &GraphPane::show_path);
}

bool GraphPane::shows_map() const {
  return views_->currentWidget() == map_area_;
}

void GraphPane::choose_map(bool wanted) {
  is_chosen_ = true;
  show_map(wanted);
  canvas_->setFocus();
}

void GraphPane::show_map(bool shown) {
  if (shown == shows_map()) return;
  drop();
  const bool had_focus = canvas_->hasFocus();
  canvas_->setFocusProxy(shown ? map_ : nullptr);
  tabs_->setCurrentIndex(shown ? 1 : 0);
  views_->setCurrentIndex(shown ? 1 : 0);
  graph_controls_->setVisible(!shown);
  measure_->setVisible(shown);
  if (had_focus) canvas_->setFocus();
}

/// When the number of pieces changes, turns to the map if the graph's bands could not all be seen with their headers.
/// Only a newly opened plan turns back to the graph. The user's own choice and lessons override this.
void GraphPane::show_what_suits_the_plan() {
  constexpr int kLeastBand = 90;
  constexpr int kBarsAndTimeline = 380;  // its own height is not known until it has been shown
  const int pieces = document_.solution().plan.setup.pieces();
  const int before = std::exchange(pieces_, pieces);
  if (before == pieces || is_chosen_ || is_for_lessons_) return;
  const bool is_crowded = pieces > 4 && pieces * kLeastBand > window()->height() - kBarsAndTimeline;
  if (is_crowded || before == 0) show_map(is_crowded);
}

/// The map can point at pieces, boundaries and whole tiles. For anything finer it gives way to the graph.
void GraphPane::follow_reveal() {
  if (!shows_map() || !document_.is_open()) return;
  const Selection& selection = document_.selection();
  const Tiling& tiling = document_.outline()->tiling;
  const NodeId node = selection.nodes.empty() ? NodeId{} : selection.nodes.front();
  if (selection.tensor || (node && length(selection.nodes) < tiling[tiling.of_node[node]].count)) {
    show_map(false);
    canvas_->reveal_selection();
    return;
  }
  PieceId piece = node ? document_.shown().analysis->placement.home(node) : selection.piece;
  if (selection.boundary >= 0) piece = PieceId{selection.boundary};
  if (!piece) return;
  const QPoint at = to_qt(map_->map().pieces[piece].rect.centre() * magnification_of(*map_)).toPoint();
  map_area_->ensureVisible(at.x(), at.y());
}

void GraphPane::set_heat(Heat heat) {
  coloring_->setCurrentIndex(static_cast<int>(heat));
  if (shows_map()) choose_map(false);
}

void GraphPane::set_measure(MapMeasure measure) {
  measure_->setCurrentIndex(static_cast<int>(measure));
  choose_map(true);
}

void GraphPane::add_button(QAction* action) {
  auto* button = new QToolButton;
  button->setDefaultAction(action);
  button->setAutoRaise(true);
  graph_controls_->layout()->addWidget(button);
}

Picture GraphPane::picture() const {
  return shows_map() ? map_->picture() : canvas_->picture();
}

void GraphPane::drop() {
  canvas_->drop();
  map_->drop();
}

void GraphPane::open_selection() {
  if (!shows_map()) return canvas_->open_selection();
  if (document_.selection().nodes.empty()) return;
  const Outline& outline = *document_.outline();
  const Group& group = outline[outline.around(document_.selection().nodes)];
  choose_map(false);
  if (group.parent && group.children > 0) canvas_->keeper().reveal(std::array{group.first_child});
  canvas_->reveal_selection();
}

void GraphPane::select_boundary(int step) {
  const int count = document_.is_open() ? document_.solution().plan.setup.pieces() - 1 : 0;
  if (count == 0) return;
  drop();
  const int now = document_.selection().boundary;
  document_.select_and_reveal({.boundary = (std::max(now, step > 0 ? -1 : 0) + step + count) % count});
  canvas_->setFocus();
}

/// A map that scrolls keeps its own size when the pane grows, though it may now fit.
void GraphPane::resizeEvent(QResizeEvent* /*event*/) {
  map_->forget_map();
}

void GraphPane::changeEvent(QEvent* event) {
  if (event->type() != QEvent::PaletteChange) return;
  path_->clear();
  show_path();
}

void GraphPane::show_path() {
  if (!document_.is_open()) return;
  const Outline& outline = *document_.outline();
  const std::vector<NodeId>& nodes = document_.selection().nodes;
  QStringList steps;
  for (GroupId group = nodes.empty() ? kRootGroup : outline.around(nodes); group; group = outline[group].parent) {
    steps.prepend(link(QString::number(group.index), escaped(elided_left(outline[group].title, {}, 180))));
  }
  path_->setText(steps.join(" › "));
}

}  // namespace stagecut::ui
