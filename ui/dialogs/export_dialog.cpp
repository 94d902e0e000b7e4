#include <QApplication>
#include <QClipboard>
#include <QDialog>
#include <QFontDatabase>
#include <QPlainTextEdit>

#include "core/trainers/table.h"
#include "core/write/export.h"
#include "ui/dialogs/dialogs.h"
#include "ui/widgets/controls.h"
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
    for (const ExportFormat& each : export_formats()) formats_->addItem(qt(each.title));
    const TrainerDef& trainer = trainer_of(document.solution().plan.request);
    if (!trainer.exports.empty()) formats_->setCurrentText(qt(trainer.exports.front().title));
    preview_->setReadOnly(true);
    preview_->setFont(QFontDatabase::systemFont(QFontDatabase::FixedFont));
    fill_column(this,
                {make_row({make_plain_label(tr("Export as")), formats_, nullptr}), remarks_, preview_,
                 make_row({adopt_, nullptr, copy_, save_, make_button(tr("Close"), [this] { reject(); })})},
                12, 8);
    connect(formats_, &QComboBox::currentIndexChanged, this, &ExportDialog::prepare);
    connect(&document, &Document::changed, this, &ExportDialog::prepare);
    connect(&job_, &Job::failed, this,
            [this](const QString& message) { show_export({.obstacles = {{.message = message.toStdString()}}}); });
    prepare();
  }

 private:
  const ExportFormat& format() const { return export_formats()[formats_->currentIndex()]; }

  void prepare() {
    show_export({});
    preview_->setPlaceholderText(tr("Working…"));
    job_.start([solution = document_.solution(),
                chosen = format()](const Progress& progress) { return export_plan(solution, chosen, progress); },
               [this](Export result) { show_export(std::move(result)); });
  }

  void show_export(Export result) {
    constexpr size_t kLongestPreview = 100'000;
    export_ = std::move(result);
    const Palette& colors = palette_of(*this);
    QStringList remarks;
    for (const Problem& obstacle : export_.obstacles | std::views::take(5))
      remarks += colored(tr("<b>Cannot be expressed:</b> "), colors.danger) + escaped(obstacle.message);
    if (export_.nearest) remarks += tr("<b>Below is the nearest plan that can.</b> ") + escaped(export_.difference);
    for (const Problem& warning : export_.warnings | std::views::take(5))
      remarks += colored(tr("<b>Warning:</b> "), colors.warning) + escaped(warning.message);
    remarks_->setText(remarks.join("<br>"));
    remarks_->setVisible(!remarks.isEmpty());
    preview_->setPlaceholderText({});
    preview_->setPlainText(qt(export_.text.substr(0, kLongestPreview)) +
                           (export_.text.size() > kLongestPreview ? tr("\n… Copy and Save have all of it.") : ""));
    adopt_->setVisible(export_.nearest.has_value());
    copy_->setText(tr("Copy"));
    copy_->setEnabled(!export_.text.empty());
    save_->setEnabled(!export_.text.empty());
  }

  void copy() {
    QApplication::clipboard()->setText(qt(export_.text));
    copy_->setText(tr("Copied"));
  }

  void save() {
    const Path path = ask_save_path(this, tr("Save settings"), fmt::format("{}{}", format().name, format().suffix), {});
    if (!path.empty()) reporting_errors(this, [&] { write_file(path, export_.text); });
  }

  void adopt() {
    document_.replace(tr("Use the nearest plan"), [nearest = *export_.nearest](const Progress&) { return nearest; });
  }

  Document& document_;
  QComboBox* formats_ = named(new QComboBox, tr("Format"));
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
