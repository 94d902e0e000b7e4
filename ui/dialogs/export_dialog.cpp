#include <QApplication>
#include <QCheckBox>
#include <QClipboard>
#include <QDialog>
#include <QFontDatabase>
#include <QPlainTextEdit>

#include "core/solve/launch/opened_launch.h"
#include "core/solve/overwrite.h"
#include "core/trainers/table.h"
#include "core/write/export.h"
#include "ui/dialogs/dialogs.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/difference_view.h"
#include "ui/widgets/file_dialogs.h"
#include "ui/widgets/text.h"
#include "ui/widgets/theme.h"

namespace stagecut::ui {
namespace {

class ExportDialog : public QDialog {
 public:
  ExportDialog(Document& document, QWidget* parent) : QDialog(parent), document_(document) {
    setWindowTitle(tr("Export settings"));
    resize(820, 560);
    list_formats();
    preview_->setReadOnly(true);
    preview_->setFont(QFontDatabase::systemFont(QFontDatabase::FixedFont));
    fill_column(this,
                {make_row({make_plain_label(tr("Export as")), formats_, nullptr, whole_}), remarks_, preview_,
                 make_row({adopt_, nullptr, copy_, save_, make_button(tr("Close"), [this] { reject(); })})},
                12, 8);
    connect(formats_, &QComboBox::currentIndexChanged, this, &ExportDialog::prepare);
    connect(whole_, &QCheckBox::toggled, this, &ExportDialog::show_text);
    connect(&document, &Document::changed, this, &ExportDialog::prepare);
    connect(&job_, &Job::failed, this,
            [this](const QString& message) { show_export({.obstacles = {{.message = message.toStdString()}}}); });
    prepare();
  }

 private:
  const ExportFormat& format() const { return find_export_format(formats_->currentData().toString().toStdString()); }
  const OpenedLaunch* launch() const { return document_.solution().model->launch.get(); }

  /// The user's own launch comes first, if it can be written and is for the plan's trainer.
  void list_formats() {
    const bool has_launch = launch() != nullptr && launch()->found.form->write != nullptr;
    for (const ExportFormat& each : export_formats()) {
      if (!each.is_the_launch()) formats_->addItem(qt(each.title), qt(each.name));
      if (each.is_the_launch() && has_launch) formats_->insertItem(0, qt(each.title), qt(each.name));
    }
    const TrainerDef& trainer = trainer_of(document_.solution().plan.request);
    const bool suits_launch = has_launch && launch()->found.trainer->name == trainer.name;
    formats_->setCurrentIndex(
        suits_launch || trainer.exports.empty() ? 0 : formats_->findData(qt(trainer.exports.front().name)));
  }

  void prepare() {
    show_export({});
    preview_->setPlaceholderText(tr("Working…"));
    job_.start([solution = document_.solution(),
                chosen = format()](const Progress& progress) { return export_plan(solution, chosen, progress); },
               [this](Export result) { show_export(std::move(result)); });
  }

  void show_export(Export result) {
    export_ = std::move(result);
    const Palette& colors = palette_of(*this);
    QStringList remarks;
    for (const Problem& obstacle : export_.obstacles | std::views::take(5))
      remarks += colored(tr("<b>Cannot be expressed:</b> "), colors.danger) + escaped(obstacle.message);
    if (export_.nearest) remarks += tr("<b>Below is the nearest plan that can.</b> ") + escaped(export_.difference);
    for (const Problem& warning : export_.warnings | std::views::take(5))
      remarks +=
          (warning.severity == Severity::Note ? tr("<b>Note:</b> ") : colored(tr("<b>Warning:</b> "), colors.warning)) +
          escaped(warning.message);
    remarks_->setText(remarks.join("<br>"));
    remarks_->setVisible(!remarks.isEmpty());
    show_text();
    adopt_->setVisible(export_.nearest.has_value());
    copy_->setText(tr("Copy"));
    copy_->setEnabled(!export_.text.empty());
    save_->setEnabled(!export_.text.empty());
  }

  void show_text() {
    constexpr size_t kLongestPreview = 100'000;
    whole_->setVisible(format().is_the_launch());
    if (format().is_the_launch() && !whole_->isChecked() && !export_.text.empty()) {
      preview_->setPlaceholderText(tr("Your launch already states this plan."));
      return show_difference(*preview_, difference_of(launch()->source.text, decode_text(export_.text)));
    }
    preview_->setPlaceholderText({});
    preview_->setExtraSelections({});
    preview_->setPlainText(qt(export_.text.substr(0, kLongestPreview)) +
                           (export_.text.size() > kLongestPreview ? tr("\n… Copy and Save have all of it.") : ""));
  }

  void copy() {
    QApplication::clipboard()->setText(qt(export_.text));
    copy_->setText(tr("Copied"));
  }

  Path suggested_path() const {
    if (!format().is_the_launch()) return fmt::format("{}{}", format().name, format().suffix);
    const Path name = launch()->source.name;
    return launch()->path.parent_path() / (name.stem().string() + ".planned" + name.extension().string());
  }

  /// The file dialog has already asked about replacing a file. A launch may then replace its own original, unless that
  /// has been edited since it was opened. No other source of the plan may be overwritten.
  void save() {
    const Path path = ask_save_path(this, tr("Save settings"), suggested_path(), {});
    if (path.empty()) return;
    reporting_errors(this, [&] {
      std::error_code ignored;
      const bool is_the_original =
          format().is_the_launch() && std::filesystem::equivalent(path, launch()->path, ignored);
      if (!is_the_original) protect_sources(document_.solution(), path);
      if (is_the_original && read_text(path) != launch()->source.text)
        fail("{} has changed since it was opened. Save under another name, or open it again.", path.string());
      write_file(path, export_.text);
    });
  }

  void adopt() {
    document_.replace(tr("Use the nearest plan"), [nearest = *export_.nearest](const Progress&) { return nearest; });
  }

  Document& document_;
  QComboBox* formats_ = named(new QComboBox, tr("Format"));
  QCheckBox* whole_ = named(new QCheckBox(tr("Show the whole file")), tr("Show the whole file"));
  QLabel* remarks_ = make_rich_label("Remarks");
  QPlainTextEdit* preview_ = named(new QPlainTextEdit, tr("Preview"));
  QPushButton* adopt_ = make_button(tr("Use the nearest plan"), [this] { adopt(); });
  QPushButton* copy_ = make_button(tr("Copy"), [this] { copy(); });
  QPushButton* save_ = make_button(tr("Save…"), [this] { save(); });
  Export export_;
  Job job_{this};
};

}  // namespace

QDialog* open_export_dialog(Document& document, QWidget* parent) {
  auto* dialog = new ExportDialog(document, parent);
  dialog->setAttribute(Qt::WA_DeleteOnClose);
  dialog->open();
  return dialog;
}

}  // namespace stagecut::ui
