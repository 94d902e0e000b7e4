#include "ui/window/plan_bar.h"

#include <QAction>
#include <QLineEdit>

#include "core/options/options.h"
#include "ui/document/edits.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/number_box.h"
#include "ui/widgets/text.h"
#include "ui/widgets/wrapping_row.h"

namespace stagecut::ui {
namespace {

/// `title` is rich text.
QWidget* labelled(const QString& title, QWidget* control) {
  auto* label = new QLabel(title);
  label->setToolTip(control->toolTip());
  QWidget* pair = make_row({label, control});
  pair->layout()->setSpacing(4);
  return pair;
}

}  // namespace

PlanBar::PlanBar(Document& document)
    : QToolBar(tr("Plan bar")),
      document_(document),
      row_(new WrappingRow),
      buttons_(make_row({})),
      devices_(named(new QLabel, tr("Device count"))) {
  setObjectName("Plan bar");
  setMovable(false);
  row_->setContentsMargins(6, 0, 6, 0);
  addWidget(row_);
  trainer_ = make_choice(tr("Trainer"), "trainer");
  trainer_->setToolTip(tr("Keeps cuts, strategies and fixes to what this trainer can run"));
  row_->add(labelled(tr("Trainer"), trainer_));
  add_hardware();
  schedule_ = make_choice(tr("Schedule"), "schedule");
  schedule_->setPlaceholderText(tr("your own"));
  row_->add(labelled(tr("Schedule"), schedule_));

  row_->add(make_row({labelled(tr("Stages <b>PP</b>"), make_number(tr("Stages"), "stages", 3)),
                      labelled(tr("× Replicas <b>DP</b>"), make_number(tr("Replicas"), "replicas", 4)),
                      labelled(tr("× Shards <b>TP</b>"), make_number(tr("Shards"), "shards", 2)),
                      labelled(tr("× Context <b>CP</b>"), make_number(tr("Context shards"), "context-parallel", 2)),
                      devices_}));
  experts_ = labelled(tr("Experts <b>EP</b>"), make_number(tr("Expert ranks"), "expert-parallel", 3));
  row_->add(experts_);
  row_->add(labelled(tr("Chunks <b>VPP</b>"), make_number(tr("Chunks on a stage"), "chunks", 2)));

  sequence_ = labelled(tr("Sequence"), make_number(tr("Tokens in a sample"), "sequence", 6));
  row_->add(sequence_);
  global_batch_ = make_number(tr("Samples in a step"), "global-batch", 5);
  row_->add(
      make_row({labelled(tr("Micro-batch size"), make_number(tr("Samples in a micro-batch"), "micro-batch-size", 3)),
                labelled(tr("× Micro-batches"), make_number(tr("Micro-batches"), "micro-batches", 4)),
                labelled(tr("× DP = Global batch"), global_batch_)}));
  row_->add(buttons_);
  connect(&document, &Document::changed, this, &PlanBar::refresh);
  connect(&document, &Document::edit_failed, this, &PlanBar::refresh);
  // An edit that was cancelled leaves its choice behind.
  connect(
      &document.job(), &Job::busy_changed, this,
      [this] {
        if (!document_.job().busy()) refresh();
      },
      Qt::QueuedConnection);
}

void PlanBar::add_hardware() {
  hardware_ = make_choice(tr("Hardware"), "hardware");
  hardware_->setEditable(true);
  hardware_->setInsertPolicy(QComboBox::NoInsert);
  hardware_->setToolTip(tr("A preset, or a comma list with one for each stage. Plan > Hardware edits the figures."));
  share_undo_keys(hardware_->lineEdit());
  connect(hardware_->lineEdit(), &QLineEdit::returnPressed, this, [this] {
    const bool is_new_list = hardware_->lineEdit()->isModified() && hardware_->findText(hardware_->currentText()) < 0;
    if (is_new_list) set_plan_option(document_, "hardware", {hardware_->currentText().toStdString()});
  });
  row_->add(labelled(tr("Hardware"), hardware_));
}

void PlanBar::add_button(QAction* action, const QString& tip) {
  QPushButton* button = make_button(action->iconText(), [action] { action->trigger(); });
  button->setToolTip(tip);
  buttons_->layout()->addWidget(button);
}

QSpinBox* PlanBar::make_number(const QString& name, std::string_view number, int digits) {
  QSpinBox* box = make_number_box(document_, plan_number(number), name);
  box->setFixedWidth((digits * fontMetrics().horizontalAdvance('0')) + 26);
  return box;
}

QComboBox* PlanBar::make_choice(const QString& name, const std::string& option) {
  auto* box = named(new QComboBox, name);
  for (const std::string& choice : find_option(option).choices) box->addItem(qt(choice));
  connect(box, &QComboBox::textActivated, this,
          [this, option](const QString& choice) { set_plan_option(document_, option, {choice.toStdString()}); });
  return box;
}

void PlanBar::refresh() {
  if (!document_.is_open()) return;
  const Solution& solution = document_.solution();
  const Plan& plan = solution.plan;
  devices_->setText("= <b>" + qt(counted(plan.setup.devices(), "device")) + "</b>");
  experts_->setVisible(plan_number("expert-parallel").applies(solution));
  sequence_->setVisible(plan_number("sequence").applies(solution));
  global_batch_->setSingleStep(std::max(1, global_batch_->value() / plan.setup.micro_batches));
  schedule_->setCurrentIndex(plan.setup.schedule_kind ? static_cast<int>(*plan.setup.schedule_kind) : -1);
  hardware_->setCurrentIndex(plan.request.hardware.text.empty() ? hardware_->findText(qt(plan.request.hardware.name))
                                                                : -1);
  hardware_->setEditText(
      qt(plan.request.hardware.text.empty() ? plan.request.hardware.name : plan.setup.cluster.name()));
  hardware_->lineEdit()->setCursorPosition(0);
  trainer_->setCurrentText(qt(plan.request.trainer));
}

}  // namespace stagecut::ui
