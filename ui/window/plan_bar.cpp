#include "ui/window/plan_bar.h"

#include <QAction>
#include <QLineEdit>

#include "core/base/limits.h"
#include "core/options/options.h"
#include "ui/document/edits.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/text.h"

namespace stagecut::ui {

PlanBar::PlanBar(Document& document) : QToolBar(tr("Plan bar")), document_(document) {
  setObjectName("Plan bar");
  setMovable(false);
  trainer_ = add_choice(tr("Trainer"), "trainer");
  hardware_ = add_choice(tr("Hardware"), "hardware");
  hardware_->setEditable(true);
  hardware_->setInsertPolicy(QComboBox::NoInsert);
  hardware_->setToolTip(tr("A preset, or a comma list with one for each stage. Plan > Hardware edits the figures."));
  share_undo_keys(hardware_->lineEdit());
  connect(hardware_->lineEdit(), &QLineEdit::returnPressed, this, [this] {
    const bool is_new_list = hardware_->lineEdit()->isModified() && hardware_->findText(hardware_->currentText()) < 0;
    if (is_new_list) set_plan_option(document_, "hardware", {hardware_->currentText().toStdString()});
  });
  stages_ =
      add_number(tr("Stages"), limits::kPieces, [&document](int count) { resize_cluster(document, count, {}, {}); });
  shards_ =
      add_number(tr("Shards"), limits::kShards, [&document](int count) { resize_cluster(document, {}, {}, count); });
  replicas_ =
      add_number(tr("Replicas"), limits::kDevices, [&document](int count) { resize_cluster(document, {}, count, {}); });
  micro_batches_ = add_number(tr("Micro-batches"), limits::kMicroBatches, [&document](int count) {
    set_plan_option(document, "micro-batches", {std::to_string(count)});
  });
  schedule_ = add_choice(tr("Schedule"), "schedule");
  schedule_->setPlaceholderText(tr("your own"));
  shards_->setToolTip(tr("The devices over which each stage's operators are split"));
  replicas_->setToolTip(tr("Data-parallel copies of the pipeline"));
  trainer_->setToolTip(tr("Keeps cuts, strategies and fixes to what this trainer can run"));
  addSeparator();
  connect(&document, &Document::changed, this, &PlanBar::refresh);
  connect(&document, &Document::edit_failed, this, &PlanBar::refresh);
  // An edit that was cancelled leaves its number behind.
  connect(
      &document.job(), &Job::busy_changed, this,
      [this] {
        if (!document_.job().busy()) refresh();
      },
      Qt::QueuedConnection);
}

void PlanBar::add_button(QAction* action, const QString& tip) {
  QPushButton* button = make_button(action->iconText(), [action] { action->trigger(); });
  button->setToolTip(tip);
  addWidget(button);
}

void PlanBar::add_labelled(const QString& name, QWidget* control) {
  QLabel* label = make_plain_label(name);
  label->setIndent(6);
  addWidget(label);
  addWidget(control);
}

QSpinBox* PlanBar::add_number(const QString& name, int most, const std::function<void(int)>& set) {
  QSpinBox* box = make_spin_box(name, 1, most);
  box->setFixedWidth(fontMetrics().horizontalAdvance("0000") + 26);
  connect(box, &QSpinBox::valueChanged, this, set);
  add_labelled(name, box);
  return box;
}

QComboBox* PlanBar::add_choice(const QString& name, const std::string& option) {
  auto* box = named(new QComboBox, name);
  for (const std::string& choice : find_option(option).choices) box->addItem(qt(choice));
  connect(box, &QComboBox::textActivated, this,
          [this, option](const QString& choice) { set_plan_option(document_, option, {choice.toStdString()}); });
  add_labelled(name, box);
  return box;
}

void PlanBar::refresh() {
  if (!document_.is_open()) return;
  const Plan& plan = document_.solution().plan;
  for (const auto& [box, value] : {std::pair{stages_, plan.setup.stages},
                                   {shards_, plan.setup.shards},
                                   {replicas_, plan.setup.replicas},
                                   {micro_batches_, plan.setup.micro_batches}}) {
    const QSignalBlocker quiet(box);
    if (box->value() != value) box->setValue(value);
  }
  schedule_->setCurrentIndex(plan.setup.schedule_kind ? static_cast<int>(*plan.setup.schedule_kind) : -1);
  hardware_->setCurrentIndex(plan.request.hardware.text.empty() ? hardware_->findText(qt(plan.request.hardware.name))
                                                                : -1);
  hardware_->setEditText(
      qt(plan.request.hardware.text.empty() ? plan.request.hardware.name : plan.setup.cluster.name()));
  hardware_->lineEdit()->setCursorPosition(0);
  trainer_->setCurrentText(qt(plan.request.trainer));
}

}  // namespace stagecut::ui
