#include "ui/panels/plans_panel.h"

#include <QCheckBox>

#include "core/base/limits.h"
#include "core/base/lists.h"
#include "core/base/units.h"
#include "core/picture/draw_sweep.h"
#include "core/picture/summary.h"
#include "core/plan/choice_names.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/drawing_view.h"
#include "ui/widgets/table_view.h"
#include "ui/widgets/text.h"

namespace stagecut::ui {

namespace {

Strings plan_row(const SweptPlan& plan) {
  const Setup& setup = plan.setup;
  Strings extras;
  if (plan.request.zero > 0) extras.push_back(fmt::format("ZeRO {}", plan.request.zero));
  if (plan.request.recompute != Recompute::None)
    extras.push_back(fmt::format("recompute {}", name_of(plan.request.recompute)));
  if (!plan.request.recompute_modules.empty())
    extras.push_back("recompute " + join(plan.request.recompute_modules, ","));
  if (plan.request.search.expert_parallel > 1)
    extras.push_back(fmt::format("experts over {}", plan.request.search.expert_parallel));
  if (plan.request.search.expert_shards) extras.push_back(counted(*plan.request.search.expert_shards, "expert shard"));
  if (plan.request.search.context_parallel > 1)
    extras.push_back(fmt::format("context over {}", plan.request.search.context_parallel));
  return {format_seconds(plan.step_s),
          pace_text(plan.throughput),
          fmt::format("{:.0f}", plan.throughput.flops_per_device / 1e12),
          format_percent(plan.throughput.mfu),
          format_bytes(plan.peak_bytes),
          std::string(plan.fits_text()),
          setup.chunks > 1 ? fmt::format("{} × {}", setup.stages, setup.chunks) : std::to_string(setup.stages),
          std::to_string(setup.shards),
          std::to_string(setup.replicas),
          fmt::format("{} × {}", setup.micro_batches, plan.micro_batch_size),
          setup.schedule_kind ? std::string(name_of(*setup.schedule_kind)) : "",
          join(extras, ", "),
          plan.trails};
}

}  // namespace

PlansPanel::PlansPanel(Document& document)
    : Panel(document, {&Document::changed}),
      devices_(make_spin_box(tr("Devices"), 1, limits::kDevices)),
      batch_(make_spin_box(tr("Global batch"), 1, 1 << 24)),
      keep_stages_(new QCheckBox(tr("Same stages"))),
      keep_schedule_(new QCheckBox(tr("Same schedule"))),
      start_(make_button(tr("Rank plans"), [this] { start_or_cancel(); })),
      status_(named(make_plain_label(), "Sweep status")),
      table_(new TableView(tr("Plans"), "rrrrrlrrrrlll", 12)) {
  plot_ = new DrawingView(tr("Plot of plans"), DrawingView::Height::Given, [this](Size size, const Palette& palette) {
    return draw_sweep(sweep_, this->document().solution(), size, palette, table_->current_row());
  });
  plot_->set_natural_width(290);
  plot_->on_click = [this](int row) {
    table_->mark_row(row);
    apply(row);
  };
  table_->on_choose = [this](int row) { apply(row); };
  status_->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
  QWidget* bar = make_row({make_plain_label(tr("Devices")), devices_, make_plain_label(tr("Global batch")), batch_,
                           keep_stages_, keep_schedule_, start_, status_},
                          3);
  static_cast<QHBoxLayout*>(bar->layout())->setStretchFactor(status_, 1);
  fill_column(this, {bar, make_row({table_, plot_})})->setStretch(1, 1);

  connect(&job_, &Job::busy_changed, this, [this](bool busy) {
    start_->setText(busy ? tr("Cancel") : tr("Rank plans"));
    status_->clear();
  });
  connect(&job_, &Job::progressed, this, [this](const QString& task, double fraction) {
    status_->setText(QString("%1 %2%").arg(task).arg(qRound(fraction * 100)));
  });
  connect(&job_, &Job::failed, status_, &QLabel::setText);
}

void PlansPanel::refresh() {
  const Solution& solution = document().solution();
  const bool other_hardware =
      !sweep_.plans.empty() && sweep_.plans.front().request.hardware != solution.plan.request.hardware;
  if (std::exchange(model_, solution.model) != solution.model || other_hardware) {
    job_.cancel();
    show_sweep({});
  }
  if (sweep_.plans.empty() && !job_.busy()) {
    const Setup& setup = solution.plan.setup;
    devices_->setValue(setup.devices());
    batch_->setValue(static_cast<int>(std::min<double>(batch_of(solution), batch_->maximum())));
  }
  plot_->refresh();
}

void PlansPanel::start_or_cancel() {
  if (job_.busy()) return job_.cancel();
  const Plan& plan = document().solution().plan;
  Request base = opened_for_sweep(plan.request);
  base.devices = devices_->value();
  base.global_batch = batch_->value();
  if (keep_stages_->isChecked()) base.stages = plan.setup.stages;
  if (keep_schedule_->isChecked()) base.schedule = plan.setup.schedule_kind;
  job_.start([model = model_, base](const Progress& progress) { return sweep(model, base, {}, progress); },
             [this](Sweep result) { show_sweep(std::move(result)); });
}

void PlansPanel::show_sweep(Sweep result) {
  sweep_ = std::move(result);
  std::vector<Strings> rows{{"Step", "Pace", "TFLOP/s", "MFU", "Peak", "Fits", "Stages", "Shards", "Replicas", "Batch",
                             "Schedule", "With", "Against the first"}};
  for (const SweptPlan& plan : sweep_.plans) rows.push_back(plan_row(plan));
  table_->set_rows(std::move(rows));
  status_->setText(sweep_.evaluated > 0
                       ? tr("%1 evaluated, %2 ruled out by estimates").arg(sweep_.evaluated).arg(sweep_.pruned)
                       : QString());
  if (!sweep_.plans.empty() && !sweep_.plans.front().fits) {
    status_->setText(tr("None fits; the smallest needs %1. Try more devices.")
                         .arg(qt(format_bytes(sweep_.plans.front().peak_bytes))));
  }
  plot_->refresh();
}

void PlansPanel::apply(int row) {
  document().replace(tr("Apply plan"),
                     [before = document().solution(), request = sweep_.plans[row].request](const Progress& progress) {
                       Solution after = solve(before.model, request, progress);
                       after.model_path = before.model_path;
                       return after;
                     });
}

}  // namespace stagecut::ui
