#include "ui/learn/plan_controls.h"

#include <QLineEdit>

#include "core/base/limits.h"
#include "core/options/options.h"
#include "ui/document/edits.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/text.h"

namespace stagecut::ui {
namespace {

/// Shows a control's value now, and again whenever an edit has been made or has failed.
void keep_current(QWidget* control, Document& document, const std::function<void(const Plan&)>& show_value) {
  const auto update = [control, &document, show_value] {
    const QSignalBlocker quiet(control);
    show_value(document.solution().plan);
  };
  QObject::connect(&document, &Document::changed, control, update);
  QObject::connect(&document, &Document::edit_failed, control, update);
  update();
}

QWidget* make_count_control(Document& document, int Setup::* count, const std::function<void(int)>& set) {
  QSpinBox* box = make_spin_box({}, 1, limits::kMicroBatches);
  QObject::connect(box, &QSpinBox::valueChanged, box, set);
  keep_current(box, document, [box, count](const Plan& plan) { box->setValue(plan.setup.*count); });
  return box;
}

QWidget* make_choice_control(Document& document, const Option& option) {
  auto* box = new QComboBox;
  for (const std::string& choice : option.kind == OptionKind::Flag ? Strings{"false", "true"} : option.choices)
    box->addItem(qt(choice));
  box->setPlaceholderText(QObject::tr("your own"));
  QObject::connect(box, &QComboBox::textActivated, box, [&document, &option](const QString& choice) {
    set_plan_option(document, option.name, {choice.toStdString()});
  });
  keep_current(box, document, [box, &option](const Plan& plan) {
    const Strings stated = option.get(plan.request);
    int index = stated.empty() ? 0 : box->findText(qt(stated.front()));
    if (option.name == "schedule") index = plan.setup.schedule_kind ? static_cast<int>(*plan.setup.schedule_kind) : -1;
    box->setCurrentIndex(index);
  });
  return box;
}

QWidget* make_text_control(Document& document, const Option& option) {
  auto* field = new QLineEdit;
  field->setPlaceholderText(qt(lower(option.placeholder)));
  share_undo_keys(field);
  QObject::connect(field, &QLineEdit::editingFinished, field, [&document, &option, field] {
    // Spaces separate the values of an option that repeats, and mean nothing in any other.
    QString text = field->text();
    if (option.kind != OptionKind::List) text.remove(' ');
    Strings values;
    for (const QString& word : text.split(' ', Qt::SkipEmptyParts)) values.push_back(word.toStdString());
    if (field->isModified()) set_plan_option(document, option.name, values);
  });
  keep_current(field, document,
               [field, &option](const Plan& plan) { field->setText(qt(join(option.get(plan.request), " "))); });
  return field;
}

QWidget* make_plan_control(Document& document, const std::string& name) {
  if (name == "stages")
    return make_count_control(document, &Setup::stages, [&document](int n) { resize_cluster(document, n, {}, {}); });
  if (name == "replicas")
    return make_count_control(document, &Setup::replicas, [&document](int n) { resize_cluster(document, {}, n, {}); });
  if (name == "shards")
    return make_count_control(document, &Setup::shards, [&document](int n) { resize_cluster(document, {}, {}, n); });
  if (name == "micro-batches")
    return make_count_control(document, &Setup::micro_batches,
                              [&document](int n) { set_plan_option(document, "micro-batches", {std::to_string(n)}); });
  const Option& option = find_option(name);
  const bool has_choices = option.kind == OptionKind::Flag || !option.choices.empty();
  QWidget* control = has_choices ? make_choice_control(document, option) : make_text_control(document, option);
  control->setToolTip(as_tooltip(option.help));
  return control;
}

}  // namespace

QWidget* make_plan_controls(Document& document, const Strings& names) {
  QWidget* row = nullptr;
  for (const std::string& name : names) {
    if (matches_any("cut pin order", name)) continue;
    if (row == nullptr) row = named(make_row({}, 4), QObject::tr("Lesson controls"));
    row->layout()->addWidget(make_plain_label(qt(capitalised(name))));
    row->layout()->addWidget(named(make_plan_control(document, name), QObject::tr("Lesson %1").arg(qt(name))));
  }
  return row;
}

}  // namespace stagecut::ui
