#include "ui/panels/traffic_panels.h"

#include "core/base/lists.h"
#include "core/base/units.h"
#include "core/picture/summary.h"
#include "core/program/collectives.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/table_view.h"
#include "ui/widgets/text.h"

namespace stagecut::ui {
namespace {

/// Rows under a header, and the node that each stands for.
struct NodeRows {
  std::vector<Strings> rows;
  std::vector<NodeId> nodes;
};

NodeRows collective_rows(const Solution& solution) {
  const auto collectives = across_stages(collectives_of(solution.plan.setup, *solution.costs, *solution.analysis));
  NodeRows result{{{"In a step", "Waited for", "Collective", "Axis", "Phase", "Where", "Size", "Most times", "Each",
                    "Links", "Stages"}}};
  for (const auto& [each, stages] : collectives | std::views::take(5000)) {
    result.nodes.push_back(each.node);
    result.rows.push_back(
        {format_seconds(each.total_s), format_seconds(each.exposed_s), each.op, std::string(name_of(each.parallelism)),
         std::string(pass_name(each.phase)), each.place, format_bytes(each.bytes), std::to_string(each.count),
         format_seconds(each.total_s / static_cast<double>(each.count)),
         each.level == LinkLevel::BetweenNodes ? "between nodes" : "in a node", as_ranges(indices_of(stages))});
  }
  return result;
}

}  // namespace

TransfersPanel::TransfersPanel(Document& document)
    : Panel(document, {&Document::figures_changed, &Document::selection_changed}),
      table_(new TableView(tr("Transfers"), kTransferAlignment, 2)) {
  caption_ = make_rich_label("Transfers shown", [&document](const QString&) { document.select({}); });
  caption_->setMargin(5);
  fill_column(this, {caption_, table_});
  table_->on_choose = [this](int row) {
    const Transfer& transfer = listed_[row];
    std::vector<NodeId> ends{this->document().graph()[transfer.tensor].producer, transfer.reader};
    std::erase(ends, NodeId{});
    this->document().select_and_reveal({ends, transfer.tensor});
  };
}

void TransfersPanel::refresh() {
  const Solution& solution = document().shown();
  const Selection& selection = document().selection();
  // Choosing a row selects its tensor, which should not lift the filter.
  if (!selection.tensor) boundary_ = selection.boundary;
  const std::vector<Strings> all = transfer_table(solution);
  std::vector<Strings> rows{all.front()};
  listed_.clear();
  for (int i = 0; i < length(solution.analysis->transfers); ++i) {
    const Transfer& transfer = solution.analysis->transfers[i];
    if (boundary_ >= 0 && !transfer.crosses(boundary_)) continue;
    rows.push_back(all[i + 1]);
    listed_.push_back(transfer);
  }
  table_->set_rows(std::move(rows));
  if (!selection.tensor) table_->mark_row(-1);
  caption_->setVisible(boundary_ >= 0 && boundary_ < solution.plan.setup.pieces());
  if (caption_->isVisible())
    caption_->setText(
        tr("Only what crosses the boundary after %1. %2")
            .arg(escaped(piece_name(solution.plan.setup, PieceId{boundary_})), link("all", tr("Show all"))));
}

CollectivesPanel::CollectivesPanel(Document& document)
    : Panel(document, {&Document::changed}), table_(new TableView(tr("Collectives"), "rrllllrrrll", 5)) {
  fill_column(this, {table_});
  table_->on_choose = [this](int row) {
    if (!job_.busy() && listed_[row]) this->document().select_and_reveal({{listed_[row]}});
  };
}

void CollectivesPanel::refresh() {
  job_.start([solution = document().solution()](const Progress&) { return collective_rows(solution); },
             [this](NodeRows result) {
               listed_ = std::move(result.nodes);
               table_->set_rows(std::move(result.rows));
             });
}

}  // namespace stagecut::ui
