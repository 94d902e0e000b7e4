#include "ui/learn/step_dialog.h"

#include <QCheckBox>
#include <QLineEdit>
#include <QPlainTextEdit>

#include "core/base/error.h"
#include "core/base/lists.h"
#include "ui/dialogs/form_dialog.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/text.h"

namespace stagecut::ui {
namespace {

QPlainTextEdit* make_paragraph_field(const QString& name, const QString& hint) {
  auto* field = named(new QPlainTextEdit, name);
  field->setTabChangesFocus(true);
  field->setPlaceholderText(hint);
  field->setFixedHeight(4 * field->fontMetrics().lineSpacing());
  return field;
}

/// Rows of a figure with its least and its most value.
class GoalTable : public QWidget {
 public:
  explicit GoalTable(Figures figures) : figures_(std::move(figures)), grid_(new QGridLayout(this)) {
    constexpr int kRows = 4;
    grid_->setContentsMargins(0, 0, 0, 0);
    for (int row = 0; row < kRows; ++row) add_row(row);
  }

  std::vector<Task::Goal> goals() const {
    std::vector<Task::Goal> goals;
    for (const Row& row : rows_) {
      const std::string figure = row.figure->currentData().toString().toStdString();
      if (figure.empty() && !(row.least->text() + row.most->text()).isEmpty()) fail("a goal has a value and no figure");
      if (figure.empty()) continue;
      if (contains(mapped(goals, std::mem_fn(&Task::Goal::figure)), figure)) fail("{} has two goals", figure);
      goals.push_back(typed_goal(figures_, figure, row.least->text().toStdString(), row.most->text().toStdString()));
    }
    return goals;
  }

 private:
  struct Row {
    QComboBox* figure;
    QLineEdit* least;
    QLineEdit* most;
  };

  void add_row(int index) {
    const Row row{named(new QComboBox, tr("Goal %1").arg(index + 1)),
                  named(new QLineEdit, tr("Goal %1 least").arg(index + 1)),
                  named(new QLineEdit, tr("Goal %1 most").arg(index + 1))};
    row.figure->addItem({});
    for (const auto& [name, figure] : figures_)
      row.figure->addItem(tr("%1 (now %2)").arg(qt(name), qt(figure.text())), qt(name));
    row.least->setPlaceholderText(tr("at least"));
    row.most->setPlaceholderText(tr("at most"));
    grid_->addWidget(row.figure, index, 0);
    grid_->addWidget(row.least, index, 1);
    grid_->addWidget(row.most, index, 2);
    rows_.push_back(row);
  }

  Figures figures_;
  QGridLayout* grid_;
  std::vector<Row> rows_;
};

/// A box for each control. At first all are locked but those with which a schedule or a cut is made.
class LockTable : public QWidget {
 public:
  explicit LockTable(const Strings& names) {
    constexpr int kColumns = 4;
    auto* grid = new QGridLayout(this);
    grid->setContentsMargins(0, 0, 0, 0);
    for (int i = 0; i < length(names); ++i) {
      auto* box = named(new QCheckBox(qt(names[i])), tr("Lock %1").arg(qt(names[i])));
      box->setChecked(!matches_any("order cut", names[i]));
      grid->addWidget(box, i / kColumns, i % kColumns);
      boxes_.emplace_back(names[i], box);
    }
  }

  Strings free_controls() const {
    Strings names;
    for (const auto& [name, box] : boxes_) {
      if (!box->isChecked()) names.push_back(name);
    }
    return names;
  }

 private:
  std::vector<std::pair<std::string, QCheckBox*>> boxes_;
};

}  // namespace

QDialog* open_step_dialog(const Figures& figures, bool on_model, QWidget* parent,
                          std::function<void(const StepDraft&)> add) {
  const QString memory = on_model ? "{peak}" : "{held}";
  auto* dialog = new FormDialog(QObject::tr("Add a lesson step"),
                                QObject::tr("The step starts with what is on show now. In any of its texts, {step}, "
                                            "{bubble}, %1 and the other names under Goals stand for live figures.")
                                    .arg(memory),
                                parent);
  dialog->setMinimumWidth(620);
  auto* text = make_paragraph_field(QObject::tr("Text"), QObject::tr("What the step says"));
  auto* task = make_paragraph_field(QObject::tr("Task"), QObject::tr("What the student is to do, if anything"));
  auto* goals = new GoalTable(figures);
  auto* locks = new LockTable(on_model ? Strings{"stages", "shards", "replicas", "micro-batches", "schedule", "order",
                                                 "cut", "pin", "recompute", "recompute-layers", "zero"}
                                       : control_names(false));
  auto* why = make_paragraph_field(QObject::tr("Why"), QObject::tr("What it says once the task is done"));
  QFormLayout& form = dialog->form();
  form.addRow(QObject::tr("Text"), text);
  form.addRow(QObject::tr("Task"), task);
  form.addRow(QObject::tr("Goals"), goals);
  form.addRow(QObject::tr("Locked"), locks);
  form.addRow(QObject::tr("Why"), why);
  locks->setEnabled(false);
  QObject::connect(task, &QPlainTextEdit::textChanged, locks,
                   [task, locks] { locks->setEnabled(!task->toPlainText().isEmpty()); });
  return dialog->ask([=, add = std::move(add)] {
    StepDraft draft{.text = text->toPlainText().toStdString()};
    const Task set{
        .text = task->toPlainText().toStdString(), .goals = goals->goals(), .why = why->toPlainText().toStdString()};
    if (!set.text.empty() || !set.goals.empty() || !set.why.empty()) {
      draft.task = set;
      draft.controls = locks->free_controls();
    }
    add(draft);
  });
}

}  // namespace stagecut::ui
