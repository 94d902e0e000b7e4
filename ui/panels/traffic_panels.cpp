#include "ui/panels/traffic_panels.h"

#include "core/base/lists.h"
#include "core/base/units.h"
#include "core/graph/queries.h"
#include "core/picture/collectives.h"
#include "core/picture/summary.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/table_view.h"
#include "ui/widgets/text.h"

namespace stagecut::ui {
namespace {

/// Rows under a header, and the node that each stands for.
struct NodeRows {
  std::vector<Strings> rows;
  std::vector<NodeId> nodes;
  std::string caption;
};

NodeRows collective_rows(const Solution& solution) {
  const Graph& graph = *solution.graph;
  const std::vector<Collective> collectives = collectives_of(solution);
  NodeRows result{{{"Each", "Times", "In all", "Collective", "Where", "Whole tensor", "Size", "Stages"}}};
  for (const Collective& each : collectives | std::views::take(5000)) {
    result.nodes.push_back(each.node);
    result.rows.push_back(
        {format_seconds(each.time_s), std::to_string(each.count), format_seconds(each.time_s * each.count), each.steps,
         (each.before ? "before " : "after ") + display_name(graph, each.node), shape_text(graph[each.tensor].type),
         format_bytes(graph[each.tensor].type.bytes()), as_ranges(indices_of(each.stages))});
  }
  return result;
}

NodeRows program_rows(const Solution& solution, int rank) {
  const Program program = make_program(*solution.graph, solution.plan, *solution.costs, solution.analysis->placement,
                                       solution.analysis->transfers, rank);
  NodeRows result{{{"Step", "Operator", "Module", "Name", "Result", "With"}}};
  for (const NodeId id : program.graph.nodes.ids()) {
    const Node& node = program.graph[id];
    const StepInfo& step = program.steps[id];
    const std::vector<TensorId>& tensors = node.outputs.empty() ? node.inputs : node.outputs;
    std::string with = step.group.empty() ? "" : "ranks " + as_ranges(step.group);
    if (step.peer) with = fmt::format("rank {}, tag {}", *step.peer, step.tag);
    result.rows.push_back({std::to_string(id.index), node.op,
                           step.origin ? (*solution.graph)[(*solution.graph)[step.origin].scope].path : "", node.name,
                           tensors.empty() ? "" : shape_text(program.graph[tensors.front()].type), with});
    result.nodes.push_back(step.origin);
  }
  result.caption = fmt::format("is on stage {}, and runs {} in the forward pass of one micro-batch", program.stage,
                               counted(program.graph.nodes.size(), "step"));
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
    : Panel(document, {&Document::changed}), table_(new TableView(tr("Collectives"), "rrrlllrl", 4)) {
  fill_column(this, {table_});
  table_->on_choose = [this](int row) {
    if (!job_.busy()) this->document().select_and_reveal({{listed_[row]}});
  };
}

void CollectivesPanel::refresh() {
  job_.start([solution = document().solution()](const Progress&) { return collective_rows(solution); },
             [this](NodeRows result) {
               listed_ = std::move(result.nodes);
               table_->set_rows(std::move(result.rows));
             });
}

ProgramPanel::ProgramPanel(Document& document)
    : Panel(document, {&Document::changed}),
      rank_(make_spin_box(tr("Rank"), 0, 0)),
      caption_(make_plain_label()),
      table_(new TableView(tr("Rank program"), "rlllll", 3)) {
  fill_column(this, {make_row({make_plain_label(tr("Rank")), rank_, caption_, nullptr}, 3), table_});
  connect(rank_, &QSpinBox::valueChanged, this, &ProgramPanel::invalidate);
  connect(&job_, &Job::failed, this, [this](const QString& message) {
    origins_.clear();
    table_->set_rows({Strings(6)});
    caption_->setText(message);
  });
  connect(&document, &Document::selection_changed, this, [this] {
    const std::vector<NodeId>& nodes = this->document().selection().nodes;
    if (!table_->hasFocus()) table_->mark_row(nodes.size() == 1 ? index_of(origins_, nodes.front()) : -1);
  });
  table_->on_choose = [this](int row) {
    if (!job_.busy() && origins_[row]) this->document().select_and_reveal({{origins_[row]}});
  };
}

void ProgramPanel::refresh() {
  rank_->setMaximum(document().solution().plan.setup.devices() - 1);
  job_.start([solution = document().solution(),
              rank = rank_->value()](const Progress&) { return program_rows(solution, rank); },
             [this](NodeRows result) {
               origins_ = std::move(result.nodes);
               table_->set_rows(std::move(result.rows));
               caption_->setText(qt(result.caption));
             });
}

}  // namespace stagecut::ui
