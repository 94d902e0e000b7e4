#include "ui/inspector/strategy_picker.h"

#include <QCheckBox>
#include <QHeaderView>

#include "core/base/lists.h"
#include "core/picture/scene/captions.h"
#include "ui/document/edits.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/table_view.h"
#include "ui/widgets/text.h"

namespace stagecut::ui {

StrategyPicker::StrategyPicker(Document& document)
    : document_(document),
      table_(new TableView(tr("Strategies"), "lr", 0)),
      every_layer_(named(new QCheckBox(tr("In every layer")), tr("In every layer"))),
      unpin_(make_button(tr("Unpin"), [this] { unpin(document_, node_); })) {
  table_->setSelectionMode(QAbstractItemView::SingleSelection);
  table_->setUniformRowHeights(false);
  table_->header()->setToolTip(as_tooltip(kTuplesHelp));
  fill_column(this, {make_row({make_button(tr("Pin"), [this] { pin(); }), unpin_, every_layer_, nullptr}), table_}, 0,
              6);
  connect(table_, &QTreeView::activated, this, &StrategyPicker::pin);
  connect(&job_, &Job::failed, this, [this] { list({}); });
  hide();
}

void StrategyPicker::show_node(NodeId node) {
  const Solution& solution = document_.solution();
  setVisible(static_cast<bool>(node));
  if (node == node_ && solution.costs == costs_) return;
  node_ = node;
  costs_ = solution.costs;
  if (!node) return job_.cancel();
  unpin_->setVisible(solution.plan.strategies->sources[node] == Source::Pinned);
  every_layer_->setEnabled(!pin_target(*solution.graph, node, true).empty());
  job_.start([solution, node](const Progress&) { return alternatives(solution, node); },
             [this](std::vector<Alternative> found) { list(std::move(found)); });
}

void StrategyPicker::list(std::vector<Alternative> found) {
  constexpr int kMostShown = 4;
  constexpr int kCostWidth = 100;
  const double letter_size = 1.05 * fontInfo().pixelSize();  // the window's font may be wider than the measured one
  alternatives_ = std::move(found);
  std::vector<Strings> rows{{"Strategies, cheapest first",
                             document_.solution().plan.request.search.cost == CostKind::Time ? "Per step" : "Cost"}};
  int chosen = -1;
  for (const Alternative& each : alternatives_) {
    if (each.chosen) chosen = length(rows) - 1;
    const Strings words = wrapped(each.words, {letter_size}, std::max(width() - kCostWidth, 120));
    rows.push_back({fmt::format("{}{}\n{}", each.chosen ? "● " : "", tuples_text(each.tuples), join(words, "\n")),
                    cost_text(document_.solution(), each.cost)});
  }
  table_->set_rows(std::move(rows));
  int height = table_->header()->sizeHint().height() + 2;
  for (int row = 0; row < std::min(length(alternatives_), kMostShown); ++row) height += table_->sizeHintForRow(row);
  table_->setFixedHeight(height);
  table_->mark_row(chosen);
  table_->scrollToTop();
}

void StrategyPicker::pin() {
  const int row = table_->current_row();
  if (row >= 0 && !job_.busy()) pin_strategy(document_, node_, alternatives_[row].text, every_layer_->isChecked());
}

}  // namespace stagecut::ui
