#include "ui/panels/outline_panel.h"

#include <QHeaderView>
#include <QKeyEvent>
#include <QLineEdit>
#include <QScopedValueRollback>

#include "core/base/lists.h"
#include "core/graph/queries.h"
#include "core/picture/scene/find.h"
#include "ui/panels/outline_model.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/table_view.h"

namespace stagecut::ui {

OutlinePanel::OutlinePanel(Document& document)
    : Panel(document, {&Document::changed}),
      query_(named(new QLineEdit, tr("Find"))),
      model_(new OutlineModel(document, this)),
      tree_(named(new QTreeView, tr("Outline"))),
      results_(new TableView(tr("Matches"), "lr", 0)) {
  query_->setPlaceholderText(tr("Find a name, op:Conv, [2,128] or stage:3"));
  query_->setClearButtonEnabled(true);
  query_->installEventFilter(this);
  tree_->setModel(model_);
  tree_->setFrameShape(QFrame::NoFrame);
  tree_->setHeaderHidden(true);
  tree_->setUniformRowHeights(true);
  tree_->setIndentation(14);
  tree_->setIconSize({9, 9});
  tree_->setTextElideMode(Qt::ElideLeft);
  tree_->header()->setStretchLastSection(false);
  tree_->header()->setSectionResizeMode(0, QHeaderView::Stretch);
  tree_->setColumnWidth(1, 54);
  tree_->installEventFilter(this);
  results_->setTextElideMode(Qt::ElideLeft);
  results_->hide();
  results_->installEventFilter(this);
  fill_column(this, {make_row({query_}, 3), tree_, results_});

  connect(tree_->selectionModel(), &QItemSelectionModel::selectionChanged, this, [this](const QItemSelection& chosen) {
    if (following_ || chosen.isEmpty()) return;
    const auto nodes = this->document().outline()->nodes_of(OutlineModel::group_of(chosen.first().topLeft()));
    this->document().select_and_reveal({{nodes.begin(), nodes.end()}});
  });
  connect(&document, &Document::selection_changed, this, &OutlinePanel::follow_selection);
  connect(&document, &Document::figures_changed, this, &OutlinePanel::repaint_moved_rows);
  connect(&document, &Document::graph_changed, this, [this] { show_matches({}); });
  connect(query_, &QLineEdit::textChanged, this, &OutlinePanel::find);
  connect(query_, &QLineEdit::returnPressed, this, [this] {
    if (matches_.empty()) return;
    const int row = (results_->current_row() + 1) % (results_->model()->rowCount());
    results_->mark_row(row);
    results_->on_choose(row);
  });
  results_->on_choose = [this](int row) { this->document().select_and_reveal({{matches_[row]}}); };
}

void OutlinePanel::focus_find() {
  query_->setFocus();
  query_->selectAll();
}

bool OutlinePanel::eventFilter(QObject* watched, QEvent* event) {
  if (event->type() != QEvent::KeyPress) return false;
  const int key = static_cast<QKeyEvent*>(event)->key();
  if (key == Qt::Key_Escape) {
    Q_EMIT find_left();
    query_->clear();
    return true;
  }
  if (key != Qt::Key_Down || watched != query_) return false;
  (results_->isVisible() ? results_ : tree_)->setFocus();
  return true;
}

void OutlinePanel::refresh() {
  find();
  follow_selection();
}

/// A step of a drag moves a layer or two, and painting every row would take a sixth of its time.
void OutlinePanel::repaint_moved_rows() {
  const auto before = std::exchange(stages_in_view_, {});
  QWidget* view = tree_->viewport();
  for (QModelIndex row = tree_->indexAt({0, 0}); row.isValid(); row = tree_->indexBelow(row)) {
    const QRect rect = tree_->visualRect(row);
    if (rect.top() > view->height()) break;
    const GroupId group = OutlineModel::group_of(row);
    const RowStages stages{row.siblingAtColumn(1).data(), row.siblingAtColumn(0).data(Qt::DecorationRole)};
    stages_in_view_[group] = stages;
    if (!before.contains(group) || before.at(group) != stages)
      view->update(0, rect.top(), view->width(), rect.height());
  }
}

void OutlinePanel::follow_selection() {
  const QScopedValueRollback following(following_, true);
  const std::vector<NodeId>& nodes = document().selection().nodes;
  tree_->setCurrentIndex(nodes.empty() ? QModelIndex() : model_->index_of(document().outline()->around(nodes)));
}

void OutlinePanel::find() {
  const std::string query = query_->text().trimmed().toStdString();
  tree_->setVisible(query.empty());
  results_->setVisible(!query.empty());
  if (query.empty() || !document().is_open()) return job_.cancel();
  job_.start([solution = document().solution(),
              query](const Progress& progress) { return find_nodes(solution, query, progress); },
             [this](std::vector<NodeId> matches) { show_matches(std::move(matches)); });
}

void OutlinePanel::show_matches(std::vector<NodeId> matches) {
  constexpr int kMostListed = 5000;
  job_.cancel();
  matches_ = std::move(matches);
  const Solution& solution = document().solution();
  std::vector<Strings> rows{
      {counted(length(matches_), "match") + (length(matches_) > kMostListed ? ", the first listed" : ""), "Stage"}};
  for (const NodeId node : matches_ | std::views::take(kMostListed)) {
    rows.push_back({display_name(*solution.graph, node),
                    std::to_string(solution.plan.setup.stage_of(solution.analysis->placement.home(node)).index)});
  }
  results_->set_rows(std::move(rows));
}

}  // namespace stagecut::ui
