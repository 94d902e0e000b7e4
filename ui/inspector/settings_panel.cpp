#include "ui/inspector/settings_panel.h"

#include <QCheckBox>
#include <QFormLayout>
#include <QLineEdit>
#include <QTimer>

#include "core/base/lists.h"
#include "ui/document/edits.h"
#include "ui/document/setting_words.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/file_dialogs.h"
#include "ui/widgets/number_box.h"
#include "ui/widgets/text.h"

namespace stagecut::ui {

namespace {

/// What an option comes to while it is not set, if that can be said briefly.
std::string usual_value(const Option& option, const Solution& solution) {
  const Setup& setup = solution.plan.setup;
  Request filled{
      .stages = setup.stages,
      .chunks = setup.chunks,
      .devices = setup.devices(),
      .micro_batches = setup.micro_batches,
      .global_batch = solution.graph->micro_batch_size * setup.micro_batches * setup.replicas,
      .schedule = setup.schedule_kind,
      .memory_bytes = mapped(setup.cluster.stages, [](const StageDevice& each) { return each.memory_bytes; })};
  if (setup.cluster.is_uniform()) filled.memory_bytes.resize(1);
  filled.gradients = setup.habits.gradients;
  filled.overlap = setup.habits.overlap;
  filled.graph.dims = solution.graph->dims;
  filled.search.kind = setup.search;
  filled.search.sequence_parallel = setup.sequence_parallel;
  filled.round_size = setup.round_size;
  if (const Strings values = option.get(filled); !values.empty()) return join(values, "; ");
  for (const std::string& choice : option.choices) {
    Request request;
    option.set(request, choice);
    if (request == Request{}) return choice;
  }
  // Failing that, the help may end in the default: "Data-parallel copies of the pipeline (1)."
  const size_t open = option.help.rfind('(');
  return option.help.ends_with(").") && is_digit(option.help[open + 1])
             ? option.help.substr(open + 1, option.help.size() - open - 3)
             : "";
}

}  // namespace

SettingsPanel::SettingsPanel(Document& document) : Panel(document, {&Document::changed}) {
  connect(&document, &Document::edit_failed, this, &SettingsPanel::invalidate);
}

void SettingsPanel::refresh() {
  if (updates_.empty()) build();
  for (const auto& update : updates_) update();
}

Strings SettingsPanel::values_of(const Option& option) const {
  return option.get(document().solution().plan.request);
}

QWidget* SettingsPanel::control_of(std::string_view name) const {
  return findChild<QWidget*>("--" + qt(name));
}

QWidget* SettingsPanel::make_control(std::string_view name) {
  const auto option = std::ranges::find(plan_options(), name, &Option::name);
  if (option == plan_options().end()) {
    QSpinBox* box = make_number_box(document(), plan_number(name), {});
    box->setAlignment(Qt::AlignLeft);
    ignore_wheel(box);
    return box;
  }
  QWidget* control = nullptr;
  if (option->kind == OptionKind::Choice || option->kind == OptionKind::File) {
    control = make_choice(*option);
  } else if (option->kind == OptionKind::Flag) {
    control = make_flag(*option);
  } else {
    control = make_field(*option);
  }
  const std::string form = option->placeholder.size() > 4 ? " Write it as " + option->placeholder + "." : "";
  const std::string help = joined(without_flags(option->help)) + form +
                           (option->kind == OptionKind::List ? " Separate several with semicolons." : "");
  control->setToolTip("<p>" + escaped(help) + "</p>");
  return control;
}

void SettingsPanel::build() {
  auto* content = new QWidget;
  form_ = new QFormLayout(content);
  form_->setVerticalSpacing(4);
  std::string_view section;
  for (const SettingWords& setting : setting_words()) {
    if (std::exchange(section, setting.section) != setting.section)
      form_->addRow(new QLabel("<b>" + escaped(section) + "</b>"));
    QWidget* control = make_control(setting.name);
    control->setObjectName("--" + qt(setting.name));
    control->setAccessibleName(qt(setting.title));
    control->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
    form_->addRow(qt(setting.title), control);
    form_->labelForField(control)->setToolTip(control->toolTip());
  }
  form_->addRow(make_plain_label(tr("No setting goes by those words.")));
  form_->setRowVisible(form_->rowCount() - 1, false);
  area_ = make_scrolling(content);
  query_ = named(new QLineEdit, tr("Find a setting"));
  query_->setPlaceholderText(tr("Find a setting: fsdp, virtual, fp8…"));
  query_->setClearButtonEnabled(true);
  connect(query_, &QLineEdit::textChanged, this, &SettingsPanel::filter);
  QWidget* bar = make_row({query_}, 4);
  fill_column(this, {bar, area_});
  setTabOrder(query_, form_->itemAt(1, QFormLayout::FieldRole)->widget());
  bar->show();
  area_->show();
}

void SettingsPanel::filter(const QString& words) {
  for (int row = 0; row < form_->rowCount(); ++row) form_->setRowVisible(row, words.trimmed().isEmpty());
  const std::vector<std::string_view> found = find_settings(words.toStdString());
  for (const std::string_view name : found) form_->setRowVisible(control_of(name), true);
  form_->setRowVisible(form_->rowCount() - 1, found.empty());
}

void SettingsPanel::go_to(const QString& name) {
  QWidget* control = control_of(name.toStdString());
  if (control == nullptr) return;
  query_->clear();
  control->setFocus(Qt::TabFocusReason);
  // A panel that has just been built has no layout yet.
  QTimer::singleShot(0, control, [this, control] { area_->ensureWidgetVisible(control); });
}

QWidget* SettingsPanel::make_flag(const Option& option) {
  auto* box = new QCheckBox;
  connect(box, &QCheckBox::clicked, this,
          [this, &option](bool on) { set_plan_option(document(), option.name, {on ? "true" : "false"}); });
  updates_.emplace_back([this, &option, box] {
    const Strings values = values_of(option);
    box->setChecked((values.empty() ? usual_value(option, document().solution()) : values[0]) == "true");
  });
  return box;
}

QWidget* SettingsPanel::make_choice(const Option& option) {
  auto* box = new QComboBox;
  ignore_wheel(box);
  connect(box, &QComboBox::activated, this, [this, &option, box](int index) {
    if (index == 0) return set_plan_option(document(), option.name, {});
    if (index <= length(option.choices)) return set_plan_option(document(), option.name, {option.choices[index - 1]});
    const Path path = index + 1 == box->count()
                          ? ask_open_path(this, qt(option.help), document().solution().model_path.parent_path())
                          : "";
    if (path.empty()) {
      invalidate();
    } else {
      set_plan_option(document(), option.name, {path.string()});
    }
  });
  updates_.emplace_back([this, &option, box] {
    const Strings values = values_of(option);
    Strings items = option.choices;
    const int current = values.empty() ? -1 : intern(items, values.front());
    box->clear();
    const std::string usual = values.empty() ? usual_value(option, document().solution()) : "";
    box->addItem(option.choices.empty() ? tr("none") : qt(usual.empty() ? "default" : usual + " (default)"));
    for (const std::string& item : items) box->addItem(qt(Path(item).filename().string()));
    if (option.kind == OptionKind::File) box->addItem(tr("From a file…"));
    box->setCurrentIndex(current + 1);
  });
  return box;
}

QWidget* SettingsPanel::make_field(const Option& option) {
  auto* field = new QLineEdit;
  share_undo_keys(field);

  connect(field, &QLineEdit::editingFinished, this, [this, &option, field] {
    if (!field->isModified()) return;
    field->setModified(false);
    const QStringList typed = option.kind == OptionKind::List ? field->text().split(';') : QStringList{field->text()};
    Strings values = mapped(typed, [](const QString& value) { return value.trimmed().toStdString(); });
    std::erase(values, "");
    set_plan_option(document(), option.name, values);
  });
  updates_.emplace_back([this, &option, field] {
    if (field->isModified()) return;
    field->setText(qt(join(values_of(option), "; ")));
    field->setCursorPosition(0);
    const std::string usual = usual_value(option, document().solution());
    field->setPlaceholderText(usual.empty() ? tr("not set") : qt(usual));
  });
  return field;
}

}  // namespace stagecut::ui
