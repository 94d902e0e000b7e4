#include "ui/learn/board_controls.h"

#include <QLineEdit>

#include "ui/widgets/controls.h"
#include "ui/widgets/text.h"

namespace stagecut::ui {

BoardControls::BoardControls(Set set) : set_(std::move(set)) {
  named(this, tr("Whiteboard controls"));
  Strings rivals = board_schedules();
  rivals.insert(rivals.begin(), "nothing");
  const QString times_tip = tr("One time for all stages, or one for each: 1,1,2,1");
  rows_ = {make_row({add_number("stages", tr("Stages"), kBoardStages),
                     add_number("micro-batches", tr("Micro-batches"), kBoardMicroBatches),
                     add_choice("schedule", tr("Schedule"), board_schedules()),
                     add_number("chunks", tr("Chunks"), kBoardChunks, tr("The parts of the model on each stage")),
                     add_choice("placement", tr("Placement"), {"loop", "v"},
                                tr("Whether later chunks start again at the first stage, or come back up")),
                     add_choice("compare", tr("Against"), rivals), nullptr}),
           make_row({add_times("forward", tr("Forward"), times_tip), add_times("backward", tr("Backward"), times_tip),
                     add_choice("times-for", tr("Times for"), {"micro-batch", "batch"},
                                tr("Whether more micro-batches make the batch larger, or cut it finer")),
                     add_times("transfer", tr("Transfer"), tr("The time to cross from one stage to another")),
                     add_number("max-in-flight", tr("Auto may hold"), kBoardChunks * kBoardMicroBatches,
                                tr("The most forward passes that the searched schedule may hold on a stage")),
                     nullptr})};
  for (QWidget* row : rows_) row->layout()->setSpacing(16);
  fill_column(this, {rows_[0], rows_[1]}, 5, 6);
}

QWidget* BoardControls::add(const std::string& name, const QString& title, QWidget* control, const QString& tip,
                            std::function<void(const QString&)> show_value) {
  control->setToolTip(tip);
  QWidget* cell = make_row({make_plain_label(title), named(control, tr("Whiteboard %1").arg(title.toLower()))});
  controls_.push_back({name, cell, std::move(show_value)});
  return cell;
}

QWidget* BoardControls::add_number(const std::string& name, const QString& title, int most, const QString& tip) {
  QSpinBox* box = make_spin_box(title, 1, most);
  connect(box, &QSpinBox::valueChanged, this, [this, name](int value) { set_(name, std::to_string(value)); });
  return add(name, title, box, tip, [box](const QString& value) {
    const QSignalBlocker quiet(box);
    box->setValue(value.toInt());
  });
}

QWidget* BoardControls::add_choice(const std::string& name, const QString& title, const Strings& choices,
                                   const QString& tip) {
  auto* box = new QComboBox;
  for (const std::string& choice : choices) box->addItem(qt(choice));
  box->setPlaceholderText(tr("your own"));
  box->setMaxVisibleItems(box->count());
  box->setSizeAdjustPolicy(QComboBox::AdjustToContents);
  connect(box, &QComboBox::textActivated, this,
          [this, name](const QString& value) { set_(name, value.toStdString()); });
  return add(name, title, box, tip, [box](const QString& value) { box->setCurrentIndex(box->findText(value)); });
}

QWidget* BoardControls::add_times(const std::string& name, const QString& title, const QString& tip) {
  auto* field = new QLineEdit;
  connect(field, &QLineEdit::editingFinished, this, [this, name, field] {
    if (field->isModified()) set_(name, field->text().toStdString());
  });
  share_undo_keys(field);
  return add(name, title, field, tip, [field](const QString& value) { field->setText(value); });
}

void BoardControls::show_board(const Board& board, const LessonStep& step) {
  const bool searches = board.schedule == "auto" || board.rival == "auto";
  for (const auto& [name, cell, show_value] : controls_) {
    std::string value = board_option(board, name);
    if (name == "schedule" && board.order) value.clear();
    if (name == "max-in-flight") value = std::to_string(in_flight_limit(board));
    show_value(qt(value));
    cell->setVisible(step.allows(name) && (name != "max-in-flight" || searches));
  }
  setVisible(std::ranges::any_of(controls_, [](const Control& control) { return !control.cell->isHidden(); }));
  for (QWidget* row : rows_) {
    row->setVisible(std::ranges::any_of(controls_, [row](const Control& control) {
      return control.cell->parent() == row && !control.cell->isHidden();
    }));
  }
}

}  // namespace stagecut::ui
