#include "ui/dialogs/launch_dialogs.h"

#include <QFontDatabase>
#include <QLineEdit>
#include <QListWidget>
#include <QPlainTextEdit>

#include "core/base/lists.h"
#include "core/solve/launch/open_launch.h"
#include "ui/dialogs/form_dialog.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/file_dialogs.h"
#include "ui/widgets/table_view.h"
#include "ui/widgets/text.h"

namespace stagecut::ui {
namespace {

QLineEdit* add_model_row(FormDialog& dialog, const Path& likely_model, const Path& folder) {
  auto* path = named(new QLineEdit(qt(likely_model.string())), QObject::tr("Model"));
  path->setPlaceholderText(QObject::tr("A config.json, or another model file"));
  const auto browse = [&dialog, path, folder] {
    const Path chosen = ask_open_path(&dialog, QObject::tr("Choose the launch's model"), folder);
    if (!chosen.empty()) path->setText(qt(chosen.string()));
  };
  QWidget* row = make_row({path, make_button(QObject::tr("Choose…"), browse)});
  row->setFocusProxy(path);
  dialog.form().addRow(path->objectName(), row);
  return path;
}

QListWidget* add_command_list(FormDialog& dialog, const Strings& commands) {
  auto* list = named(new QListWidget, QObject::tr("Command"));
  for (const std::string& command : commands) list->addItem(qt(command));
  list->setCurrentRow(0);
  list->setWordWrap(true);
  QObject::connect(list, &QListWidget::itemDoubleClicked, &dialog, &FormDialog::accept);
  dialog.form().addRow(list);
  return list;
}

void show_matching_settings(TableView& table, const std::vector<SettingUse>& uses, const QString& words) {
  std::vector<SettingUse> shown;
  std::ranges::copy_if(uses, std::back_inserter(shown), [&](const SettingUse& use) {
    const QString about =
        qt(fmt::format("{} {} {}", name_of(use.kind), use.name, use.value)).replace('-', ' ').replace('_', ' ');
    return about.contains(QString(words).replace('-', ' ').replace('_', ' ').trimmed(), Qt::CaseInsensitive);
  });
  std::vector<Strings> rows = setting_rows(shown);
  for (std::string& title : rows[0]) title = capitalised(title);
  table.set_rows(std::move(rows), mapped(shown, [](const SettingUse& use) {
                   return use.kind < SettingUse::Kind::Understood ? RowStyle::Marked : RowStyle::Plain;
                 }));
}

}  // namespace

Opening pasted_opening(const std::string& text) {
  if (!holds_a_launch({launch_source("", text)}))
    fail("This has no training command or settings of Megatron-LM, torchtitan, DeepSpeed or MindFormers.");
  return {.launch = {.pasted = text}};
}

QDialog* open_paste_dialog(const QString& text, QWidget* parent, const Opener& open) {
  auto* dialog =
      new FormDialog(QObject::tr("Paste a launch"),
                     QObject::tr("Paste a training command, a script, a trainer's configuration, or the arguments "
                                 "from a Megatron log. Nothing in it is run."),
                     parent);
  auto* field = named(new QPlainTextEdit(text), QObject::tr("Launch"));
  field->setFont(QFontDatabase::systemFont(QFontDatabase::FixedFont));
  field->setTabChangesFocus(true);
  dialog->form().addRow(QString(), field);
  dialog->resize(720, 460);
  return dialog->ask([field, open] { open(pasted_opening(field->toPlainText().toStdString())); });
}

QDialog* open_launch_questions_dialog(const Opening& opening, const LaunchQuestions& questions,
                                      const Path& likely_model, QWidget* parent, const Opener& open) {
  const bool has_two_ways = questions.wants_model && !questions.variables.empty();
  QString introduction = qt(capitalised(questions.reason)) + '.';
  if (has_two_ways) introduction += QObject::tr(" Fill that in, or choose the model.");
  if (questions.wants_new_cut) introduction += QObject::tr(" Open it with a new cut?");
  const Path& launch_path = opening.launch.is_given() ? opening.launch.path : opening.path;
  auto* dialog = new FormDialog(
      QObject::tr("Open %1").arg(launch_path.empty() ? QObject::tr("a launch") : qt(launch_path.filename().string())),
      introduction, parent);
  dialog->setMinimumWidth(questions.commands.empty() ? 520 : 720);
  std::map<std::string, QLineEdit*> fields;
  for (const std::string& name : questions.variables) {
    fields[name] = named(new QLineEdit, qt(name));
    if (opening.launch.answers.contains(name)) fields[name]->setText(qt(opening.launch.answers.at(name)));
    dialog->form().addRow(make_plain_label(is_number(name) ? QObject::tr("Argument %1").arg(qt(name)) : qt(name)),
                          fields[name]);
  }
  const QListWidget* commands = questions.commands.empty() ? nullptr : add_command_list(*dialog, questions.commands);
  const QLineEdit* model = questions.wants_model
                               ? add_model_row(*dialog, has_two_ways ? Path() : likely_model, launch_path.parent_path())
                               : nullptr;

  return dialog->ask([=] {
    Opening answered = opening;
    for (const auto& [name, field] : fields) answered.launch.answers.erase(name);
    const bool has_model = model != nullptr && !model->text().trimmed().isEmpty();
    if (model != nullptr && !has_model && fields.empty()) fail("Choose the model that this launch trains.");
    if (has_model) {
      answered.launch.path = launch_path;
      answered.path = model->text().trimmed().toStdString();
    }
    // A variable may be empty on purpose, as one that holds more flags often is.
    for (const auto& [name, field] : fields) {
      if (!has_model || !field->text().isEmpty()) answered.launch.answers[name] = field->text().trimmed().toStdString();
    }
    if (questions.wants_new_cut) {
      answered.given.insert("cut");
      answered.options = [others = opening.options](Request& request) {
        if (others) others(request);
        request.cut.kind = CutKind::Best;
      };
    }
    if (commands != nullptr) answered.launch.command = commands->currentRow() + 1;
    open(answered);
  });
}

QDialog* open_launch_settings_dialog(const OpenedLaunch& launch, QWidget* parent) {
  auto* dialog = new QDialog(parent);
  dialog->setWindowTitle(QObject::tr("The launch's settings"));
  dialog->setAttribute(Qt::WA_DeleteOnClose);
  dialog->resize(1200, 600);
  auto* query = named(new QLineEdit, QObject::tr("Find a setting"));
  query->setPlaceholderText(query->objectName());
  auto* table = new TableView(QObject::tr("Launch settings"), "lrlll", 4);
  QLabel* summary = make_plain_label(launch_summary(launch));
  summary->setWordWrap(true);
  fill_column(
      dialog,
      {summary, query, table, make_row({nullptr, make_button(QObject::tr("Close"), [dialog] { dialog->reject(); })})},
      12, 8);
  const auto show = [table, uses = launch.uses](const QString& words) { show_matching_settings(*table, uses, words); };
  QObject::connect(query, &QLineEdit::textChanged, dialog, show);
  show({});
  dialog->open();
  return dialog;
}

QString launch_summary(const OpenedLaunch& launch) {
  using enum SettingUse::Kind;
  Strings counts;
  for (const SettingUse::Kind kind : {Understood, Harmless, NotModelled, Unknown}) {
    const auto count = std::ranges::count(launch.uses, kind, &SettingUse::kind);
    if (count > 0)
      counts.push_back(
          fmt::format("{} {}", counts.empty() ? counted(count, "setting") : std::to_string(count), name_of(kind)));
  }
  return qt(
      fmt::format("{} was read as {}: {}.", printable(launch.source.name), launch.found.form->title, listed(counts)));
}

}  // namespace stagecut::ui
