#include "ui/panels/program_panel.h"

#include <QCheckBox>
#include <QComboBox>
#include <QHBoxLayout>
#include <QLabel>
#include <QSpinBox>

#include "core/base/lists.h"
#include "core/base/units.h"
#include "core/program/listing.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/table_view.h"
#include "ui/widgets/text.h"

namespace stagecut::ui {
namespace {

constexpr std::string_view kProgramAlignment = "lllrlll";

/// What the panel is asked to show.
struct ProgramView {
  RankId rank;
  int phase = 0;  ///< 0 for the whole step, 1 forward, 2 backward and 3 the update
  bool only_traffic = false;
};

struct ProgramRows {
  std::vector<Strings> rows{{"Step", "Name", "Result", "Time", "Traffic", "With", "Remark"}};
  std::vector<RowStyle> styles;
  std::vector<NodeId> nodes;
  std::string caption;

  void add(Strings row, RowStyle style, NodeId node) {
    row.resize(kProgramAlignment.size());
    rows.push_back(std::move(row));
    styles.push_back(style);
    nodes.push_back(node);
  }
};

void add_step_group(ProgramRows& result, std::string_view phase, const StepGroup& group, bool only_traffic) {
  const auto is_shown = [&](const ListedStep& step) { return step.parallelism || !only_traffic; };
  if (std::ranges::none_of(group.steps, is_shown)) return;
  result.add({std::string(phase), group.title}, RowStyle::Heading, NodeId{});
  for (const ListedStep& step : group.steps | std::views::filter(is_shown)) {
    const std::string traffic =
        step.parallelism ? fmt::format("{}, {}", name_of(*step.parallelism), format_bytes(step.bytes)) : "";
    result.add({step.op, step.name, shape_text(step.result), step.seconds > 0 ? format_seconds(step.seconds) : "",
                traffic, step.partners_text(), step.remark()},
               step.parallelism ? RowStyle::Marked : RowStyle::Plain, step.node);
  }
}

ProgramRows program_rows(const Solution& solution, const ProgramView& view) {
  const Listing listing = list_program(solution.plan.setup, *solution.costs, *solution.analysis, view.rank);
  ProgramRows result;
  int number = 0;
  for (const auto& [phase, steps] :
       {std::pair{"Forward", &listing.forward}, {"Backward", &listing.backward}, {"Update", &listing.update}}) {
    if (++number != view.phase && view.phase != 0) continue;
    for (const StepGroup& group : group_by_layer(*solution.graph, solution.plan.setup, *steps))
      add_step_group(result, phase, group, view.only_traffic);
  }
  result.caption = fmt::format("Stage {}: {} steps forward and {} back for each micro-batch, and {} to update",
                               listing.stage, listing.forward.size(), listing.backward.size(), listing.update.size());
  return result;
}

}  // namespace

ProgramPanel::ProgramPanel(Document& document)
    : Panel(document, {&Document::changed}),
      rank_(make_spin_box(tr("Rank"), 0, 0)),
      phase_(new QComboBox),
      only_traffic_(new QCheckBox(tr("Only traffic"))),
      caption_(make_plain_label()),
      table_(new TableView(tr("Rank program"), kProgramAlignment, 1)) {
  phase_->setObjectName(tr("Phase"));
  phase_->setAccessibleName(tr("Phase"));
  phase_->addItems({tr("Whole step"), tr("Forward"), tr("Backward"), tr("Update")});
  caption_->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
  QWidget* controls = make_row({make_plain_label(tr("Rank")), rank_, phase_, only_traffic_, caption_}, 3);
  static_cast<QHBoxLayout*>(controls->layout())->setStretchFactor(caption_, 1);
  fill_column(this, {controls, table_});
  connect(rank_, &QSpinBox::valueChanged, this, &ProgramPanel::invalidate);
  connect(phase_, &QComboBox::currentIndexChanged, this, &ProgramPanel::invalidate);
  connect(only_traffic_, &QCheckBox::toggled, this, &ProgramPanel::invalidate);
  connect(&job_, &Job::failed, this, [this](const QString& message) {
    origins_.clear();
    table_->set_rows(ProgramRows().rows);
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
  const ProgramView view{RankId{rank_->value()}, phase_->currentIndex(), only_traffic_->isChecked()};
  job_.start([solution = document().solution(), view](const Progress&) { return program_rows(solution, view); },
             [this](ProgramRows result) {
               origins_ = std::move(result.nodes);
               table_->set_rows(std::move(result.rows), std::move(result.styles));
               caption_->setText(qt(result.caption));
             });
}

}  // namespace stagecut::ui
